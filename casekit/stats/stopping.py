"""When a comparison that is looked at after each round is settled.

It is Pocock's group sequential design: every look uses the same, wider interval, so that all of
them hold together. So the intervals are valid at whichever round the run stops.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Literal

from casekit.stats.differences import Difference, Pair, on_these_cases
from casekit.stats.estimates import TAIL
from casekit.stats.ratios import Ratio, effort_ratio

SCORE_MARGIN = 0.05
COST_MARGIN = 0.1

Settled = Literal["better", "worse", "lower cost", "higher cost", "equal"]
"""The last three are at a score that is equal within its margin."""

_NORMAL = NormalDist()


@dataclass(frozen=True)
class StopRule:
    """The rule of `--until-decided`. run_config.json stores it."""

    rounds: int
    """The cap. A round is one run of each case in each condition."""
    score_margin: float = SCORE_MARGIN
    cost_margin: float = COST_MARGIN
    """A share: 0.1 is 10%."""

    @property
    def tail(self) -> float:
        """Of each interval, on each side. The score and the cost share the 5% of false alarms."""
        return pocock_tail(self.rounds, TAIL)

    def decide(self, scores: Sequence[Pair], costs: Sequence[Pair]) -> Settled | None:
        """How the trials so far settle it, or None. With no `costs`, the score alone decides."""
        if not scores:
            return None
        ratio = effort_ratio(costs, self.tail) if costs else Ratio(1, 1, 1)
        return self.settled(on_these_cases(scores, self.tail), ratio)

    def settled(self, score: Difference, cost: Ratio | None) -> Settled | None:
        """The same, from intervals that were made with `tail`."""
        if score.direction != "no detectable difference":
            return score.direction
        if cost is None or max(-score.low, score.high) > self.score_margin:
            return None
        if cost.direction:
            return "lower cost" if cost.direction == "lower" else "higher cost"
        return "equal" if cost.is_within(self.cost_margin) else None

    def likely_rounds(self, cases: int) -> int:
        """The rounds that it takes if nearly every trial passes and the costs clearly differ.

        That is the usual outcome. A large change in score stops sooner, and noisy scores later.
        """
        for rounds in range(1, self.rounds):
            passed = [Pair([1] * rounds, [1] * rounds, case) for case in range(cases)]
            if self.decide(passed, ()):
                return rounds
        return self.rounds


@cache
def pocock_tail(looks: int, error: float) -> float:
    """The tail at each of `looks` even looks that gives a two-sided `error` over all of them."""
    low, high = 1.0, 10.0
    while high - low > 1e-6:
        bound = (low + high) / 2
        low, high = (bound, high) if _ever_crosses(bound, looks) > error else (low, bound)
    return _NORMAL.cdf(-high)


def _ever_crosses(bound: float, looks: int) -> float:
    """The chance that a z statistic passes `bound` at some look, by Siegmund's approximation."""

    def overshoot(step: float) -> float:
        half = step / 2
        return (_NORMAL.cdf(half) - 0.5) / (half * (half * _NORMAL.cdf(half) + _NORMAL.pdf(half)))

    between = (look + 0.5 for look in range(1, looks))
    later = math.fsum(overshoot(bound / math.sqrt(time)) / time for time in between)
    return 2 * _NORMAL.cdf(-bound) + bound * _NORMAL.pdf(bound) * later
