"""`type: list`: the answer lists these names and no others, each perhaps with its number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Target, Verdict
from casekit.grading.claims import Ask, Said
from casekit.grading.facts import UNKNOWN, Fact
from casekit.grading.names import Spellings
from casekit.grading.numbers.units import MEASURES, Unit, unit_named
from casekit.grading.types import number
from casekit.grading.types.number import Number


@dataclass(frozen=True)
class Member:
    name: str
    spellings: Spellings
    number: Number | None = None


@dataclass(frozen=True, kw_only=True)
class Members(Fact):
    expected: tuple[Member, ...] | None
    """None where it is unknown."""
    unit: Unit | None = None

    @property
    def ask(self) -> Ask:
        return Ask("list", self.question, MEASURES[self.unit.dimension] if self.unit else "")

    @property
    def is_unknown(self) -> bool:
        return self.expected is None

    @property
    def wanted(self) -> str:
        return ", ".join(member.name for member in self.expected or ()) or "none"

    def pattern(self) -> None:
        return None

    def _compare(self, said: Sequence[Said]) -> Verdict:
        members = self.expected or ()
        right = [[m for m in members if m.spellings.is_meant_by(each.name)] for each in said]
        passed = all(right) and all(any(m in found for found in right) for m in members)
        return Verdict(passed, f"the answer claims {', '.join(each.name for each in said)}")

    def _offers_a_value(self, text: str) -> bool:
        return "`" in text

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        found = [patterns.matches(m.spellings.pattern(), text) for m in self.expected or ()]
        return Verdict(all(found), f"read {sum(found)} of them")


def parse(settings: Mapping[str, Any]) -> Members:
    written, aliases = settings["expected"], settings.get("aliases", {})
    unit = unit_named(settings["unit"]) if "unit" in settings else None
    members = [
        Member(
            name,
            Spellings((name, *aliases.get(name, ())), settings.get("form")),
            number.parse({**settings, "expected": written[name]}) if unit else None,
        )
        for name in (() if written == UNKNOWN else written)
    ]
    return Members(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=None if written == UNKNOWN else tuple(members),
        unit=unit,
    )
