"""Properties of the number grader over values, units and spellings."""

import pickle
from decimal import ROUND_HALF_UP, Context, Decimal

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from casekit.grading.check import Work
from casekit.grading.numbers.units import BY_SPELLING, COUNT, units_of
from casekit.grading.transcript import Transcript
from casekit.grading.types.number import parse

SPELT = sorted((word, unit.symbol) for word, unit in BY_SPELLING.items() if unit != COUNT)
VALUES = st.builds(lambda n, e: Decimal(n).scaleb(e), st.integers(1000, 99999), st.integers(-4, 2))
UNITS = st.sampled_from(["ns", "ms", "s", "B", "KiB", "%", "MHz"])


def passes(text, expected, unit, tolerance=0):
    check = parse({"expected": float(expected), "unit": unit, "tolerance": tolerance})
    return check.grade(Work(Transcript.of_answer(text)), None).passed


def rounded(value, digits):
    return Context(digits, ROUND_HALF_UP).plus(value)


@pytest.mark.parametrize("frame", ["It was 37.25 {}.", "It was **37.25**{}, in all."])
def test_every_spelling_of_a_unit_is_read_as_that_unit_and_no_other(frame):
    for word, symbol in SPELT:
        unit, text = BY_SPELLING[word], frame.format(word)
        for other in units_of(unit.dimension):
            assert passes(text, 37.25 * unit.factor / other.factor, other.symbol, "0.1%"), text
        assert not passes(text, 37250, symbol), text
        assert not passes(text, 37.25, "count"), text


@given(VALUES, UNITS, st.integers(2, 4))
def test_a_right_rounding_to_two_digits_or_more_passes_with_no_tolerance(value, unit, digits):
    assert passes(f"It was {rounded(value, digits):,f} {unit}.", value, unit)


@given(VALUES, UNITS)
def test_a_rounding_to_one_digit_fails(value, unit):
    assume(rounded(value, 1) != rounded(value, 2))
    assert not passes(f"It was {rounded(value, 1):f} {unit}.", value, unit)


@given(VALUES, UNITS, st.sampled_from(["1{}", "9{}", "1,00{}", "-{}"]))
def test_a_longer_number_that_holds_the_digits_fails(value, unit, longer):
    assert not passes(f"It was {longer.format(f'{value:f}')} {unit}.", value, unit, "2%")


@given(VALUES, UNITS, UNITS)
def test_the_same_digits_in_another_unit_fail(value, unit, other):
    assert passes(f"It was {value:f} {other}.", value, unit, "2%") == (unit == other)


@pytest.mark.parametrize("tolerance", ["2%", "5 ms", "0.005 s", 5])
def test_the_edge_of_the_tolerance_passes_and_no_more(tolerance):
    said = ("244.99", "245.00", "255.00", "255.01")
    verdicts = [passes(f"It was {value} ms.", 250, "ms", tolerance) for value in said]
    assert verdicts == [False, True, True, False]


def test_a_check_gives_the_same_verdict_in_another_process():
    check = pickle.loads(pickle.dumps(parse({"expected": 61, "unit": "count", "near": "jank"})))
    assert check.grade(Work(Transcript.of_answer("61 frames were janky.")), None).passed
