"""`type: number`: the text states a quantity, in any unit and spelling."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

from casekit.grading.check import Target, Verdict
from casekit.grading.claims import Ask, Item, Said
from casekit.grading.facts import Fact, expected_values, is_finite, listed, naive_values
from casekit.grading.names import Spellings
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees, in_any_unit
from casekit.grading.numbers.units import COUNT, MEASURES, Quantity, Unit, unit_named
from casekit.grading.numbers.wording import directions_asked

_ALL_DIGITS = 20
DEFAULT_TOLERANCE = Tolerance(share=0.01)
"""For all but a count, which is exact."""


@dataclass(frozen=True, kw_only=True)
class Number(Fact):
    expected: tuple[Quantity, ...]
    """Any of them passes. Empty where it is unknown."""
    unit: Unit
    tolerance: Tolerance
    near: str | None = None
    of: tuple[tuple[str, Quantity], ...] = ()
    """Where several names are right too: each with an expected value that is true of it."""

    @cached_property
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
        return self.near

    @property
    def measure(self) -> str:
        return " or ".join(MEASURES[dimension] for dimension in sorted(self._dimensions))

    @property
    def _dimensions(self) -> set[str]:
        return {each.unit.dimension for each in self.expected} or {self.unit.dimension}

    @property
    def wanted(self) -> str:
        return f"{' or '.join(map(str, self.expected))} ± {self.tolerance}"

    def pattern(self) -> str | None:
        from casekit.grading.numbers.bounded import bounded_pattern

        return None if self.is_unknown else bounded_pattern(self)

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(Item(str(each), "") for each in self.expected[:1])

    def wrong_items(self) -> Iterator[tuple[str, tuple[Item, ...]]]:
        largest = max((abs(each.to(self.unit).value) for each in self.expected), default=80)
        yield "another number", (Item(str(Quantity(round(largest * 10) + 42, self.unit)), ""),)

    @property
    def depends_on_names(self) -> bool:
        return bool(self.of)

    def about(self, names: Sequence[str]) -> "Number":
        own = [value for name, value in self.of if any(map(Spellings((name,)).is_meant_by, names))]
        return replace(self, expected=tuple(dict.fromkeys(own))) if own else self

    def accepts(self, said: Literal, digits: int = 2) -> bool:
        return any(
            agrees(self._as_asked(said, expected), expected, self.tolerance, digits)
            for expected in self.expected
        )

    def _as_asked(self, said: Literal, expected: Quantity) -> Literal:
        """Asked how much it fell, `-5` is 5 and `rose by 5` is -5. Asked how much it rose, not."""
        asked = self._directions
        if not asked or expected.value < 0:
            return said
        direction = said.direction or (-1 if said.value < 0 else 0)
        is_as_asked = not direction or direction in asked
        return said._replace(value=abs(said.value) * (1 if is_as_asked else -1))

    @cached_property
    def _directions(self) -> frozenset[int]:
        return directions_asked(self.question or self.near or "")

    @property
    def _needs_a_sign(self) -> bool:
        """Whether a fall is expected, and the question leaves the direction open."""
        return any(each.value < 0 for each in self.expected) and self._directions != {-1}

    def find(self, sentence: str) -> Sequence[Said]:
        right = filter(self.accepts, find_literals(sentence))
        return [Said(said.span, numbers=(said,)) for said in islice(right, 1)]

    def contradicts(self, value: Any) -> bool:
        return is_finite(value) and not any(self._could_be(value, e) for e in self.expected)

    def unproven(self, values: Sequence[Any]) -> str | None:
        if len(self.expected) < 2 or not all(map(is_finite, values)):
            return None
        lacking = (e for e in self.expected if not any(self._could_be(v, e) for v in values))
        return next(map(str, lacking), None)

    def _could_be(self, value: float, expected: Quantity) -> bool:
        return self._from_query(value, expected) is not None

    def _from_query(self, value: float, expected: Quantity) -> Quantity | None:
        """A query's `value` in the unit that makes it `expected`, within tolerance or rounded."""
        last_digit = int(Decimal(repr(expected.value)).normalize().as_tuple().exponent)
        digits = _ALL_DIGITS if expected.unit == COUNT and isinstance(value, int) else 1
        stated = Literal(0, 0, abs(expected.value), expected.unit, 10.0 ** min(last_digit, 0))
        margin = Tolerance(amount=Quantity(self.tolerance.around(expected), expected.unit))
        readings = in_any_unit(value, expected.unit)
        return next((each for each in readings if agrees(stated, each, margin, digits)), None)

    def expecting(self, value: float, like: Any) -> "Number":
        """This fact, expecting a query's `value`. The query that gives the truth gave `like`."""
        quantity = Quantity(value, self.unit)
        for expected in self.expected if is_finite(like) and like else ():
            if true := self._from_query(like, expected):
                scaled = math.copysign(true.value, expected.value) * value / like
                quantity = Quantity(scaled, true.unit).to(expected.unit)
                break
        return replace(self, expected=(quantity,), naive=(), of=())

    def _compare(self, said: Sequence[Said]) -> Verdict:
        numbers = [number for each in said for number in each.numbers]
        if doubt := next(filter(None, (each.doubt for each in said)), None):
            return Verdict(False, f", but {doubt}")
        if self._needs_a_sign:  # The reader marks every fall.
            numbers = [each._replace(direction=each.direction or 1) for each in numbers]
        verdict = Verdict(bool(numbers) and all(map(self.accepts, numbers)), "")
        return self._saying(verdict, numbers[0]) if numbers else verdict

    def _saying(self, verdict: Verdict, said: Literal) -> Verdict:
        if said.unit.dimension != self.unit.dimension:
            return replace(verdict, said=str(said.quantity))
        expected = self.expected[0] if self.expected else said.quantity
        value = self._as_asked(said, expected).quantity.to(self.unit).value
        value = -abs(value) if expected.value < 0 and said.direction <= 0 else value
        quantity = Quantity(float(f"{value:.12g}"), self.unit)
        return replace(verdict, said=str(quantity), said_number=quantity.value)

    def _offers_a_value(self, text: str) -> bool:
        return any(said.unit.dimension in self._dimensions for said in find_literals(text))

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        # Imported here, since grading a stored claim needs none of it.
        from casekit.grading.offline.quantity import read_quantity

        found = read_quantity(text, self.accepts, self._dimensions, self.near, self._distance)
        if found is None:
            return Verdict(False, f"read no such quantity in {self.target}")
        literal = found.literal
        evidence = f'read "{text[slice(*literal.span)]}" as {literal.quantity}{found.remark}'
        unsure = found.unconfirmed or (
            found.passed and self._needs_a_sign and not literal.direction
        )
        verdict = Verdict(found.passed, evidence, (literal.span,), unconfirmed=unsure)
        return self._saying(verdict, found.claimed) if found.claimed else verdict

    def _distance(self, literal: Literal) -> float:
        said = abs(literal.value * literal.unit.factor)
        sizes = (abs(expected.value * expected.unit.factor) for expected in self.expected)
        return min(abs(math.log1p(said) - math.log1p(size)) for size in sizes)


