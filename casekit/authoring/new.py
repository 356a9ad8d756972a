"""Deriving one case from traces on disk."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from casekit.authoring import own_query
from casekit.authoring.contents import read_contents
from casekit.authoring.derive import Request, derive_case
from casekit.authoring.draft import Draft
from casekit.authoring.own_query import OwnQuery
from casekit.authoring.recipe import Catalog, Recipe
from casekit.authoring.trap import derive_trap
from casekit.engine.trace import Trace, open_trace
from casekit.errors import CasekitError


@dataclass(frozen=True)
class Order:
    """What `new` was asked for, and `refresh` asks for again."""

    source: Recipe | OwnQuery
    process: str | None = None
    trap: bool = False
    staged: tuple[str, ...] = ()

    @classmethod
    def recorded(cls, record: Mapping[str, Any], catalog: Catalog) -> "Order":
        """From a prompt's `recipe`."""
        text = {key: str(value) for key, value in record.items()}
        source: Recipe | OwnQuery
        if "sql" in record and text["name"] == own_query.NAME:
            source = OwnQuery(text["sql"], text.get("question"), text.get("unit"))
        else:
            source = catalog.load(text["name"])
        return cls(source, text.get("process"), bool(record.get("trap")))


def draft_from_files(order: Order, paths: Sequence[Path], native: Path | None) -> Draft:
    with ExitStack() as stack:
        return draft_from(order, [stack.enter_context(open_trace(p, native)) for p in paths])


def draft_from(order: Order, traces: Sequence[Trace]) -> Draft:
    source, trace = order.source, traces[-1]
    if order.trap and len(traces) > 1:
        raise CasekitError("A trap is made from one trace. Give --trace once.")
    contents = read_contents(trace)
    if isinstance(source, Recipe):
        recipe = source
    else:
        recipe = source.trap_recipe(trace) if order.trap else source.recipe(trace)
    request = Request(recipe, order.process, order.staged)
    if order.trap:
        draft = derive_trap(request, trace, contents)
    else:
        draft = derive_case(request, traces, contents)
    if isinstance(source, Recipe):
        return draft
    hint = ["The prompt shows the query. Give --question to ask in words."] * (not source.question)
    parameters = {**draft.parameters, **source.parameters}
    return replace(draft, parameters=parameters, remarks=(*draft.remarks, *hint))
