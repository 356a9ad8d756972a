"""Two arms' effort, side by side: a ratio for each of cost, tokens, tool calls and time."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from casekit.results.effort import Effort, amount, effort_of, efforts_for_ratio
from casekit.results.gradings import Grading
from casekit.stats.differences import Pair
from casekit.stats.ratios import Ratio, effort_ratio
from runner.reports.arms import CaseTrials
from runner.reports.metrics import cached_share, mean, mean_effort

MOST_UNMEASURED = 0.1
"""An effort that a larger share of the trials lacks is left out of the headline."""

CACHE_GAP = 0.05
"""A smaller difference in the share of input that came from the cache explains nothing."""


@dataclass(frozen=True)
class EffortChange:
    """One kind of effort, over the scored trials of the paired cases."""

    effort: Effort
    ratio: Ratio | None
    before: float | None
    after: float | None
    """Means per trial, which weigh cases alike."""
    trials: int
    unmeasured: int

    @property
    def is_measured(self) -> bool:
        return self.unmeasured < self.trials

    @property
    def is_usable(self) -> bool:
        return self.is_measured and self.unmeasured <= MOST_UNMEASURED * self.trials


@dataclass(frozen=True)
class EffortComparison:
    changes: Mapping[Effort, EffortChange]
    caching: tuple[float, float] | None
    """Each arm's share of input that came from the prompt cache, if that explains the cost."""

    @property
    def main(self) -> EffortChange | None:
        """The cost or, where that was not measured, the first other effort that was."""
        return next((change for change in self.changes.values() if change.is_usable), None)


def compare_effort(cases: Sequence[Sequence[CaseTrials]], tail: float) -> EffortComparison:
    """`cases` has the reference's and the other arm's trials of each paired case."""
    changes = {}
    for effort in Effort:
        pairs = _pairs(cases, partial(efforts_for_ratio, effort=effort))
        trials = sum(len(cell.scored) for cells in cases for cell in cells)
        measured = sum(len(pair.reference) + len(pair.other) for pair in pairs)
        before, after = (mean_effort([cells[arm] for cells in cases], effort) for arm in (0, 1))
        ratio = effort_ratio(pairs, tail)
        changes[effort] = EffortChange(effort, ratio, before, after, trials, trials - measured)
    return EffortComparison(changes, _caching(cases, changes[Effort.COST].ratio))


def cost_per_pass(cells: Iterable[CaseTrials]) -> float | None:
    """What the agent costs for each trial that passes, failed trials included."""
    graded = [cell for cell in cells if cell.scores]
    cost = mean_effort(graded, Effort.COST)
    passes = mean(mean(grading.all_passed for grading in cell.scored) for cell in graded)
    return cost / passes if cost is not None and passes else None


def solved_within(cells: Iterable[CaseTrials], effort: Effort) -> list[tuple[float, float]]:
    """Amounts of effort, each with the share of trials that passed with no more than that.

    Cases weigh alike. A trial whose effort was not measured is never counted as passed.
    """
    graded = [cell for cell in cells if cell.scores]
    passes = sorted(
        (spent, 1 / len(cell.scored) / len(graded))
        for cell in graded
        for grading in cell.scored
        if grading.all_passed and (spent := effort_of(grading, effort)) is not None
    )
    share, steps = 0.0, {}
    for spent, weight in passes:
        steps[spent] = share = share + weight
    return list(steps.items())


def _pairs(
    cases: Sequence[Sequence[CaseTrials]], values: Callable[[Sequence[Grading]], list[float]]
) -> list[Pair]:
    pairs = (Pair(values(before.scored), values(after.scored), None) for before, after in cases)
    return [pair for pair in pairs if pair.reference and pair.other]


def _caching(
    cases: Sequence[Sequence[CaseTrials]], cost: Ratio | None
) -> tuple[float, float] | None:
    """The arms' cached shares, if the cheaper arm's is larger and tokens do not explain the gap.

    At equal caching, the ratio of cost lies between those of input and of output tokens,
    whatever their prices. So caching is the cause if neither accounts for half of the gap.
    """
    if cost is None or cost.direction is None:
        return None
    before, after = (cached_share([cells[arm] for cells in cases]) for arm in (0, 1))
    saving = 1 if cost.direction == "lower" else -1
    if before is None or after is None or saving * (after - before) < CACHE_GAP:
        return None
    for indicator in ("input_tokens", "output_tokens"):
        tokens = effort_ratio(_pairs(cases, partial(_counts, indicator)))
        if tokens is None or math.log(tokens.value) / math.log(cost.value) >= 0.5:
            return None
    return before, after


def _counts(indicator: str, gradings: Sequence[Grading]) -> list[float]:
    return [count for grading in gradings if (count := amount(grading, indicator))]
