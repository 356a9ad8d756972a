"""Filling a recipe's placeholders. What is filled in is never read as a template again."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

from casekit.engine.sql import literal
from casekit.errors import CasekitError
from casekit.suite.case import Scalar

Row = Mapping[str, Scalar]

_PLACEHOLDER = re.compile(r"\{\{|\{([a-z]\w*(?:\.\w+)?)\}")


def as_text(text: str) -> str:
    """A template that gives `text`."""
    return text.replace("{", "{{")


def own_question(text: str, has_two_traces: bool) -> str:
    """A template for an author's own question, which names each trace in the end."""
    asked = re.sub(r"\{(\{trace2?\})", r"\1", as_text(text).strip())
    if not has_two_traces:
        return asked if "{trace}" in asked else f"{asked} The trace is ./{{trace}}."
    if "{trace}" in asked and "{trace2}" in asked:
        return asked
    return f"{asked} The first trace is ./{{trace}}, and the second is ./{{trace2}}."


def tidy(number: float) -> float:
    """A number as people write it: one decimal, or four significant digits if that is more."""
    rounded = round(number, max(1, 3 - Decimal(number).adjusted()))
    return int(rounded) if rounded == int(rounded) else rounded


def spelt(cell: Scalar) -> str:
    return format(Decimal(str(tidy(cell))), "f") if isinstance(cell, float) else str(cell)


@dataclass(frozen=True)
class Scope:
    source: str
    """The recipe, for messages."""
    values: Row = field(default_factory=dict)
    is_complete: bool = True
    """False where no query can run, so that a name which is not here merely has no value."""
    top_of: Callable[[str], Row] = lambda _: {}
    """The first row of the query of a name, which may first have to run."""

    def plus(self, row: Row, prefix: str = "") -> "Scope":
        return replace(self, values={**self.values, **{prefix + k: v for k, v in row.items()}})

    def cell(self, name: str) -> Scalar:
        query, dot, _ = name.partition(".")
        is_queried = dot and name not in self.values
        values = self.plus(self.top_of(query), f"{query}.").values if is_queried else self.values
        if name not in values and self.is_complete:
            raise CasekitError(
                f"{self.source}: {{{name}}} is not known here. Use one of "
                f"{', '.join(values)}, or write {{{{ for a plain brace."
            )
        return values.get(name)

    def fill(self, template: str, spell: Callable[[Scalar], str] = spelt) -> str:
        return _PLACEHOLDER.sub(lambda m: spell(self.cell(m[1])) if m[1] else "{", template)

    def sql(self, template: str) -> str:
        return self.fill(template, literal)

    def every(self, templates: Iterable[str], spell: Callable[[Scalar], str] = spelt) -> list[str]:
        """The templates whose placeholders all have values, filled."""
        return [self.fill(template, spell) for template in filter(self._can_fill, templates)]

    def first(self, templates: Iterable[str]) -> str:
        """The first template that can be filled, or nothing."""
        return self.fill(next(filter(self._can_fill, templates), "")).strip()

    def _can_fill(self, template: str) -> bool:
        return all(self.cell(n) not in (None, "") for n in _PLACEHOLDER.findall(template) if n)
