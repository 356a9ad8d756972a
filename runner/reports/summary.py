"""One arm in a line: its mean, its chances over repeated runs, and its effort."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from casekit.results.effort import Effort
from casekit.stats.estimates import TAIL, Estimate, mean_score, pass_all_k, pass_at_k
from runner.reports.arms import Arm, CaseTrials
from runner.reports.comparison import stop_rule
from runner.reports.effort import cost_per_pass
from runner.reports.metrics import cached_share, indicator, mean, mean_effort


@dataclass(frozen=True)
class Summary:
    label: str
    condition: str
    folders: Sequence[str]
    agent: str
    model: str | None
    control: bool
    cases: int
    """Those with a score."""
    clusters: int
    scored: int
    unscored: int
    """Trials that ended in a fault, or in which no scored grader was run."""
    partial: int
    limited: int
    score: Estimate | None
    k: int
    cases_with_k_runs: int
    pass_at_k: float | None
    pass_all_k: float | None
    cost_usd: float | None
    """The agent's, for a scored trial. Like the score, it weighs cases alike."""
    cost_per_pass_usd: float | None
    tokens: float | None
    cached_share: float | None
    """Of the input tokens."""
    tool_calls: float | None
    agent_time_s: float | None
    """`duration_s` without the waits on the API."""
    duration_s: float | None
    total_cost_usd: float | None
    """Of every trial whose cost is known, with failed attempts and the judge."""
    unknown_costs: int


def common_k(arms: Sequence[Arm]) -> int:
    """As many runs as nine cases in ten have in every arm, so that pass@k can be compared."""
    runs = ([len(cell.scores) for cell in arm.cells.values() if cell.scores] for arm in arms)
    return min((sorted(counts)[len(counts) // 10] for counts in runs if counts), default=1)


def summarise(
    arm: Arm, fair_cells: Sequence[CaseTrials], clusters: Mapping[str, str], k: int
) -> Summary:
    """`fair_cells` decide which trials passed, for the cost per passed trial."""
    stop = stop_rule([arm])
    tail = stop.tail if stop else TAIL
    cells = {case: cell for case, cell in arm.cells.items() if cell.scores}
    own_clusters = [clusters[case] for case in cells]
    scored = [grading for cell in arm.cells.values() for grading in cell.scored]
    passes = [
        (sum(bool(grading.all_passed) for grading in cell.scored), len(cell.scores))
        for cell in cells.values()
        if len(cell.scores) >= k
    ]
    costs = [t.grading.total_cost_usd for t in arm.trials if t.grading.total_cost_usd is not None]
    return Summary(
        label=arm.label,
        condition=arm.setup.condition,
        folders=[folder.name for folder in arm.folders],
        agent=arm.setup.agent,
        model=arm.setup.model,
        control=arm.is_control,
        cases=len(cells),
        clusters=len(set(own_clusters)),
        scored=len(arm.trials) - arm.unscored,
        unscored=arm.unscored,
        partial=sum(grading.partial for grading in scored),
        limited=sum(grading.limit is not None for grading in scored),
        score=mean_score([cell.scores for cell in cells.values()], own_clusters, tail)
        if cells
        else None,
        k=k,
        cases_with_k_runs=len(passes),
        pass_at_k=mean(pass_at_k(*counts, k) for counts in passes),
        pass_all_k=mean(pass_all_k(*counts, k) for counts in passes),
        cost_usd=mean(indicator(cell.scored, "cost_usd") for cell in arm.cells.values()),
        cost_per_pass_usd=cost_per_pass(fair_cells),
        tokens=mean_effort(arm.cells.values(), Effort.TOKENS),
        cached_share=cached_share(arm.cells.values()),
        tool_calls=mean_effort(arm.cells.values(), Effort.CALLS),
        agent_time_s=mean_effort(arm.cells.values(), Effort.TIME),
        duration_s=mean(indicator(cell.scored, "duration_s") for cell in arm.cells.values()),
        total_cost_usd=math.fsum(costs) if costs else None,
        unknown_costs=len(arm.trials) - len(costs),
    )
