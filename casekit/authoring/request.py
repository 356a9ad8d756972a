"""What `new` is asked for, and the question that it puts to the agent."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casekit.authoring.draft import staged_name
from casekit.authoring.own_query import NAME, OwnQuery
from casekit.authoring.recipe import Catalog, Recipe
from casekit.authoring.template import Scope, own_question
from casekit.engine.evaluate import CachedTrace
from casekit.errors import CasekitError


@dataclass(frozen=True)
class Request:
    """What `new` was asked for, and `refresh` asks for again."""

    source: Recipe | OwnQuery
    process: str | None = None
    trap: bool = False
    question: str | None = None
    """The author's own words for the prompt."""
    staged: tuple[str, ...] = ()
    """The traces' names in the workspace, where a case has them already."""
    needs_premise: bool = False
    """Refuse a trace on which the recipe's premise does not hold."""

    @classmethod
    def recorded(cls, record: Mapping[str, Any], catalog: Catalog) -> "Request":
        """The request that a prompt's `recipe` records."""
        text = {key: str(value) for key, value in record.items()}
        source: Recipe | OwnQuery
        if "sql" in record and text["name"] == NAME:
            source = OwnQuery(text["sql"], text.get("unit"), is_recorded=True)
        else:
            source = catalog.load(text["name"])
        return cls(source, text.get("process"), bool(record.get("trap")), text.get("question"))

    def stage(self, stems: Sequence[str], traces: Sequence[CachedTrace]) -> dict[str, CachedTrace]:
        names = self.staged or [staged_name(s, t.path) for s, t in zip(stems, traces, strict=True)]
        return dict(zip(names, traces, strict=True))


def question_for(
    request: Request, templates: Sequence[str], scope: Scope, given: Sequence[str] = ()
) -> str:
    if request.question:
        app = scope.values.get("app")
        own = scope.fill(own_question(request.question, "trace2" in scope.values)).strip()
        about = f"The app is {app}." if app and str(app) not in own else ""
        question = " ".join(filter(None, [own, about, scope.first(given)]))
    else:
        question = scope.first(templates)
    if not question:
        raise CasekitError(
            f"{scope.source}: every `question` has a placeholder with no value on this trace."
        )
    return question if "\n" in question else wrapped(question)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 96, break_long_words=False, break_on_hyphens=False)


def quoted_question(question: str) -> str:
    """The opening of a judge's criteria."""
    return f"The question was:\n{textwrap.indent(question, '> ', lambda _: True)}"
