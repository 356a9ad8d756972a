"""A comparison in words."""

from dataclasses import dataclass

from casekit.evidence.differences import Difference
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison
from runner.reports.phrases import counted, signed, span, with_interval
from runner.reports.study import Study
from runner.reports.summary import Summary


@dataclass(frozen=True)
class Words:
    headline: str
    details: tuple[str, ...] = ()
    comparison: Comparison | None = None


def verdicts(study: Study) -> list[Words]:
    """One for each comparison. With nothing to compare, how the only arm did."""
    if study.comparisons:
        return [_compared(comparison) for comparison in study.comparisons]
    pooled: tuple[str, ...] = ()
    if study.kind == "compare" and len(study.folders) > 1:
        pooled = ("Its assets, settings, agent and model are the same in each folder.",)
    return [
        Words(_alone(arm, summary), ("There is no other condition to compare it with.", *pooled))
        for arm, summary in zip(study.arms, study.summaries, strict=True)
    ] or [Words("No trial has finished.")]


def _alone(arm: Arm, summary: Summary) -> str:
    if not summary.score:
        return f"{arm.title} has no score."
    return f"{arm.title} scores {with_interval(summary.score)} on {counted(summary.cases, 'case')}."


def _compared(comparison: Comparison) -> Words:
    other, reference = comparison.other.title, comparison.reference.title
    these, cases = comparison.these, len(comparison.paired)
    if these is None:
        why = "No case is the same in both and has a score in both."
        return Words(f"No verdict on {other} against {reference}.", (why,), comparison)
    headline = f"{other} is {these.verdict} than {reference}."
    if these.verdict == "no detectable difference":
        headline = f"No detectable difference between {other} and {reference}."
    runs = f"{counted(these.more, 'more run')} of each case in each condition"
    on_these = f"On these cases ({cases:,}): {_finding(these, runs)}"
    if like := comparison.like_these:
        traces = max(1, round(like.more * comparison.clusters / cases))
        more = f"{counted(like.more, 'more case')} on {counted(traces, 'new trace')}"
        beyond = f" ({counted(comparison.clusters, 'cluster')}): {_finding(like, more)}"
    else:
        one = "one case" if cases == 1 else "cases that all share a trace"
        beyond = f": nothing can be said from {one}. Add cases on other traces."
    return Words(headline, (on_these, f"On cases like these{beyond}"), comparison)


def _finding(difference: Difference, more: str) -> str:
    text = f"{difference.verdict}, {signed(difference.value)} (95% interval {span(difference)}). "
    if difference.detectable > 1:
        text += "This run was too small to be sure of detecting any effect."
    else:
        text += f"The smallest effect that this run could detect is {difference.detectable:.2f}."
    if difference.more:
        text += f" About {more} would settle an effect of {difference.sought:.2f}."
    return text
