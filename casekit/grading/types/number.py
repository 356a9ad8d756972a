"""`type: number`: the text states a quantity, in any unit and spelling."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from casekit.grading.check import Target, Verdict
from casekit.grading.claims import Ask, Said
from casekit.grading.facts import UNKNOWN, Fact, listed
from casekit.grading.numbers.bounded import bounded_pattern
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.mentions import Mention, Reading, read
from casekit.grading.numbers.roles import is_a_bound
from casekit.grading.numbers.subject import Link, Subjects
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import COUNT, MEASURES, Quantity, Unit, unit_named

DEFAULT_TOLERANCE = Tolerance(share=0.01)
"""For all but a count, which is exact."""


@dataclass(frozen=True, kw_only=True)
class Number(Fact):
    expected: tuple[Quantity, ...]
    """Any of them passes. Empty where it is unknown."""
    unit: Unit
    tolerance: Tolerance
    near: str | None = None

    @property
    def ask(self) -> Ask | None:
        if not (self.question or self.near):
            return None
        question = self.question or (
            "Which value does the answer give, in reply to the question, for the thing that "
            f"this regular expression names? /{self.near}/"
        )
        return Ask("number", question, self.measure)

    @property
    def subject_pattern(self) -> str | None:
        return None if self.question else self.near

    @property
    def measure(self) -> str:
        return " or ".join(MEASURES[dimension] for dimension in sorted(self._dimensions))

    @property
    def _dimensions(self) -> set[str]:
        return {each.unit.dimension for each in self.expected} or {self.unit.dimension}

    @property
    def is_unknown(self) -> bool:
        return not self.expected

    @property
    def wanted(self) -> str:
        return f"{' or '.join(map(str, self.expected))} ± {self.tolerance}"

    def pattern(self) -> str:
        return bounded_pattern(self)

    def accepts(self, said: Literal, digits: int = 2) -> bool:
        return any(agrees(said, expected, self.tolerance, digits) for expected in self.expected)

    def _compare(self, said: Sequence[Said]) -> Verdict:
        numbers = [each.number for each in said if each.number]
        evidence = f"the answer claims {' and '.join(str(each.quantity) for each in numbers)}"
        verdict = Verdict(all(map(self.accepts, numbers)), evidence, tuple(s.span for s in said))
        return self._saying(verdict, numbers[0])

    def _saying(self, verdict: Verdict, said: Literal) -> Verdict:
        comparable = said.unit.dimension == self.unit.dimension
        number = said.quantity.to(self.unit).value if comparable else None
        return replace(verdict, said=str(said.quantity), said_number=number)

    def _offers_a_value(self, text: str) -> bool:
        return any(said.unit.dimension in self._dimensions for said in read(text).literals)

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        reading = read(text)
        alike = [said for said in reading.literals if said.unit.dimension in self._dimensions]
        refused = None
        for mention, objection in self._right_values(alike, reading):
            if objection is None:
                return self._verdict(True, mention.literal, text, "")
            refused = refused or self._verdict(False, mention.literal, text, f", but {objection}")
        if refused:
            return refused
        if nearest := min(alike, key=self._distance, default=None):
            return self._verdict(False, nearest, text, ", which is the nearest")
        return Verdict(False, f"read no such quantity in {self.target}")

    def _right_values(
        self, alike: Sequence[Literal], reading: Reading
    ) -> Iterator[tuple[Mention, str | None]]:
        """Each number that has the expected value, with why it does not count."""
        subjects = Subjects(reading, self.near) if self.near else None
        claim, looked = None, 0
        for mention in map(reading.mention, filter(self.accepts, alike)):
            if mention.doubt:
                yield mention, mention.doubt
            elif mention.other_end and not self.accepts(mention.other_end):
                yield mention, "it is one end of a wider range"
            elif not subjects or (
                subjects.link(mention) is Link.SUBJECT and not _is_in_passing(mention, reading)
            ):
                yield mention, None
            elif subjects.link(mention) is Link.NONE:
                yield mention, f"it is not said of /{self.near}/"
            else:
                # A heading does not rescue a number once the answer has given another.
                while not claim and looked < len(alike):
                    other = reading.mention(alike[looked])
                    if not _is_in_view(other, mention):
                        break
                    claim, looked = other if self._is_wrong(other, subjects) else None, looked + 1
                overrules = claim and not _is_more_prominent(mention, claim, reading)
                rival = _quoted(claim.literal, reading.text) if claim and overrules else None
                yield mention, rival and f"for /{self.near}/ it gives {rival}"

    def _is_wrong(self, mention: Mention, subjects: Subjects) -> bool:
        roughly_right = self.accepts(mention.literal, digits=1)
        if mention.doubt or roughly_right or is_a_bound(subjects.reading.text, mention.literal):
            return False
        if subjects.link(mention) is not Link.SUBJECT:
            return False
        place = subjects.reading.place(mention.literal)
        return not (place and place.is_dismissed)

    def _distance(self, literal: Literal) -> float:
        said = abs(literal.value * literal.unit.factor)
        sizes = (abs(expected.value * expected.unit.factor) for expected in self.expected)
        return min(abs(math.log1p(said) - math.log1p(size)) for size in sizes)

    def _verdict(self, passed: bool, literal: Literal, text: str, more: str) -> Verdict:
        evidence = f"read {_quoted(literal, text)} as {literal.quantity}"
        return Verdict(passed, evidence + more, (literal.span,))


def _is_in_passing(mention: Mention, reading: Reading) -> bool:
    """As a runner-up's number is: in words that say so, or further down a ranked column."""
    place = reading.place(mention.literal)
    cell = mention.clause.passage.cell
    is_ranked = cell and cell.row and (cell.table, cell.column) in reading.ranked_columns
    return bool(is_ranked or (place and place.runs_up))


