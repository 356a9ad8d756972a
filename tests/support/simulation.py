"""Seeded, made-up suites whose true scores and efforts are known.

`python -m tests.support.simulation` prints the docs' figures.
"""

import math
import random
from dataclasses import dataclass
from statistics import NormalDist, fmean

from casekit.stats.differences import Pair, on_cases_like_these, on_these_cases
from casekit.stats.estimates import mean_score
from casekit.stats.ratios import effort_ratio
from casekit.stats.stopping import StopRule

NORMAL = NormalDist()


@dataclass(frozen=True)
class Design:
    clusters: tuple[int, ...] = (1,) * 10
    """The cases on each trace."""
    runs: tuple[int, ...] = (3,)
    """Each cell's number of runs is drawn from these."""
    graders: int = 1
    ease: float = 0.0
    """On the probit scale: 0 is a mean score of 0.5."""


DESIGNS = {
    "10 cases × 3 runs": Design(),
    "the same, on 4 traces": Design(clusters=(4, 3, 2, 1)),
    "the same, on 2 traces": Design(clusters=(5, 5)),
    "3 graders a case": Design(graders=3),
    "1 to 6 runs a cell": Design(runs=(1, 2, 3, 6)),
    "1 to 6 runs, 3 graders, 4 traces": Design((4, 3, 2, 1), (1, 2, 3, 6), 3),
    "1 run a cell": Design(runs=(1,)),
    "most runs pass (0.92)": Design(ease=2.0),
    "3 cases × 10 runs": Design(clusters=(1, 1, 1), runs=(10,)),
    "50 cases × 5 runs, on 10 traces": Design(clusters=(5,) * 10, runs=(5,)),
}

TRACE_SPREAD, CASE_SPREAD, EFFECT_SPREAD = 0.8, 0.6, 0.5


def scores(rng, rate, design):
    return [
        fmean([rng.random() < rate for _ in range(design.graders)])
        for _ in range(rng.choice(design.runs))
    ]


def draw(rng, design, effect):
    """Pairs, and the true mean change on their cases. An effect varies from trace to trace."""
    pairs, changes = [], []
    for cluster, size in enumerate(design.clusters):
        trace = rng.gauss(design.ease, TRACE_SPREAD)
        gain = rng.gauss(effect, EFFECT_SPREAD) if effect else 0
        for _ in range(size):
            level = rng.gauss(trace, CASE_SPREAD)
            before, after = NORMAL.cdf(level), NORMAL.cdf(level + gain)
            pairs.append(Pair(scores(rng, before, design), scores(rng, after, design), cluster))
            changes.append(after - before)
    return pairs, fmean(changes)


def true_mean(ease, *spreads):
    return NORMAL.cdf(ease / (1 + sum(spread**2 for spread in spreads)) ** 0.5)


def coverage(design, rounds, effect=0.7):
    """How often the intervals hold the truth: of the mean, on these cases, on cases like these."""
    rng = random.Random(1)
    before = true_mean(design.ease, TRACE_SPREAD, CASE_SPREAD)
    after = true_mean(design.ease + effect, TRACE_SPREAD, CASE_SPREAD, EFFECT_SPREAD)
    held = []
    for _ in range(rounds):
        pairs, change = draw(rng, design, effect)
        found = (
            (mean_score([p.reference for p in pairs], [p.cluster for p in pairs]), before),
            (on_these_cases(pairs), change),
            (on_cases_like_these(pairs), after - before),
        )
        held.append([interval.low <= truth <= interval.high for interval, truth in found])
    return tuple(map(fmean, zip(*held, strict=True)))


def false_alarms(design, rounds):
    """How often equal conditions are called different on these cases."""
    rng = random.Random(2)
    verdicts = [on_these_cases(draw(rng, design, 0)[0]).direction for _ in range(rounds)]
    return fmean(verdict != "no detectable difference" for verdict in verdicts)


def at_rates(before, after, design, rounds):
    """The differences on these cases, where every case has the same two true rates."""
    rng = random.Random(3)
    return [
        on_these_cases(
            [
                Pair(scores(rng, before, design), scores(rng, after, design), case)
                for case in range(sum(design.clusters))
            ]
        )
        for _ in range(rounds)
    ]


def detected(before, after, design, rounds):
    return fmean(found.direction == "better" for found in at_rates(before, after, design, rounds))


def coverage_with_rare_traces(design, rounds):
    """Of the mean and on cases like these, where one trace in five is unlike the rest.

    Both conditions pass 95% of runs, but on those traces the reference passes 5%.
    """
    rng = random.Random(4)
    held = []
    for _ in range(rounds):
        rates = [0.05 if rng.random() < 0.2 else 0.95 for _ in design.clusters]
        pairs = [
            Pair(scores(rng, rate, design), scores(rng, 0.95, design), cluster)
            for cluster, rate in enumerate(rates)
            for _ in range(design.clusters[cluster])
        ]
        mean = mean_score([p.reference for p in pairs], [p.cluster for p in pairs])
        change = on_cases_like_these(pairs)
        held.append([mean.low <= 0.77 <= mean.high, change.low <= 0.18 <= change.high])
    return tuple(map(fmean, zip(*held, strict=True)))


