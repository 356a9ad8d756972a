"""`type: number`: the text states a quantity."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Judge, Verdict, Work
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import COUNT, Quantity, Unit, unit_named
from casekit.grading.target import Target


@dataclass(frozen=True)
class Number:
    expected: tuple[Quantity, ...]
    tolerance: Tolerance
    near: str | None
    target: Target

    @property
    def needs_only_text(self) -> bool:
        return self.target.is_speech

    def accepts(self, said: Literal) -> bool:
        return any(agrees(said, expected, self.tolerance) for expected in self.expected)

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        text = self.target.read(work)
        for said in filter(self.accepts, find_literals(text)):
            before = re.split(r"[.,;] |\n", text[: said.start])[-1]
            clause = before + re.split(r"[.,;] |\n", text[said.start :])[0]
            if not self.near or patterns.matches(self.near, clause, "i"):
                return Verdict(True, f"read {said.quantity}", (said.span,))
        return Verdict(False, "the expected number is not stated")


def parse(settings: Mapping[str, Any]) -> Number:
    unit = unit_named(settings["unit"])
    values = settings["expected"] if isinstance(settings["expected"], list) else [settings["expected"]]
    tolerance = settings.get("tolerance", 0 if unit == COUNT else "1%")
    return Number(
        tuple(_quantity(value, unit) for value in values),
        Tolerance(share=float(tolerance[:-1]) / 100)
        if str(tolerance).endswith("%")
        else Tolerance(amount=_quantity(tolerance, unit)),
        settings.get("near"),
        Target.parse(settings),
    )


def _quantity(value: Any, unit: Unit) -> Quantity:
    if isinstance(value, str):
        said = find_literals(value)[0]
        return Quantity(said.value, unit if said.unit == COUNT else said.unit)
    if isinstance(value, Mapping):
        return Quantity(value["value"], unit_named(value.get("unit", unit.symbol)))
    return Quantity(value, unit)
