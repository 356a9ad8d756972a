"""A quantity is read alike by the rules and in a reader's quote."""

import pytest

from casekit.grading.check import Work
from casekit.grading.claims import Claim, Item, Status
from casekit.grading.types import parse_check


def verdicts(expected, text, value, ask="How much?"):
    fact = parse_check({"type": "number", "ask": ask, "expected": expected, "unit": "ms"})
    claim = Claim(Status.VALUE, (Item(value, text),))
    return fact.grade(Work.of_answer(text), None).passed, fact.compare(claim, text).passed


@pytest.mark.parametrize(
    ("text", "value", "ms", "misread"),
    [
        ("1,431 ms (est.)", "1,431 ms", 1431, 1.431),
        ("1,431 ms. CPUs 0,1 sat idle", "1,431 ms", 1431, 1.431),
        ("1,431 ms on cores 4,5 mostly", "1,431 ms", 1431, 1.431),
        ("It took 1,431 ms in `el` and `les`", "1,431 ms", 1431, 1.431),
        ("The wait on Потік was 1,431 ms", "1,431 ms", 1431, 1.431),
        ("1,431 ms, and 2.5 ms, 3.5 ms (typo: 4,5 ms)", "1,431 ms", 1431, 1.431),
        ("Der Start dauerte 1,431 ms", "1,431 ms", 1.431, 1431),
        ("Start: 1,431 ms. GC: 0,5 ms", "1,431 ms", 1.431, 1431),
        ("Запуск занял 1,431 мс", "1,431 мс", 1.431, 1431),
        ("$8{,}400$ ms", "8{,}400 ms", 8400, 400),
        (r"8\,400\,\mathrm{ms}", r"8\,400 ms", 8400, 400),
        (r"\(8\;400 \text{ ms}\)", "8400 ms", 8400, 400),
        ("8&nbsp;400&nbsp;ms", "8400 ms", 8400, 400),
        ("$156{,}5$ ms", "156,5 ms", 156.5, 5),
        (r"$400\,\mu\mathrm{s}$", "400 µs", 0.4, 400),
        ("1/2 second", "1/2 second", 500, 2000),
        ("2 3/4 s", "2 3/4 s", 2750, 4000),
        ("1/60 s", "1/60 s", 16.67, 60000),
        ("2½ s", "2½ s", 2500, 2000),
        (r"$\frac{1}{4}$ s", "1/4 s", 250, 4000),
        ("It took half a second", "half a second", 500, 1000),
        ("It took two and a half seconds", "2.5 s", 2500, 2000),
        ("It took three quarters of a second", "0.75 s", 750, 3000),
        ("耗时半秒", "半秒", 500, 1000),
        ("min/max: 1/2 ms", "2 ms", 2, 0.5),
        ("\x1b[1m120\x1b[0m ms", "120 ms", 120, 1),
        ("1\u200b20\u2060 ms", "120 ms", 120, 20),
        ("It fell by 12 ms", "-12 ms", -12, 24),
        ("It is 12 ms faster", "12 ms", -12, 24),
        ("$-12$ ms", "-12 ms", -12, 12),
        ("\u201112 ms", "-12 ms", -12, 12),
        ("It took just under 120 ms", "120 ms", 120, 60),
        ("It took at least 120 ms", "120 ms", 120, 60),
        ("It took more than 120 ms", "120 ms", 120.4, 119.6),
        ("It adds up to 12 ms less", "12 ms", -12, 24),
    ],
)
def test_a_quantity_is_read_as_a_person_reads_it(text, value, ms, misread):
    assert verdicts(ms, text, value) == (True, True)
    assert verdicts(misread, text, value) == (False, False)


@pytest.mark.parametrize(
    "text",
    [
        "+12 ms",
        "Δ = **+12 ms**",
        "It rose by 12 ms",
        "It grew by about 12 ms",
        "It went up 12 ms",
        "An increase of 12 ms",
        "It is 12 ms slower",
        "A 12 ms increase",
        "增加了 12 ms",
    ],
)
def test_a_rise_is_no_fall(text):
    assert verdicts(-12, text, "12 ms") == (False, False)
    assert verdicts(12, text, "12 ms") == (True, True)


@pytest.mark.parametrize(
    ("ask", "rise", "fall"),
    [
        ("How much did it grow?", True, False),
        ("By how much did it shrink?", False, True),
        ("How much longer or shorter is it?", True, True),
    ],
)
def test_the_ask_says_which_way_a_positive_value_goes(ask, rise, fall):
    assert verdicts(12, "It rose by 12 ms", "12 ms", ask) == (rise, rise)
    assert verdicts(12, "It fell by 12 ms", "12 ms", ask) == (fall, fall)
    assert verdicts(12, "Δ: -12 ms", "-12 ms", ask) == (fall, fall)


@pytest.mark.parametrize(
    "words",
    [
        "isn’t",
        "isn't",
        "is **not**",
        "didn’t take",
        "never reached",
        "is not even about",
        "is well under",
        "is far above",
        "is well over",
        "is considerably less than",
        "is nowhere near",
        "is under",
        "is more than",
        "is <",
        "远低于",
    ],
)
def test_a_value_that_is_denied_or_only_a_bound_fails(words):
    assert verdicts(120, f"It {words} 120 ms.", "120 ms") == (False, False)


@pytest.mark.parametrize("piece", ["k ", "万", "million ", "1/2 ", "and a half ", "not ", "ms "])
def test_a_word_repeated_without_end_gets_a_verdict(piece):
    assert verdicts(120, f"It took 120 ms. 5 {piece * 1200}", "120 ms") == (True, True)


def test_a_change_to_the_app_asks_for_no_direction():
    ask = "How long is the wait after the change?"
    assert verdicts(12, "It waits 12 ms less often", "12 ms", ask) == (True, True)
