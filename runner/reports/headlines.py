"""A comparison in words: one line that joins score and effort, and the details below it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from casekit.stats.differences import Difference
from casekit.stats.ratios import Ratio
from casekit.stats.stopping import COST_MARGIN, SCORE_MARGIN
from casekit.text import counted
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison, one_sided_graders
from runner.reports.effort import EffortChange
from runner.reports.phrases import percent, ratio_span, signed, some_of, span, times, with_interval
from runner.reports.summary import Summary

FEW_CLUSTERS = 10

Tone = Literal["better", "worse", ""]


@dataclass(frozen=True)
class Headline:
    text: str
    details: tuple[str, ...] = ()
    comparison: Comparison | None = None
    tone: Tone = ""


def headlines(analysis: Analysis) -> list[Headline]:
    """One for each comparison. With nothing to compare, how the only arm did."""
    if analysis.comparisons:
        return [_compared(analysis, comparison) for comparison in analysis.comparisons]
    return [
        Headline(_alone(arm, summary), ("There is no other condition to compare it with.",))
        for arm, summary in zip(analysis.arms, analysis.summaries, strict=True)
    ] or [Headline("No trial has finished.")]


def _alone(arm: Arm, summary: Summary) -> str:
    if not summary.score:
        why = ": its cases need a judge" if summary.partial else ""
        return f"{arm.title} has no score{why}."
    return f"{arm.title} scores {with_interval(summary.score)} on {counted(summary.cases, 'case')}."


def _compared(analysis: Analysis, comparison: Comparison) -> Headline:
    these = comparison.these
    if these is None:
        text = f"{comparison.other.title} cannot be compared with {comparison.reference.title}."
        return Headline(text, ("No case is the same in both and has a score in both.",), comparison)
    stop = comparison.stop
    margin = analysis.margin or (stop.score_margin if stop else SCORE_MARGIN)
    text, tone = _joined(comparison, these, margin)
    if caveats := list(_caveats(analysis, comparison, tone)):
        text, tone = " ".join((text, *caveats)), "" if tone == "better" else tone
    details = (*_of_score(comparison, these, margin), *_of_effort(comparison))
    return Headline(text, details, comparison, tone)


def _caveats(analysis: Analysis, comparison: Comparison, tone: Tone) -> Iterator[str]:
    """What someone who reads only the headline must not miss."""
    paired = comparison.paired
    broken = list(filter(comparison.broke, filter(analysis.must_not_break, paired)))
    facts = [f"{some_of(broken)}, tagged `regression`, broke"] if broken else []
    if facts := facts + [what for what, _ in comparison.doubts(paired)][-1:]:
        yield f"{'Also,' if tone == 'worse' else 'But'} {', and '.join(facts)}."
    if left_out := comparison.left_out:
        yield f"That covers only {len(paired):,} of {len(paired) + left_out:,} cases."


def _joined(comparison: Comparison, these: Difference, margin: float) -> tuple[str, Tone]:
    """Less effort is called a saving only where the answers are known to be as good."""
    other, reference = comparison.other.title, comparison.reference.title
    named = _named_efforts(comparison)
    effort = _effort_phrase(comparison, named)
    # What the prompt cache explains is neither the condition's merit nor its fault.
    moved = {ratio.direction for _, ratio in named[bool(comparison.effort.caching) :]}
    dearer = "higher" in moved or _mean_rose(named)
    for_effort, took = (f" for {effort}", f"; {other} took {effort}") if effort else ("", "")
    tone: Tone = "worse" if moved - {None} == {"higher"} else ""
    only_score = _only_score(comparison)
    if these.direction == "better":
        text = f"{other} gives better answers than {reference} ({span(these)}){for_effort}."
        return text, "better"
    if these.direction == "worse":
        ending = f", so {effort} is no saving" if "lower" in moved and not dearer else for_effort
        return f"{other} gives worse answers than {reference} ({span(these)}){ending}.", "worse"
    if only_score == 0:
        return f"{other} and {reference} both scored 0 in every trial{took}.", tone
    if these.low >= -margin:
        text = f"{other} gives answers as good as {reference}'s ({span(these)}){for_effort}."
        return text, "better" if "lower" in moved and not dearer else tone
    drop = f"a drop of {-these.low:.2f}"
    if only_score == 1:
        text = f"{other} and {reference} both passed every trial, too few to rule out {drop}{took}."
        return text, tone
    text = f"No detectable difference in score between {other} and {reference} ({span(these)})"
    if "lower" in moved and not dearer:
        return f"{text}, but {drop} is not ruled out, so {effort} may be no saving.", tone
    return f"{text}{took}.", tone


def _named_efforts(comparison: Comparison) -> list[tuple[EffortChange, Ratio]]:
    """The main effort, and one more if it clearly moved further or the other way."""
    usable = [(c, c.ratio) for c in comparison.effort.changes.values() if c.is_usable and c.ratio]
    if not usable:
        return []
    (_, main), *rest = usable

    def stands_out(ratio: Ratio) -> bool:
        if ratio.direction == "higher":
            return min(ratio.low, ratio.value / main.value) > 1 + COST_MARGIN
        return ratio.high < 1 / (1 + COST_MARGIN) and main.direction != "lower"

    others = [(change, ratio) for change, ratio in rest if stands_out(ratio)]
    # An increase is named before a saving, and the larger of two first.
    others.sort(key=lambda named: (named[1].value < 1, -abs(math.log(named[1].value))))
    return [usable[0], *others[:1]]


def _effort_phrase(comparison: Comparison, named: list[tuple[EffortChange, Ratio]]) -> str:
    parts: list[str] = []
    for change, ratio in named:
        note = ""
        if not parts and comparison.effort.caching:
            note = ", due to prompt caching"
        elif not parts and _mean_rose(named):
            note = ", though a few trials raise the mean"
        parts.append(f"{times(ratio.value)} the {change.effort.noun} ({ratio_span(ratio)}{note})")
    opposed = {ratio.direction for _, ratio in named} == {"lower", "higher"}
    return (" but " if opposed else " and ").join(parts)


def _mean_rose(named: list[tuple[EffortChange, Ratio]]) -> bool:
    """Whether the usual trial took less of the main effort, and yet all together took more."""
    return any(
        ratio.direction == "lower" and (change.after or 0) > (change.before or 0)
        for change, ratio in named[:1]
    )


def _only_score(comparison: Comparison) -> float | None:
    """The score of every trial in both arms, if they all have the same."""
    scores = {s for cells in comparison.paired.values() for cell in cells for s in cell.scores}
    return scores.pop() if len(scores) == 1 else None


def _of_score(comparison: Comparison, these: Difference, margin: float) -> Iterator[str]:
    cases, only_score = len(comparison.paired), _only_score(comparison)
    more = "of each case in each condition"
    if only_score == 0:
        yield (
            "Every trial in both scored 0, so read an answer before you pay for more: the cases "
            "may be too hard for either, or a grader may be broken."
        )
    elif only_score == 1:
        text = f"Every trial in both scored 1 on {counted(cases, 'case')}. "
        text += "A gain in score can show only on harder cases."
        if -1 < these.low < -margin:
            # While all runs agree, the interval shrinks in proportion to the fewest runs of a case.
            runs = min(len(cell.scores) for cells in comparison.paired.values() for cell in cells)
            needed = counted(math.ceil(runs * -these.low / margin) - runs, "more run")
            text += f" To rule out a drop of {margin:g}, it takes about {needed} {more}."
        yield text
    else:
        advice = _advice(these, f"{counted(these.more, 'more run')} {more}")
        yield f"Score on these cases ({cases:,}): {_finding(these)}{advice}"
        yield _beyond(comparison)
    arms = comparison.reference, comparison.other
    if unfair := sorted({n for case in comparison.paired for n in one_sided_graders(arms, case)}):
        yield (
            f"The difference leaves out {some_of(unfair, 'grader')}, which only a condition with a "
            "skill can pass."
        )


def _beyond(comparison: Comparison) -> str:
    like, clusters, cases = comparison.like_these, comparison.clusters, len(comparison.paired)
    if like is None:
        one = "one case" if cases == 1 else "cases that all share a trace"
        return f"On cases like these: nothing can be said from {one}. Add cases on other traces."
    text = f"On cases like these ({counted(clusters, 'cluster')}): {_finding(like)}"
    if like.direction != "no detectable difference" and clusters < FEW_CLUSTERS:
        text += " So few traces may lack a kind on which the opposite holds."
    traces = counted(max(1, round(like.more * clusters / cases)), "new trace")
    return text + _advice(like, f"{counted(like.more, 'more case')} on {traces}")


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


def _of_effort(comparison: Comparison) -> Iterator[str]:
    effort = comparison.effort
    if effort.caching:
        yield caching_note(comparison, effort.caching)
    if effort.main and effort.main.unmeasured:
        yield (
            f"The ratio of {effort.main.effort.noun} leaves out {effort.main.unmeasured} of "
            f"{effort.main.trials} trials, for lack of a measure. They may be the longest ones."
        )
    if stop := comparison.stop:
        settled = comparison.settled_on_all
        state = f"Settled: {settled}" if settled else "Not settled"
        yield f"{state}. The intervals allow for a look after each of up to {stop.rounds} rounds."


def caching_note(comparison: Comparison, shares: tuple[float, float]) -> str:
    return (
        f"Prompt caching, not the amount of work, explains the gap in cost: {percent(shares[1])} "
        f"of {comparison.other.label}'s input came from the cache, and {percent(shares[0])} of "
        f"{comparison.reference.label}'s. Go by tokens."
    )
