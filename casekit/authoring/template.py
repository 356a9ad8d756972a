"""Filling a recipe's placeholders. What is filled in is never read as a template again."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

from casekit.authoring.sql import literal
from casekit.errors import CasekitError
from casekit.suite.case import Scalar

Row = Mapping[str, Scalar]

_PLACEHOLDER = re.compile(r"\{\{|\{([a-z]\w*(?:\.\w+)?)\}")


def as_text(text: str) -> str:
    """A template that gives `text`."""
    return text.replace("{", "{{")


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
    """False where no query has run, so that a name which is not here merely has no value."""

    def plus(self, row: Row, prefix: str = "") -> "Scope":
        return replace(self, values={**self.values, **{prefix + k: v for k, v in row.items()}})

    def cell(self, name: str) -> Scalar:
        if name not in self.values and self.is_complete:
            raise CasekitError(
                f"{self.source}: {{{name}}} is not known here. Use one of "
                f"{', '.join(self.values)}, or write {{{{ for a plain brace."
            )
        return self.values.get(name)

    def fill(self, template: str, spell: Callable[[Scalar], str] = spelt) -> str:
        return _PLACEHOLDER.sub(lambda m: spell(self.cell(m[1])) if m[1] else "{", template)

    def sql(self, template: str) -> str:
        return self.fill(template, literal)

    def every(self, templates: Iterable[str], spell: Callable[[Scalar], str] = spelt) -> list[str]:
        """The templates whose placeholders all have values, filled."""
        return [
            self.fill(template, spell)
            for template in templates
            if all(self.cell(n) not in (None, "") for n in _PLACEHOLDER.findall(template) if n)
        ]

    def first(self, templates: Iterable[str]) -> str:
        """The first template that can be filled, or nothing."""
        return next(iter(self.every(templates)), "").strip()