RARE_TRACE_DESIGNS = {
    "10 cases × 3 runs": Design(),
    "the same, on 4 traces": Design(clusters=(4, 3, 2, 1)),
    "30 cases × 10 runs, on 3 traces": Design(clusters=(10,) * 3, runs=(10,)),
    "30 cases × 3 runs, on 30 traces": Design(clusters=(1,) * 30),
}


NOISES = {
    "log-normal": lambda rng: rng.gauss(0, 0.5),
    "log-t, 3 degrees": lambda rng: 0.5 * rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2)),
    "Pareto, index 2": lambda rng: math.log(rng.paretovariate(2)),
    "1 run in 20 takes 7x": lambda rng: rng.gauss(0, 0.27) + (rng.random() < 0.05) * math.log(7),
}
"""The logarithm of a run's effort around its case's. Each has a deviation of 0.5."""


def efforts(rng, noise, ratio, cases=10, runs=(3,)):
    """Pairs whose true ratio is `ratio`, on cases that differ widely in size."""

    def cell(size):
        return [size * math.exp(noise(rng)) for _ in range(rng.choice(runs))]

    sizes = [rng.lognormvariate(0, 1) for _ in range(cases)]
    return [Pair(cell(size), cell(size * ratio), None) for size in sizes]


def ratio_figures(noise, rounds, seed, **design):
    """For a true ratio of 1.5: how often the interval holds it, and how often it lies above 1."""
    rng = random.Random(seed)
    found = [effort_ratio(efforts(rng, noise, 1.5, **design)) for _ in range(rounds)]
    return fmean(r.low <= 1.5 <= r.high for r in found), fmean(r.low > 1 for r in found)


@dataclass(frozen=True)
class Truth:
    """The pass rates and the ratio of cost of two conditions, in a run of at most 10 rounds."""

    before: float
    after: float
    ratio: float = 1
    cases: int = 10
    noise: str = "log-normal"


CAP = 10
REACH = NORMAL.inv_cdf(0.975) + NORMAL.inv_cdf(0.8)
"""The smallest effect that a run detects four times in five, in standard errors."""


def twice_detectable_score(cases):
    """Around a pass rate of a half, where runs vary most."""
    effect = 2 * REACH * math.sqrt(2 * 0.25 / (cases * CAP))
    return Truth(0.5 - effect / 2, 0.5 + effect / 2, cases=cases)


def twice_detectable_cost(cases, rate=1):
    return Truth(rate, rate, math.exp(-2 * REACH * 0.5 * math.sqrt(2 / (cases * CAP))), cases)


EQUAL = {
    "equal, half of runs pass": Truth(0.5, 0.5),
    "equal, every run passes": Truth(1, 1),
    "the same, 40 cases": Truth(1, 1, cases=40),
    "equal, 90% pass, 40 cases, Pareto costs": Truth(0.9, 0.9, cases=40, noise="Pareto, index 2"),
}
UNEQUAL = {
    "score differs": twice_detectable_score(10),
    "cost differs, every run passes, 20 cases": twice_detectable_cost(20),
    "the same, 10 cases": twice_detectable_cost(10),
    "cost differs, 90% pass, 20 cases": twice_detectable_cost(20, 0.9),
}


def until_decided(truth, rounds, seed):
    """How often a run ends with an interval that misses the truth, and its share of the cap."""
    rng, rule, design = random.Random(seed), StopRule(CAP), Design(runs=(CAP,))
    missed, used = [], []
    for _ in range(rounds):
        costs = efforts(rng, NOISES[truth.noise], truth.ratio, truth.cases, (CAP,))
        passes = [
            Pair(scores(rng, truth.before, design), scores(rng, truth.after, design), None)
            for _ in costs
        ]
        for runs in range(1, CAP + 1):
            so_far = [
                [Pair(pair.reference[:runs], pair.other[:runs], None) for pair in pairs]
                for pairs in (passes, costs)
            ]
            if rule.decide(*so_far):
                break
        score, cost = on_these_cases(so_far[0], rule.tail), effort_ratio(so_far[1], rule.tail)
        held = score.low <= truth.after - truth.before <= score.high
        missed.append(not (held and cost.low <= truth.ratio <= cost.high))
        used.append(runs / CAP)
    return fmean(missed), fmean(used)


def main(rounds=4000, seed=2027):
    """The tests use other seeds for effort and stopping."""
    for name, design in DESIGNS.items():
        print_row(name, (*coverage(design, rounds), false_alarms(design, rounds)))
    print()
    for name, design in RARE_TRACE_DESIGNS.items():
        print_row(name, coverage_with_rare_traces(design, rounds))
    print()
    for name, noise in NOISES.items():
        print_row(name, ratio_figures(noise, rounds, seed))
    print()
    for name, truth in (EQUAL | UNEQUAL).items():
        print_row(name, until_decided(truth, rounds, seed))


def print_row(name, figures):
    print(f"| {name} | {' | '.join(f'{figure:.1%}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
