"""The difference between two conditions, paired by case, for two questions."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import NormalDist, fmean
from typing import Literal

from casekit.evidence.estimates import (
    TAIL,
    Estimate,
    effective_runs,
    jackknife_variance,
    t_quantile,
)

Direction = Literal["better", "worse", "no detectable difference"]

POWER = 0.8
"""An effect counts as one that a run could have seen if it would be seen this often."""

SMALL = 0.05
"""Nobody is advised to pay for seeing a smaller effect."""

_Z = NormalDist().inv_cdf(1 - TAIL)
_Z_POWER = NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Pair:
    """One case's scores in the two conditions, at least one in each."""

    reference: Sequence[float]
    other: Sequence[float]
    cluster: Hashable

    @property
    def change(self) -> float:
        return fmean(self.other) - fmean(self.reference)


@dataclass(frozen=True)
class Difference(Estimate):
    verdict: Direction
    detectable: float
    """The smallest effect that the run could have seen. Above 1, it could have seen none."""
    sought: float
    """The effect that `more` is planned for: the one observed, or a small one."""
    more: int
    """Further runs of each case, or further cases, that would settle it. 0 if it is settled."""


def on_these_cases(pairs: Sequence[Pair]) -> Difference:
    """The cases are fixed, and only run-to-run noise counts. `more` is in runs of each case."""
    change = fmean(pair.change for pair in pairs)
    variance, degrees = _run_noise(pairs)
    error = math.sqrt(variance)
    quantile = t_quantile(1 - TAIL, degrees) if degrees < math.inf else _Z
    sought = max(abs(change), SMALL)
    runs = effective_runs([s for p in pairs for s in (p.reference, p.other)]) / (2 * len(pairs))
    detectable = (quantile + _Z_POWER) * error
    more = math.ceil(runs * ((detectable / sought) ** 2 - 1))
    return _difference(change, quantile * error, detectable, sought, more)


def on_cases_like_these(pairs: Sequence[Pair]) -> Difference | None:
    """The clusters are a sample, so it needs two. `more` is in cases, on as many more traces."""
    clusters = [pair.cluster for pair in pairs]
    size = len(set(clusters))
    if size < 2:
        return None
    changes = [pair.change for pair in pairs]
    change = fmean(changes)
    floor = _binomial([p.reference for p in pairs]) + _binomial([p.other for p in pairs])
    variance = max(jackknife_variance(changes, clusters), floor)
    # A claim about all such cases is never surer than the one about these.
    half = max(t_quantile(1 - TAIL, size - 1) * math.sqrt(variance), _half_on_these(pairs))
    error = half / t_quantile(1 - TAIL, size - 1)

    def detectable(groups: int) -> float:
        reach = t_quantile(1 - TAIL, groups - 1) + t_quantile(POWER, groups - 1)
        return reach * error * math.sqrt(size / groups)

    sought = max(abs(change), SMALL)
    at_least = max(size, math.floor(size * ((_Z + _Z_POWER) * error / sought) ** 2))
    needed = next(groups for groups in count(at_least) if detectable(groups) <= sought)
    more = math.ceil((needed - size) * len(pairs) / size)
    return _difference(change, half, detectable(size), sought, more)


def _half_on_these(pairs: Sequence[Pair]) -> float:
    these = on_these_cases(pairs)
    return max(these.high - these.value, these.value - these.low)


def _difference(
    change: float, half: float, detectable: float, sought: float, more: int
) -> Difference:
    low, high = max(-1.0, change - half), min(1.0, change + half)
    if low > 0 or high < 0:
        return Difference(
            change, low, high, "better" if low > 0 else "worse", detectable, sought, 0
        )
    return Difference(
        change, low, high, "no detectable difference", detectable, sought, max(0, more)
    )


def _run_noise(pairs: Sequence[Pair]) -> tuple[float, float]:
    """The variance of the mean change, and its degrees of freedom by Satterthwaite's rule.

    Runs that all agree do not prove that the next one would. So each condition adds the variance
    of one run going wholly the other way, in its case with the fewest runs, where it weighs most.
    """
    measured: list[tuple[float, int]] = []
    unmeasured = 1 / min(len(p.reference) for p in pairs) ** 2
    unmeasured += 1 / min(len(p.other) for p in pairs) ** 2
    for pair in pairs:
        if min(len(pair.reference), len(pair.other)) > 1:
            measured += [_mean_variance(pair.reference), _mean_variance(pair.other)]
        else:
            # One run shows no spread, so the whole change counts as noise, as in McNemar's test.
            unmeasured += pair.change**2
    total = unmeasured + math.fsum(variance for variance, _ in measured)
    doubt = math.fsum(variance**2 / degrees for variance, degrees in measured)
    return total / len(pairs) ** 2, total**2 / doubt if doubt > 1e-12 * total**2 else math.inf


def _mean_variance(scores: Sequence[float]) -> tuple[float, int]:
    mean, degrees = fmean(scores), len(scores) - 1
    return math.fsum((score - mean) ** 2 for score in scores) / degrees / len(scores), degrees


def _binomial(cases: Sequence[Sequence[float]]) -> float:
    """Agresti and Coull's variance of a condition's mean."""
    runs = effective_runs(cases)
    rate = (fmean(map(fmean, cases)) * runs + _Z**2 / 2) / (runs + _Z**2)
    return rate * (1 - rate) / (runs + _Z**2)
