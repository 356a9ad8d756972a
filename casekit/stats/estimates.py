"""Rates and mean scores with their intervals, and chances over repeated runs."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

TAIL = 0.025
"""Of a 95% interval, on each side."""

Z = NormalDist().inv_cdf(1 - TAIL)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def t_quantile(chance: float, degrees: float) -> float:
    if degrees == math.inf:
        return NormalDist().inv_cdf(chance)
    from scipy.special import stdtrit

    return float(stdtrit(degrees, chance))


def sample_variance(values: Sequence[float]) -> float:
    """`statistics.variance` works in exact fractions, which is slow on this hot path."""
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)


def wilson(successes: float, trials: int, tail: float = TAIL) -> tuple[float, float]:
    """The 95% score interval of one rate, from independent trials."""
    if not trials:
        return 0.0, 1.0
    z = t_quantile(1 - tail, math.inf)
    centre = successes + z**2 / 2
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    scale = trials + z**2
    return max(0.0, (centre - half) / scale), min(1.0, (centre + half) / scale)


def described_rate(count: int, trials: int) -> str:
    low, high = wilson(count, trials)
    return f"{count} of {trials} trials (95% interval {low:.0%} to {high:.0%})"


def clusters_of(inputs: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """By case, a name for its cluster. Cases that share an input, even through a third, are one."""
    parents = {case: case for case in inputs}

    def root(case: str) -> str:
        while parents[case] != case:
            parents[case] = parents[parents[case]]
            case = parents[case]
        return case

    first_with: dict[str, str] = {}
    for case, own in inputs.items():
        for content in own:
            parents[root(case)] = root(first_with.setdefault(content, case))
    return {case: root(case) for case in inputs}


def jackknife_variance(values: Sequence[float], clusters: Sequence[Hashable]) -> float:
    """Of the mean of `values`, leaving out one cluster at a time. It needs two clusters."""
    members: dict[Hashable, list[float]] = {}
    for value, cluster in zip(values, clusters, strict=True):
        members.setdefault(cluster, []).append(value)
    total, count = math.fsum(values), len(values)
    without = [(total - math.fsum(own)) / (count - len(own)) for own in members.values()]
    spread = math.fsum((mean - total / count) ** 2 for mean in without)
    return spread * (len(members) - 1) / len(members)


def effective_runs(cases: Sequence[Sequence[float]]) -> float:
    """What the runs are worth in a mean that weighs cases alike: fewer, where they are uneven."""
    return len(cases) ** 2 / math.fsum(1 / len(scores) for scores in cases)


def mean_score(
    cases: Sequence[Sequence[float]], clusters: Sequence[Hashable], tail: float = TAIL
) -> Estimate:
    """The mean of the cases' means, with the Korn-Graubard interval, or Wilson's for one case.

    Where all cases share one trace, each counts as a cluster, so it holds for that trace only.
    """
    means = [fmean(scores) for scores in cases]
    mean = fmean(means)
    if len(cases) == 1:
        low, high = wilson(math.fsum(cases[0]), len(cases[0]), tail)
        return Estimate(mean, min(low, mean), max(high, mean))
    if len(set(clusters)) == 1:
        clusters = range(len(cases))
    size = effective_runs(cases)
    if variance := jackknife_variance(means, clusters):
        size = min(size, mean * (1 - mean) / variance)
    runs = sum(map(len, cases))
    size *= (t_quantile(tail, runs - 1) / t_quantile(tail, len(set(clusters)) - 1)) ** 2
    return Estimate(mean, _lower_bound(mean, size, tail), 1 - _lower_bound(1 - mean, size, tail))


def _lower_bound(rate: float, size: float, tail: float) -> float:
    """Clopper and Pearson's, for a sample whose size need not be whole."""
    from scipy.special import betaincinv

    return float(betaincinv(rate * size, (1 - rate) * size + 1, tail)) if rate * size > 0 else 0.0


def pass_at_k(passes: int, runs: int, k: int) -> float:
    """The chance that at least one of k runs passes."""
    return 1 - pass_all_k(runs - passes, runs, k)


def pass_all_k(passes: int, runs: int, k: int) -> float:
    """pass^k, the chance that all of k runs pass. It is unbiased, which (passes/runs)^k is not."""
    return math.comb(passes, k) / math.comb(runs, k)
