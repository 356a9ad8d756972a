from itertools import combinations
from statistics import fmean, variance

import pytest

from casekit.stats.estimates import (
    clusters_of,
    jackknife_variance,
    mean_score,
    pass_all_k,
    pass_at_k,
    wilson,
)


def test_a_single_case_gets_wilsons_interval():
    found = mean_score([[1, 1, 0]], ["trace"])
    assert (found.low, found.high) == wilson(2, 3)


def test_cases_weigh_alike_however_often_they_ran():
    assert mean_score([[1] * 9, [0]], "ab").value == 0.5


def test_a_perfect_score_has_an_interval_that_widens_with_fewer_traces():
    apart, shared = (mean_score([[1] * 3] * 10, c) for c in ("abcdefghij", "aaaabbbccc"))
    assert apart.high == shared.high == 1
    assert 0 < shared.low < apart.low < 0.9


def test_one_run_of_each_case_gives_the_published_exact_interval():
    found = mean_score([[0]] * 10, range(10))
    assert (found.low, found.high) == pytest.approx((0, 0.3085), abs=1e-4)


def test_the_jackknife_over_single_cases_is_the_usual_variance_of_a_mean():
    values = [0.1, 0.5, 0.2, 1.0]
    assert jackknife_variance(values, "abcd") == pytest.approx(variance(values) / 4)


def test_cases_that_share_a_trace_through_a_third_are_one_cluster():
    found = clusters_of({"a": ["x"], "b": ["y"], "diff": ["x", "y"], "c": ["z"], "d": [], "e": []})
    assert found["a"] == found["b"] == found["diff"]
    assert len(set(found.values())) == 4


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_at_k_and_pass_all_k_are_the_shares_of_all_choices_of_k_runs(k):
    choices = list(combinations([1, 1, 0, 1, 0], k))
    assert pass_at_k(3, 5, k) == pytest.approx(fmean(map(any, choices)))
    assert pass_all_k(3, 5, k) == pytest.approx(fmean(map(all, choices)))
