"""A comparison in words."""

from dataclasses import dataclass

from casekit.stats.differences import Difference
from casekit.text import counted
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison
from runner.reports.phrases import signed, span, with_interval
from runner.reports.summary import Summary

FEW_CLUSTERS = 10

_AT_AN_END = {
    0: "Every trial in both scored 0, so read an answer before you pay for more: the cases may be "
    "too hard for either, or a grader may be broken.",
    1: "Every trial in both scored 1. A gain can show only on harder cases.",
}


@dataclass(frozen=True)
class Words:
    headline: str
    details: tuple[str, ...] = ()
    comparison: Comparison | None = None

    @property
    def direction(self) -> str | None:
        these = self.comparison and self.comparison.these
        return these.direction if these else None


def verdicts(analysis: Analysis) -> list[Words]:
    """One for each comparison. With nothing to compare, how the only arm did."""
    if analysis.comparisons:
        return [_compared(comparison) for comparison in analysis.comparisons]
    return [
        Words(_alone(arm, summary), ("There is no other condition to compare it with.",))
        for arm, summary in zip(analysis.arms, analysis.summaries, strict=True)
    ] or [Words("No trial has finished.")]


def _alone(arm: Arm, summary: Summary) -> str:
    if not summary.score:
        why = ": its cases need a judge" if summary.partial else ""
        return f"{arm.title} has no score{why}."
    return f"{arm.title} scores {with_interval(summary.score)} on {counted(summary.cases, 'case')}."


def _compared(comparison: Comparison) -> Words:
    other, reference = comparison.other.title, comparison.reference.title
    these, cases = comparison.these, len(comparison.paired)
    if these is None:
        why = "No case is the same in both and has a score in both."
        return Words(f"No verdict on {other} against {reference}.", (why,), comparison)
    headline = f"{other} is {these.direction} than {reference}."
    if these.direction == "no detectable difference":
        headline = f"No detectable difference between {other} and {reference}."
    details = [f"On these cases ({cases:,}): {_finding(these)}", _beyond(comparison)]
    if note := _at_an_end(comparison):
        return Words(headline, (*details, note), comparison)
    details[0] += _advice(
        these, f"{counted(these.more, 'more run')} of each case in each condition"
    )
    if like := comparison.like_these:
        traces = counted(max(1, round(like.more * comparison.clusters / cases)), "new trace")
        details[1] += _advice(like, f"{counted(like.more, 'more case')} on {traces}")
    return Words(headline, tuple(details), comparison)


def _beyond(comparison: Comparison) -> str:
    like, clusters = comparison.like_these, comparison.clusters
    if like is None:
        one = "one case" if len(comparison.paired) == 1 else "cases that all share a trace"
        return f"On cases like these: nothing can be said from {one}. Add cases on other traces."
    text = f"On cases like these ({counted(clusters, 'cluster')}): {_finding(like)}"
    if like.direction != "no detectable difference" and clusters < FEW_CLUSTERS:
        text += " So few traces may lack a kind on which the opposite holds."
    return text


def _at_an_end(comparison: Comparison) -> str | None:
    arms = comparison.reference, comparison.other
    scores = {s for arm in arms for case in comparison.paired for s in arm.cell(case).scores}
    return next((note for end, note in _AT_AN_END.items() if scores == {end}), None)


def _finding(difference: Difference) -> str:
    found = f"{difference.direction}, {signed(difference.value)} (95% interval {span(difference)})."
    limit = f"{difference.detectable:.2f}"
    smallest = f"The smallest effect that such a run reliably detects is {limit}"
    if difference.direction == "no detectable difference":
        too_few = "These runs are too few to tell even a large effect from noise"
        return f"{found} {too_few if difference.detectable > 1 else smallest}."
    if difference.detectable > 1:
        return f"{found} So few runs show the direction, but hardly the size."
    # Of effects near the limit, it is the overestimated ones that get detected.
    lucky = abs(difference.value) < difference.detectable
    return f"{found} {smallest}{', so this one may well be overestimated' if lucky else ''}."


def _advice(difference: Difference, more: str) -> str:
    if not difference.more:
        return ""
    return f" To detect an effect of {difference.sought:.2f}, add about {more}."