def _is_more_prominent(mention: Mention, other: Mention, reading: Reading) -> bool:
    """As `the largest is X, with 5 ms` is than `in all they take 90 ms`."""
    ours, theirs = reading.place(mention.literal), reading.place(other.literal)
    if not (ours and theirs) or ours.passage.cell or theirs.is_bold or theirs.ranks:
        return False
    return ours.is_announced


def _is_in_view(other: Mention, mention: Mention) -> bool:
    """Whether `other` comes before `mention`, or in its sentence, list or table."""
    if other.clause.sentence <= mention.clause.sentence:
        return True
    theirs, ours = other.clause.passage, mention.clause.passage
    return theirs is not ours and theirs.block == ours.block


def _quoted(literal: Literal, text: str) -> str:
    return f'"{text[literal.start : literal.end]}"'


def parse(settings: Mapping[str, Any]) -> Number:
    unit, question = unit_named(settings["unit"]), settings.get("ask", "").strip()
    is_unknown = settings["expected"] == UNKNOWN
    if is_unknown and not question:
        raise ValueError("`expected: unknown` needs an `ask` that says what cannot be known.")
    values = [] if is_unknown else listed(settings["expected"])
    expected = tuple(_quantity(value, unit, "expected") for value in values)
    return Number(
        question=question,
        target=Target.parse(settings),
        expected=expected,
        unit=unit,
        tolerance=_tolerance(settings.get("tolerance"), unit, expected or [Quantity(0, unit)]),
        near=settings.get("near") or None,
    )


def _tolerance(written: str | float | None, unit: Unit, expected: Sequence[Quantity]) -> Tolerance:
    if written is None:
        return Tolerance() if all(each.unit == COUNT for each in expected) else DEFAULT_TOLERANCE
    text = (
        written.strip().removeprefix("±").removeprefix("+/-") if isinstance(written, str) else None
    )
    amount = _quantity(written if text is None else text, unit, "tolerance")
    if amount.value < 0:
        raise ValueError("`tolerance` cannot be negative.")
    if text and amount.unit.dimension == "share" and not text[-1].isdigit():
        return Tolerance(share=amount.value / 100)
    if all(amount.unit.dimension != each.unit.dimension for each in expected):
        raise ValueError(f"`tolerance: {written}` does not fit {expected[0]}. Use its unit, or %.")
    return Tolerance(amount=amount)


def _quantity(written: object, unit: Unit, key: str) -> Quantity:
    if isinstance(written, Mapping):
        return _quantity(written["value"], unit_named(written.get("unit", unit.symbol)), key)
    if isinstance(written, int | float) and abs(written) < 1e300:
        return Quantity(written, unit)
    text = str(written).strip()
    found = find_literals(text)
    if len(found) != 1 or found[0].span != (0, len(text)):
        raise ValueError(f"`{key}: {text}` is not one quantity. Write it like `156.5` or `2.4 MB`.")
    if re.match(r"[1-9][0-9]{0,2},[0-9]{3}(?![0-9.,])", text):
        raise ValueError(f"`{key}: {text}` can be read in two ways. Write it without the comma.")
    return Quantity(found[0].value, unit if found[0].unit == COUNT else found[0].unit)
