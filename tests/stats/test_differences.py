from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.stats.differences import SMALL, Pair, on_cases_like_these, on_these_cases
from tests.support import simulation
from tests.support.simulation import DESIGNS, Design

UNSURE = "no detectable difference"


def same(before, after, cases):
    return [Pair(before, after, case) for case in range(cases)]


@pytest.mark.parametrize("name", [name for name in DESIGNS if not name.startswith("50")])
def test_intervals_hold_the_truth_and_equal_conditions_are_rarely_called_different(name):
    assert min(simulation.coverage(DESIGNS[name], 600)) >= 0.93
    assert simulation.false_alarms(DESIGNS[name], 600) <= 0.06


@pytest.mark.parametrize("before, after", [(0.5, 0.5), (0, 0.1), (1, 0.88), (0, 0.85), (0.5, 1)])
@pytest.mark.parametrize("design", [Design(), Design(runs=(1,)), Design(runs=(1, 2, 9), graders=2)])
def test_the_interval_on_these_cases_holds_where_most_runs_agree(before, after, design):
    found = simulation.at_rates(before, after, design, 500)
    assert sum(one.low <= after - before <= one.high for one in found) >= 0.93 * 500


@pytest.mark.parametrize("graders", [1, 3])
def test_a_rise_from_a_fifth_to_four_fifths_is_seen_on_3_cases_of_10_runs(graders):
    assert simulation.detected(0.2, 0.8, Design((1, 1, 1), (10,), graders), 500) >= 0.9


@pytest.mark.parametrize("runs", [1, 3, 10])
def test_runs_that_all_agree_still_leave_an_interval(runs):
    found = on_these_cases(same([1] * runs, [1] * runs, 10))
    assert found.direction == UNSURE
    assert found.high == -found.low > 2 / (10 * runs)


def test_one_run_of_one_case_decides_nothing_and_one_run_of_many_can():
    assert on_these_cases(same([0], [1], 1)).direction == UNSURE
    assert on_these_cases(same([0], [1], 10)).direction == "better"


def test_a_gain_on_one_trace_is_sure_on_these_cases_but_not_on_cases_like_them():
    pairs = [Pair([0] * 5, [1] * 5, "one")] * 6 + same([0] * 5, [0] * 5, 4)
    assert on_these_cases(pairs).direction == "better"
    assert on_cases_like_these(pairs).direction == UNSURE
    apart = [replace(pair, cluster=place) for place, pair in enumerate(pairs)]
    assert on_cases_like_these(apart).direction == "better"


def test_one_trace_says_nothing_of_cases_like_these():
    assert on_cases_like_these([Pair([0, 0], [1, 1], "trace")] * 5) is None


def test_the_smallest_detectable_effect_is_detected_about_four_times_in_five():
    design = Design(runs=(10,))
    effect = simulation.at_rates(0.4, 0.6, design, 1)[0].detectable
    assert 0.7 <= simulation.detected(0.5 - effect / 2, 0.5 + effect / 2, design, 400) <= 0.9


def test_the_advised_runs_settle_the_observed_effect():
    found = on_these_cases(same([0, 0, 0, 1, 1], [0, 0, 1, 1, 1], 4))
    assert (found.direction, found.sought) == (UNSURE, pytest.approx(0.2))
    advised = Design((1,) * 4, (5 + found.more,))
    assert 0.75 <= simulation.detected(0.4, 0.6, advised, 400) <= 0.95


def test_the_advised_cases_settle_the_observed_effect():
    pairs = [Pair([0] * 4, [gain] * 4, case) for case, gain in enumerate([1, 0, 0, 0])]
    found = on_cases_like_these(pairs)
    assert found.direction == UNSURE
    grown = [replace(pairs[case % 4], cluster=case) for case in range(4 + found.more)]
    assert on_cases_like_these(grown).detectable <= found.sought


def test_a_large_run_that_finds_nothing_asks_for_no_more():
    found = on_these_cases(same([0, 1] * 10, [1, 0] * 10, 100))
    assert (found.detectable < SMALL, found.more) == (True, 0)


cell = st.lists(st.sampled_from([0, 1 / 3, 0.5, 1]), min_size=1, max_size=5)


@given(st.lists(st.builds(Pair, cell, cell, st.integers(0, 3)), min_size=1, max_size=8))
def test_swapping_conditions_mirrors_the_interval_and_generalising_never_narrows_it(pairs):
    these = on_these_cases(pairs)
    swapped = on_these_cases([Pair(p.other, p.reference, p.cluster) for p in pairs])
    assert -1 <= these.low <= these.value <= these.high <= 1
    assert (swapped.low, swapped.high) == pytest.approx((-these.high, -these.low))
    if like := on_cases_like_these(pairs):
        assert like.low <= these.low + 1e-9 and like.high >= these.high - 1e-9
