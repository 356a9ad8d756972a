import itertools
import math

import pytest
from scipy import stats

from casekit.errors import CasekitError
from casekit.stats.estimates import wilson
from casekit.stats.sequential import Decision, Hypotheses, design, fixed_design

DEFAULT = Hypotheses()


def exact(test, rate):
    """Chances of each verdict and the mean trials, by walking every path that `decide` can take."""
    chances = dict.fromkeys(["fails", "passes", "undecided", "trials"], 0.0)
    paths = {0: ((), 1.0)}
    while paths:
        longer = {}
        for (path, chance), failed in itertools.product(paths.values(), (True, False)):
            path, chance = (*path, failed), chance * (rate if failed else 1 - rate)
            decision = test.decide(path)
            if decision.result != "undecided" or len(path) == test.cap:
                chances[decision.result] += chance
                chances["trials"] += chance * len(path)
            else:
                longer[sum(path)] = path, chance + longer.get(sum(path), ((), 0))[1]
        paths = longer
    return chances


@pytest.mark.parametrize(
    "wanted", [DEFAULT, Hypotheses(cap=60), Hypotheses(0.05, 0.3, 0.01, 0.1), Hypotheses(0.2, 0.9)]
)
def test_the_wrong_result_is_no_more_frequent_than_asked(wanted):
    test = design(wanted)
    easy, hard = exact(test, wanted.easy_rate), exact(test, wanted.hard_rate)
    assert easy["fails"] <= wanted.false_informative
    assert hard["passes"] <= wanted.false_easy
    assert max(easy["undecided"], hard["undecided"]) < 0.01


def test_it_needs_two_and_a_half_times_fewer_trials_than_the_fixed_design():
    # Gauss-Chebyshev nodes integrate a polynomial in the rate exactly against Beta(0.5, 0.5).
    nodes = [math.sin(math.pi * (i + 0.5) / 60) ** 2 for i in range(30)]
    mean = sum(exact(design(DEFAULT), rate)["trials"] for rate in nodes) / len(nodes)
    assert fixed_design(DEFAULT) == 13
    assert 13 / mean >= 2.5
    assert mean == pytest.approx(4.95, abs=0.01)


def test_two_failures_or_five_passes_end_it():
    test = design(DEFAULT)
    assert test.cap == 26
    assert test.decide([True] * 9) == Decision("fails", 2, 2)
    assert test.decide([False] * 9) == Decision("passes", 5, 0)
    assert test.decide([False] * 4) == Decision("undecided", 4, 0)


def test_trials_that_are_certainly_needed_are_those_that_no_outcome_can_spare():
    test = design(Hypotheses(cap=8))
    for known in itertools.product([True, False, None], repeat=5):
        choices = [
            (True, False) if failed is None else (failed,) for failed in (*known, *[None] * 3)
        ]
        fewest = min(test.decide(path).trials for path in itertools.product(*choices))
        assert test.certainly_needed(known) == fewest


@pytest.mark.parametrize("wanted", [Hypotheses(0.5, 0.1), Hypotheses(0.49, 0.5)])
def test_rates_that_cannot_be_told_apart_are_refused(wanted):
    with pytest.raises(CasekitError, match="rate"):
        design(wanted)


@pytest.mark.parametrize(("count", "trials"), [(0, 5), (2, 2), (7, 26)])
def test_wilson_agrees_with_scipy(count, trials):
    expected = stats.binomtest(count, trials).proportion_ci(method="wilson")
    assert wilson(count, trials) == pytest.approx(tuple(expected))
