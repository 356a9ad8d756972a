import math
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.stats.differences import Pair
from casekit.stats.ratios import clearly_less, effort_ratio
from tests.support.simulation import NOISES, efforts, ratio_figures


@pytest.mark.parametrize("noise", NOISES)
def test_on_10_cases_of_3_runs_the_interval_holds_and_half_as_much_again_is_found(noise):
    held, found = ratio_figures(NOISES[noise], 1000, seed=1)
    assert held >= 0.93
    assert found >= 0.8


@pytest.mark.parametrize("cases, runs", [(10, (1,)), (10, (1, 2, 6)), (1, (3,)), (3, (2,))])
def test_the_interval_holds_with_few_or_uneven_runs(cases, runs):
    assert ratio_figures(NOISES["log-normal"], 1000, seed=1, cases=cases, runs=runs)[0] >= 0.93


def test_cases_weigh_alike_however_large_they_are():
    pairs = [Pair([1, 1], [4, 4], None), Pair([1000, 1000], [1000, 1000], None)]
    assert effort_ratio(pairs).value == pytest.approx(2)


def test_runs_that_all_agree_still_leave_an_interval():
    assert effort_ratio([Pair([4] * 3, [5] * 3, None)]).direction is None
    assert effort_ratio([Pair([4] * 3, [5] * 3, None)] * 10).direction == "higher"


def test_one_run_of_one_case_gives_no_ratio():
    assert effort_ratio([Pair([1], [9], None)]) is None
    assert effort_ratio([]) is None


@pytest.mark.parametrize("ratio, least, most", [(1, 0, 0.06), (2 / 9, 0.8, 1)])
def test_three_guided_trials_show_a_large_saving_and_rarely_invent_one(ratio, least, most):
    pairs = efforts(random.Random(1), NOISES["log-normal"], ratio, cases=1000)
    assert least <= fmean(clearly_less(pair.reference, pair.other) for pair in pairs) <= most


def test_a_small_saving_or_a_single_trial_is_not_clearly_less():
    assert not clearly_less([10] * 50, [9] * 50)
    assert not clearly_less([10] * 5, [1])


cell = st.lists(st.floats(1e-4, 1e7), min_size=2, max_size=4)


@given(st.lists(st.builds(Pair, cell, cell, st.none()), min_size=2, max_size=6))
def test_swapping_conditions_inverts_the_ratio(pairs):
    ratio = effort_ratio(pairs)
    swapped = effort_ratio([Pair(pair.other, pair.reference, None) for pair in pairs])
    assert 0 <= ratio.low < ratio.value < ratio.high < math.inf
    assert swapped.value == pytest.approx(1 / ratio.value)
