"""Whether a number that was said is the one expected."""

import math
from dataclasses import dataclass

from casekit.grading.numbers.literals import Literal
from casekit.grading.numbers.units import Quantity, Unit, units_of

_SLACK = 1 + 1e-9
"""So that floating point does not decide a value on the very edge."""


@dataclass(frozen=True)
class Tolerance:
    share: float = 0
    """Of the expected value: 0.02 is 2%."""
    amount: Quantity | None = None

    def __str__(self) -> str:
        return str(self.amount) if self.amount else f"{self.share * 100:g}%"

    def around(self, expected: Quantity) -> float:
        """How far from `expected` a value may be, in the unit of `expected`."""
        if self.amount and self.amount.unit.dimension == expected.unit.dimension:
            return self.amount.to(expected.unit).value
        return abs(expected.value) * self.share


def agrees(said: Literal, expected: Quantity, tolerance: Tolerance, digits: int = 2) -> bool:
    """Whether it is within the tolerance, or a right rounding to `digits` digits or more.

    A bound, as in `under 160 ms`, must also be true of `expected`.
    """
    if said.unit.dimension != expected.unit.dimension or said.direction > 0 > expected.value:
        return False
    # A fall is often given without its sign: "shrank by 5 MB".
    value = -abs(said.value) if expected.value < 0 else said.value
    margin = tolerance.around(expected)
    for ratio in ratios(expected, said.unit.factors):
        target = expected.value * ratio
        if said.bound and (abs(target) - abs(value)) * said.bound <= abs(target) * 1e-12:
            continue
        miss = abs(value - target)
        if miss <= margin * ratio * _SLACK + abs(target) * 1e-14:
            return True
        if target and miss < abs(target) and miss <= _step(said, target, digits) / 2 * _SLACK:
            return True
    return False


def is_same(one: Literal, other: Literal) -> bool:
    """Whether they are equal, or one is a right rounding of the other."""
    return agrees(one, other.quantity, Tolerance()) or agrees(other, one.quantity, Tolerance())


def in_any_unit(value: float, like: Unit) -> list[Quantity]:
    """SQL gives a number with no unit, a fall with either sign, and a share of 1 or of 100."""
    readings = [Quantity(abs(value), unit) for unit in units_of(like.dimension)]
    return [*readings, Quantity(abs(value) * 100, like)] if like.dimension == "share" else readings


def ratios(expected: Quantity, factors: tuple[float, ...]) -> list[float]:
    """What turns `expected` into a unit of these sizes, for each way to read the two."""
    decimal = [expected.unit.factor / factor for factor in factors]
    return [*decimal, expected.unit.binary / factors[-1]] if expected.unit.binary else decimal


def _step(said: Literal, target: float, digits: int) -> float:
    """The coarsest place to which `target` can have been rounded to give `said`, or else 0."""
    coarsest = 10.0 ** (math.floor(math.log10(abs(target))) - digits + 1)
    step = said.place
    if step > coarsest * _SLACK:
        return 0
    # The zeros at the end of 160 may only fill places; the one in 160.0 does not.
    while step >= 1 and step * 10 <= coarsest * _SLACK and round(said.value / step) % 10 == 0:
        step *= 10
    return step
