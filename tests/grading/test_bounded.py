import random
import re

import pytest

from casekit.checks.lint.patterns import runs_away_on
from casekit.grading.numbers.bounded import bounded_pattern
from casekit.grading.numbers.literals import find_literals
from casekit.grading.numbers.units import COUNT, units_of
from casekit.grading.types.number import parse


def number(expected, unit, tolerance=None):
    return parse({"expected": expected, "unit": unit, "tolerance": tolerance})


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (
            number(378.6, "ms", "2%"),
            "378.6 ms|**379** ms|~372ms|0.38 s|0,3786 seconds|378,6 ms|378,600 µs|耗时378.6毫秒。"
            "|378600000 ns|a 379-ms start|- 386 MS|(378.61234 milliseconds)",
            "1378 ms|1,378 ms|1 378 ms|3786 ms|0.378 ms|378 s|378 MB|378|387 ms|0.4 s|10.38 s"
            "|378,600 ms|-378 ms|v378 ms|378 msgs|1 min 0.38 s",
        ),
        (
            number(572, "count"),
            "572|It is 572.|572, of which|`572` frames|572x|570|共572个",
            "1,572|5720|572,000|572.5|0.572|573|572 ms|572%|thread-572|#572|A$572|572k"
            "|572. Item|600",
        ),
        (
            number(14832, "count"),
            "14,832|14 832|14832|14.8k|15,000",
            "114,832|14,831|14k|14,832 KB",
        ),
        (number(0, "count"), "0 ANRs|is 0.", "10|0.5|1.0|0 ms"),
        (
            number(2388504, "B", "1%"),
            "2,388,504 bytes|2.39 MB|2.28 MB|2.3 MiB|2.4 MB|2,333 KiB",
            "2,388504 B|12.39 MB|2.4 MiB|2.40 MiB|2.39 GB|2.39 MB/s|2,388 MB|2 MB",
        ),
        (number(98.2, "%", 2), "98%|98％|100 percent|96.2 %", "198%|96.1%|98|9.8%"),
        (number(-5.2, "MB"), "-5.2 MB|shrank by 5.2 MB", "-15.2 MB"),
        (number([61, "2.5 s"], "count"), "61|2500 ms", "61 s|2.5"),
        (number(999.7, "ms"), "1 s|1.0 s|995 ms|1,005 ms", "1,005 s|1.005 ms|99 ms"),
    ],
    ids=lambda value: str(value.expected[0]) if hasattr(value, "expected") else "",
)
def test_usual_spellings_pass_and_longer_numbers_do_not(check, right, wrong):
    pattern = re.compile(bounded_pattern(check))
    assert [text for text in right.split("|") if not pattern.search(text)] == []
    assert [text for text in wrong.split("|") if pattern.search(text)] == []


def random_check(dice):
    unit = dice.choice(["count", "ms", "s", "ns", "B", "KiB", "MB", "%", "MHz"])
    value = round(10 ** dice.uniform(0, 2 if unit == "%" else 6), dice.choice([0, 1, 3]))
    tolerance = dice.choice([None, "0%", "0.5%", "2%", "10%", 1, "150%"])
    return number(round(value) if unit in ("count", "B") else value, unit, tolerance)


def sayings(dice, check):
    """Each text, and whether it is in a usual unit."""
    [expected] = check.expected
    margin = check.tolerance.around(expected)
    for unit in units_of(expected.unit.dimension):
        size = expected.to(unit).value
        for _ in range(25):
            value = abs(expected.value + margin * dice.choice([0, dice.uniform(-2, 2)]))
            value *= size / expected.value * dice.choice([1, 1, 1, 1, 1, 10, 0.1, 1.024])
            value = float(f"{value:.{dice.randint(1, 6)}g}")
            digits = f"{value:{dice.choice(['', ','])}.9f}".rstrip("0").removesuffix(".")
            symbol = "" if unit == COUNT else dice.choice(["", " "]) + unit.symbol
            yield f"It is {digits}{symbol}.", unit == expected.unit or 0.1 <= size < 1e7
            longer = dice.choice([f"1{digits}", f"1,{digits}", f"{digits}0", f"{digits},000"])
            yield f"It is {longer}{symbol}.", False


def passes(check, text):
    return any(map(check.accepts, find_literals(text)))


@pytest.mark.parametrize("seed", range(6))
def test_the_pattern_agrees_with_the_number_grader(seed):
    dice, verdicts = random.Random(seed), []
    for _ in range(25):
        check = random_check(dice)
        [expected] = check.expected
        inner = number(
            expected.value, expected.unit.symbol, check.tolerance.around(expected) * 0.99
        )
        pattern = bounded_pattern(check)
        assert len(pattern) < 4000
        for text, is_usual in sayings(dice, check):
            verdicts.append(bool(re.search(pattern, text)))
            if verdicts[-1]:
                assert passes(check, text), (check, text)
            elif is_usual:
                assert not passes(inner, text), (check, text)
    assert 0.1 < sum(verdicts) / len(verdicts) < 0.9


@pytest.mark.parametrize("value", [1e-30, 0.1 + 0.2, 2**63, 1e29])
def test_an_extreme_value_has_a_pattern_that_does_not_backtrack(value):
    pattern = bounded_pattern(number(value, "ms", "2%"))
    assert re.search(pattern, f"{value:.33f} ms")
    assert runs_away_on(pattern, "") is None
