"""The difference between two conditions, paired by case, for two questions."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import NormalDist, fmean
from typing import Literal

from casekit.stats.estimates import (
    TAIL,
    Estimate,
    Z,
    effective_runs,
    jackknife_variance,
    sample_variance,
    t_quantile,
)

Direction = Literal["better", "worse", "no detectable difference"]

POWER = 0.8
"""An effect counts as one that a run could have seen if it would be seen this often."""

SMALL = 0.05
"""Nobody is advised to pay for seeing a smaller effect."""

_Z_POWER = NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Pair:
    """One case's scores, or efforts, in the two conditions, at least one in each."""

    reference: Sequence[float]
    other: Sequence[float]
    cluster: Hashable

    @property
    def change(self) -> float:
        return fmean(self.other) - fmean(self.reference)

    @property
    def is_repeated(self) -> bool:
        return min(len(self.reference), len(self.other)) > 1


@dataclass(frozen=True)
class Difference(Estimate):
    direction: Direction
    detectable: float
    """The smallest effect that the run could have seen. Above 1, it could have seen none."""
    sought: float
    """The effect that `more` is planned for: the one observed, or a small one."""
    more: int
    """Further runs of each case, or further cases, that would settle it. 0 if it is settled."""


def on_these_cases(pairs: Sequence[Pair], tail: float = TAIL) -> Difference:
    """The cases are fixed, and only run-to-run noise counts. `more` is in runs of each case."""
    error, quantile = _run_noise(pairs, tail)
    return _difference(
        fmean(pair.change for pair in pairs),
        quantile * error,
        (quantile + _Z_POWER) * error,
        lambda sought: _more_runs(pairs, sought, tail),
    )


def on_cases_like_these(pairs: Sequence[Pair], tail: float = TAIL) -> Difference | None:
    """The clusters are a sample, so it needs two. `more` is in cases, in clusters of this size."""
    clusters = [pair.cluster for pair in pairs]
    size = len(set(clusters))
    if size < 2:
        return None
    changes = [pair.change for pair in pairs]
    quantile = t_quantile(1 - tail, size - 1)
    floor = _binomial([p.reference for p in pairs]) + _binomial([p.other for p in pairs])
    error = math.sqrt(max(jackknife_variance(changes, clusters), floor))
    # A claim about all such cases is never surer than the one about these.
    error = max(error, math.prod(_run_noise(pairs, tail)) / quantile)

    def detectable(groups: int) -> float:
        reach = t_quantile(1 - tail, groups - 1) + t_quantile(POWER, groups - 1)
        return reach * error * math.sqrt(size / groups)

    def more_cases(sought: float) -> int:
        at_least = max(size, math.floor(size * ((Z + _Z_POWER) * error / sought) ** 2))
        needed = next(groups for groups in count(at_least) if detectable(groups) <= sought)
        return math.ceil((needed - size) * len(pairs) / size)

    return _difference(fmean(changes), quantile * error, detectable(size), more_cases)


def _difference(
    change: float, half: float, detectable: float, more: Callable[[float], int]
) -> Difference:
    low, high = max(-1.0, change - half), min(1.0, change + half)
    sought = max(abs(change), SMALL)
    if low > 0 or high < 0:
        direction: Direction = "better" if low > 0 else "worse"
        return Difference(change, low, high, direction, detectable, sought, 0)
    needed = max(1, more(sought)) if detectable > sought else 0
    return Difference(change, low, high, "no detectable difference", detectable, sought, needed)


def _run_noise(pairs: Sequence[Pair], tail: float) -> tuple[float, float]:
    """The standard error of the mean change, and its t quantile by Satterthwaite's rule.

    Runs that all agree do not prove that the next one would. So each condition adds the variance
    of one run going wholly the other way, in its case with the fewest runs, where it weighs most.
    """
    measured: list[tuple[float, int]] = []
    unmeasured = 1 / min(len(p.reference) for p in pairs) ** 2
    unmeasured += 1 / min(len(p.other) for p in pairs) ** 2
    for pair in pairs:
        if pair.is_repeated:
            measured += [
                (sample_variance(s) / len(s), len(s) - 1) for s in (pair.reference, pair.other)
            ]
        else:
            # One run shows no spread, so the whole change counts as noise, as in McNemar's test.
            unmeasured += pair.change**2
    total = unmeasured + math.fsum(variance for variance, _ in measured)
    doubt = math.fsum(variance**2 / degrees for variance, degrees in measured) / total**2
    quantile = t_quantile(1 - tail, 1 / doubt if doubt > 1e-9 else math.inf)
    return math.sqrt(total) / len(pairs), quantile


def _more_runs(pairs: Sequence[Pair], sought: float, tail: float) -> int:
    """If further runs vary as these did. It solves spread / runs + 2 / runs^2 = allowed."""
    spread = math.fsum(
        sample_variance(p.reference) + sample_variance(p.other)
        if p.is_repeated
        else min(p.change**2, 0.5)
        for p in pairs
    )
    allowed = (sought * len(pairs) / (t_quantile(1 - tail, math.inf) + _Z_POWER)) ** 2
    runs = (spread + math.sqrt(spread**2 + 8 * allowed)) / (2 * allowed)
    cells = [scores for pair in pairs for scores in (pair.reference, pair.other)]
    return math.ceil(runs - effective_runs(cells) / len(cells))


def _binomial(cases: Sequence[Sequence[float]]) -> float:
    """Agresti and Coull's variance of a condition's mean."""
    runs = effective_runs(cases)
    rate = (fmean(map(fmean, cases)) * runs + Z**2 / 2) / (runs + Z**2)
    return rate * (1 - rate) / (runs + Z**2)
