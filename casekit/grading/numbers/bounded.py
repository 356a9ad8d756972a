"""A number grader as a Python pattern, for a runner that has only patterns.

The pattern is a tree of digits: a branch ends where every way to go on is within the tolerance, or
where what has been written is a right rounding.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import groupby
from typing import Protocol

from casekit.grading.numbers.literals import Literal
from casekit.grading.numbers.tolerance import Tolerance, ratios
from casekit.grading.numbers.units import COUNT, Quantity, Unit, units_of

# The usual spellings, by symbol. The reader knows many more, which would swell the pattern.
_SPELT = {
    "ns": "ns|nanoseconds?|纳秒",
    "µs": "[µμu]s|microseconds?|微秒",
    "ms": "ms|msecs?|milliseconds?|毫秒",
    "s": "s|secs?|seconds?|秒",
    "min": "mins?|minutes?|分钟",
    "h": "h|hours?|小时",
    "B": "b|bytes?|字节",
    "KB": "kb|kilobytes?",
    "MB": "mb|megabytes?",
    "GB": "gb|gigabytes?",
    "%": "[%％]|percent",
    "Hz": "hz|fps",
}
_MULTIPLES = {"k|thousand": 3, "m|million": 6}
_GAP = r"(?:-|(?:[^\S\n]|[*`]){0,3})"
_START = (
    r"(?<![a-z\d#@.])(?<![a-z\d][-_$])(?<!\d[,:])(?<!min )"
    # Not the last group of 1 378, and not half grouped: 1,100000 has a decimal comma.
    r"(?!(?<=\d[^\S\n])\d{3}|\d{4,},\d{3}|[1-9]\d*,\d{4})"
)
_AFTER_UNIT = r"(?![a-z\d]|/s\b)"
_NO_UNIT = (
    r"(?![-.,:_]?\d|[^\S\n]\d{3}|[a-wyz])"
    rf"(?!{_GAP}(?:[%％纳微毫秒字万亿]|(?:[nµμum]?s|m?secs?|[a-z]*(?:second|byte)s?|mins?|minutes?|h|hours?"
    r"|[kmgt]?i?b|[kmg]?hz|fps|percent|[km]|thousand|[mb]illion)\b))"
)
_NO_LIST_MARK = r"(?!(?<![^\n])\d+[.)] )"
_MOST_DIGITS = 7
"""Of a rounding that is outside the tolerance."""


class Number(Protocol):
    @property
    def expected(self) -> tuple[Quantity, ...]: ...
    @property
    def tolerance(self) -> Tolerance: ...
    def accepts(self, said: Literal) -> bool: ...


def bounded_pattern(number: Number) -> str:
    """Accepts no quantity that `number` refuses. `near` has no part in it.

    It gives up the outermost hundredth of the tolerance, since exact ends would double its length.
    """
    dimensions = dict.fromkeys(expected.unit.dimension for expected in number.expected)
    branches = [branch for dimension in dimensions for branch in _branches(number, dimension)]
    sign = "" if any(expected.value < 0 for expected in number.expected) else "(?<![-−])"
    return f"(?i){sign}{_START}{_either(branches)}"


def _branches(number: Number, dimension: str) -> Iterator[str]:
    if dimension == COUNT.dimension:
        yield _NO_LIST_MARK + _Digits.of(number, COUNT).pattern() + _NO_UNIT
        for word, power in _MULTIPLES.items():
            if any(e.unit == COUNT and abs(e.value) >= 10**power for e in number.expected):
                yield f"{_Digits.of(number, COUNT, power).pattern()} ?(?:{word}){_AFTER_UNIT}"
        return
    spelt = [
        _Digits.of(number, unit).pattern()
        + _GAP
        + _either(_SPELT.get(unit.symbol, unit.symbol.lower()).split("|"))
        for unit in units_of(dimension)
        if _is_usual(number, unit)
    ]
    yield _either(spelt) + _AFTER_UNIT


def _is_usual(number: Number, unit: Unit) -> bool:
    """Nobody gives 2 ms in hours. Queries give it in the smallest unit."""
    least = 0.001 if unit.symbol == "s" else 0.1
    return unit.factor == 1 or any(
        expected.unit == unit or not expected.value or least <= abs(expected.to(unit).value) < 1e7
        for expected in number.expected
        if expected.unit.dimension == unit.dimension
    )


@dataclass(frozen=True)
class _Digits:
    """The numbers that pass in one unit. A `place` is the power of ten of the next digit."""

    number: Number
    unit: Unit
    power: int
    """3 where the digits count thousands."""
    ranges: tuple[tuple[Decimal, Decimal], ...]
    roundings: frozenset[Decimal]

    @classmethod
    def of(cls, number: Number, unit: Unit, power: int = 0) -> "_Digits":
        ranges, roundings = [], set[Decimal]()
        for expected in number.expected:
            if expected.unit.dimension != unit.dimension:
                continue
            for ratio in ratios(expected, unit.factors):
                target = _decimal(abs(expected.value) * ratio).scaleb(-power)
                margin = _decimal(number.tolerance.around(expected) * ratio).scaleb(-power)
                ranges.append(_range(target, margin))
                roundings.update(_roundings(target))
        return cls(number, unit, power, tuple(ranges), frozenset(roundings))

    def pattern(self) -> str:
        most = max(*(high for _, high in self.ranges), *self.roundings, Decimal(1))
        lengths = []
        for place in range(most.adjusted() + 1):
            if digits := self._next_digit(Decimal(0), place, first=min(place, 1)):
                # One more comma before three digits would be no decimal comma.
                lengths.append(rf"(?![1-9]\d*(?:,\d{{3}}){{{place // 3 + 1}}}){digits}")
        return _either(lengths) or "(?!)"

    def _next_digit(self, written: Decimal, place: int, first: int = 0) -> str | None:
        rests = [
            (digit, self._rest(written + Decimal(digit).scaleb(place), place - 1))
            for digit in range(first, 10)
        ]
        runs = ((rest, [d for d, _ in run]) for rest, run in groupby(rests, lambda pair: pair[1]))
        return (
            _either([_one_of(digits) + rest for rest, digits in runs if rest is not None]) or None
        )

    def _rest(self, written: Decimal, place: int) -> str | None:
        """What may follow `written`. None where it can neither go on nor end there."""
        end = written + Decimal(1).scaleb(place + 1)
        ranges = tuple((low, high) for low, high in self.ranges if written <= high and low < end)
        roundings = frozenset(each for each in self.roundings if written <= each < end)
        if not ranges and not roundings:
            return None
        if any(low <= written and end <= high for low, high in ranges):
            return _any_digits(place)
        goes_on = any(written < high for _, high in ranges) or bool(roundings - {written})
        if place < 0 and not goes_on and any(low <= written for low, _ in ranges):
            return r"(?:[.,]0+)?" if place == -1 else "0*"
        more = None
        if goes_on or place >= 0 or (place > -_MOST_DIGITS and self._passes(written, place)):
            more = replace(self, ranges=ranges, roundings=roundings)._next_digit(written, place)
        more = more and _separator(place) + more
        if place < 0 and self._passes(written, place + 1):
            return f"(?:{more})?" if more else ""
        return more

    def _passes(self, written: Decimal, last_place: int) -> bool:
        value, place = float(written.scaleb(self.power)), 10.0 ** (last_place + self.power)
        return self.number.accepts(Literal(0, 0, value, self.unit, place))


def _decimal(value: float) -> Decimal:
    return Decimal(f"{value:.15g}")


def _range(target: Decimal, margin: Decimal) -> tuple[Decimal, Decimal]:
    """Rounded inwards, so it is empty where there is no margin and the digits do not end."""
    place = margin.adjusted() - 2 if margin else min(target.adjusted() - _MOST_DIGITS, 0)
    low, high = max(target - margin, Decimal(0)), target + margin
    return _rounded(low, place, ROUND_CEILING), _rounded(high, place, ROUND_FLOOR)


def _roundings(target: Decimal) -> Iterator[Decimal]:
    """Both neighbours at each length. Which of them is right is for the grader to say."""
    last = min(target.adjusted() - _MOST_DIGITS, -1)
    for place in range(target.adjusted() - 1, last, -1):
        yield from (_rounded(target, place, way) for way in (ROUND_FLOOR, ROUND_CEILING))


def _rounded(value: Decimal, place: int, way: str) -> Decimal:
    return value.scaleb(-place).to_integral_value(way).scaleb(place)


def _separator(place: int) -> str:
    return "[.,]" if place == -1 else "[, ]?" if place > 0 and place % 3 == 2 else ""


def _any_digits(place: int) -> str:
    if place < -1:
        return r"\d*"
    groups, odd = divmod(place + 1, 3)
    grouped = rf"(?:[, ]?\d{{3}}){{{groups}}}".removesuffix("{1}") if groups else ""
    return r"\d" * odd + grouped + r"(?:[.,]\d+)?"


def _one_of(digits: list[int]) -> str:
    return str(digits[0]) if len(digits) == 1 else f"[{digits[0]}-{digits[-1]}]"


def _either(patterns: list[str]) -> str:
    return f"(?:{'|'.join(patterns)})" if len(patterns) > 1 else "".join(patterns)
