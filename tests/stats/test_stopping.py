from statistics import NormalDist

import pytest

from casekit.stats.differences import Pair
from casekit.stats.stopping import StopRule, pocock_tail
from tests.support import simulation
from tests.support.simulation import EQUAL


def alike(before, after, cases=20, runs=5):
    return [Pair([before] * runs, [after] * runs, case) for case in range(cases)]


@pytest.mark.parametrize("looks, bound", [(1, 1.96), (2, 2.178), (5, 2.413), (10, 2.555)])
def test_the_bounds_are_near_pococks_constants(looks, bound):
    assert -NormalDist().inv_cdf(pocock_tail(looks, 0.05)) == pytest.approx(bound, abs=0.015)


@pytest.mark.parametrize(
    "scores, costs, settled",
    [
        (alike(0, 1), alike(1, 9), "better"),
        (alike(1, 0), alike(9, 1), "worse"),
        (alike(1, 1), alike(2, 1), "lower cost"),
        (alike(1, 1), alike(1, 2), "higher cost"),
        (alike(1, 1), alike(1, 1), "equal"),
        (alike(1, 1), [], "equal"),
        (alike(1, 1, runs=2), alike(9, 1, runs=2), None),
        (alike(1, 1), [Pair([1, 9], [9, 1], None)] * 20, None),
        ([], [], None),
    ],
)
def test_cost_settles_a_comparison_only_once_the_score_is_equal(scores, costs, settled):
    assert StopRule(10).decide(scores, costs) == settled


def test_wider_margins_and_more_cases_need_fewer_rounds():
    rules = StopRule(10), StopRule(10, score_margin=0.1)
    assert [rule.likely_rounds(cases) for rule in rules for cases in (5, 20)] == [10, 4, 8, 2]


@pytest.mark.parametrize("name", [name for name in EQUAL if "Pareto" not in name])
def test_looking_after_each_round_raises_few_false_alarms(name):
    assert simulation.until_decided(EQUAL[name], 300, seed=1)[0] <= 0.05


@pytest.mark.parametrize(
    "truth", [simulation.twice_detectable_score(10), simulation.twice_detectable_cost(20)]
)
def test_twice_the_detectable_effect_takes_at_most_half_of_the_trials(truth):
    missed, used = simulation.until_decided(truth, 300, seed=1)
    assert missed <= 0.05
    assert used <= 0.5