def parse(settings: Mapping[str, Any]) -> Number:
    unit, question = unit_named(settings["unit"]), settings.get("ask", "").strip()
    expected = tuple(_quantity(value, unit, "expected") for value in expected_values(settings))
    if not (expected or question):
        raise ValueError("`expected: unknown` needs an `ask` that says what cannot be known.")
    written = settings.get("of", {}).items()
    of = tuple((name, _quantity(each, unit, "of")) for name, own in written for each in listed(own))
    if strays := [value for _, value in of if value not in expected]:
        raise ValueError(f"`of` has {strays[0]}, which is not in `expected`.")
    number = Number(
        question=question,
        target=Target.parse(settings),
        expected=expected,
        unit=unit,
        tolerance=_tolerance(settings.get("tolerance"), unit, expected or [Quantity(0, unit)]),
        near=settings.get("near") or None,
        of=of,
    )
    methods = [method for method in naive_values(settings) if is_finite(method[1])]
    return replace(number, naive=tuple((why, number.expecting(*each)) for why, *each in methods))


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
    if re.match(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}(?![0-9.,])", text):
        raise ValueError(f"`{key}: {text}` can be read in two ways. Write it without the comma.")
    return Quantity(found[0].value, unit if found[0].unit == COUNT else found[0].unit)
