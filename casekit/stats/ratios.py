"""The ratio of two conditions' effort, paired by case.

Effort is skewed, and differs by orders of magnitude between cases, so all sums are of logarithms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from casekit.stats.differences import Pair
from casekit.stats.estimates import TAIL, Estimate, sample_variance, t_quantile

_UNSEEN_STEP = math.log(1.5)
"""Runs that all agree do not prove that the next one would not differ by this much."""

CLEARLY_LESS = 0.75
"""A smaller saving on one case is not worth a name, however sure it is."""


@dataclass(frozen=True)
class Ratio(Estimate):
    """The other condition's effort over the reference's: 0.5 is half as much."""

    @property
    def direction(self) -> Literal["lower", "higher"] | None:
        return "lower" if self.high < 1 else "higher" if self.low > 1 else None

    def is_within(self, margin: float) -> bool:
        """Whether neither condition takes more than the other by over `margin`, such as 0.1."""
        return 1 / (1 + margin) <= self.low and self.high <= 1 + margin


def effort_ratio(pairs: Sequence[Pair], tail: float = TAIL) -> Ratio | None:
    """The geometric mean of the cases' ratios, with its interval on these cases.

    Every value must be above zero. It is None where too few runs show no spread at all.
    """
    logs = [Pair(_logs(pair.reference), _logs(pair.other), pair.cluster) for pair in pairs]
    arms = [pair.reference for pair in logs], [pair.other for pair in logs]
    changes = [pair.change for pair in logs]
    if logs and all(_degrees(cases) >= max(1, len(cases) - 1) for cases in arms):
        terms = [term for cases in arms for term in _run_noise(cases)]
    elif len(logs) > 1:
        # With about one run of each case, all the spread between cases counts as noise.
        terms = [(sample_variance(changes) * len(logs), len(logs) - 1)]
    else:
        return None
    least = math.fsum((_UNSEEN_STEP / min(map(len, cases))) ** 2 for cases in arms)
    floor = t_quantile(1 - tail, math.inf) * math.sqrt(least)
    half = max(_half_width(terms, tail), floor) / len(logs)
    centre = fmean(changes)
    # Two runs under a strict tail can give a bound that no float holds.
    return Ratio(*(math.exp(min(log, 100)) for log in (centre, centre - half, centre + half)))


def clearly_less(baseline: Sequence[float], guided: Sequence[float]) -> bool:
    """Whether the guided trials of one case took clearly less effort, by a one-sided test at 5%.

    It needs two trials on each side, and values above zero.
    """
    if min(len(baseline), len(guided)) < 2:
        return False
    ratio = effort_ratio([Pair(baseline, guided, None)], tail=0.05)
    return ratio is not None and ratio.direction == "lower" and ratio.value <= CLEARLY_LESS


def _half_width(terms: Sequence[tuple[float, int]], tail: float) -> float:
    """Of the t interval for a sum with these variances and degrees of freedom.

    It uses Welch's 1947 degrees of freedom. Satterthwaite's are too few with three runs a case.
    """
    total = math.fsum(variance for variance, _ in terms)
    if not total:
        return 0.0
    degrees = 1 / math.fsum((variance / total) ** 2 / (n + 2) for variance, n in terms) - 2
    return t_quantile(1 - tail, degrees) * math.sqrt(total)


def _logs(values: Sequence[float]) -> list[float]:
    return list(map(math.log, values))


def _degrees(cases: Sequence[Sequence[float]]) -> int:
    return sum(len(runs) - 1 for runs in cases)


def _run_noise(cases: Sequence[Sequence[float]]) -> list[tuple[float, int]]:
    """Variances of one arm's case means, with their degrees of freedom.

    A case with one run shows no spread, so then the arm's cases share one variance.
    """
    if all(len(runs) > 1 for runs in cases):
        return [(sample_variance(runs) / len(runs), len(runs) - 1) for runs in cases]
    squares = math.fsum(sample_variance(runs) * (len(runs) - 1) for runs in cases if len(runs) > 1)
    degrees = _degrees(cases)
    return [(squares / degrees * math.fsum(1 / len(runs) for runs in cases), degrees)]
