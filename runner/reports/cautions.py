"""Warnings: what may make a figure mean something else than it seems to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from casekit.results.records import CaseFacts
from casekit.stats.differences import Pair, on_these_cases
from casekit.text import counted
from runner.reports.arms import OUTDATED, Arm
from runner.reports.comparison import Comparison
from runner.reports.phrases import some_of, span

LOPSIDED = 0.1
"""By this much the shares of unscored trials must differ, and by two trials, to be worth a word."""


def cautions(
    arms: Sequence[Arm], comparisons: Sequence[Comparison], facts: Mapping[str, CaseFacts]
) -> list[str]:
    found = [text for comparison in comparisons for text in _of_comparison(comparison)]
    found += [text for arm in arms for text in _of_arm(arm)]
    if any(len(arm.cells) > 1 and not arm.cells.keys() <= facts.keys() for arm in arms):
        found.append(
            "These results do not say which cases share a trace, so each counts as independent. "
            "The intervals of means, and those on cases like these, may be too narrow."
        )
    return list(dict.fromkeys(found))


def drift(arm: Arm) -> Iterator[str]:
    """Whether the first and the last folder of a pooled arm disagree by more than noise."""
    first, last = arm.folders[0], arm.folders[-1]
    pairs = [
        Pair(before, after, case)
        for case, cell in arm.cells.items()
        if (before := cell.within(first).scores) and (after := cell.within(last).scores)
    ]
    if pairs and (change := on_these_cases(pairs)).direction != "no detectable difference":
        yield (
            f"{arm.label} is pooled, yet did {change.direction} in {last.name} than in "
            f"{first.name} "
            f"({span(change)}). Look for a change that no key covers: the agent's CLI or script, "
            "the model behind an alias, a timeout, or a file outside the condition's assets."
        )


def _of_comparison(comparison: Comparison) -> Iterator[str]:
    arms = comparison.reference, comparison.other
    both = f"{arms[0].label} and {arms[1].label}"
    for what, (first, second) in _settings(arms).items():
        if first != second:
            yield f"{both} differ in {what} ({first}; {second}), which may explain a difference."
    if cases := comparison.edited:
        yield (
            f"{both} differ in case version: the prompt or an input of {some_of(cases)} changed. "
            "The difference leaves that out. Run both conditions on today's cases."
        )
    if cases := comparison.regraded:
        yield (
            f"{both} were graded by different versions of the graders, or another judge, on "
            f"{some_of(cases)}. The difference leaves that out. Use runner grade on each folder."
        )
    if cases := comparison.unpaired:
        yield f"{both} are not compared on {some_of(cases)}: one of them has no score there."
    less, more = sorted(arms, key=_lost_share)
    if _lost_share(more) - _lost_share(less) >= LOPSIDED and more.unscored >= 2:
        yield (
            f"{more.label} lost {more.unscored} of {counted(len(more.trials), 'trial')}, and "
            f"{less.label} {less.unscored} of {len(less.trials)}. If the lost ones were the hard "
            "ones, the difference is biased. Resume the run to score them."
        )
    apart = len({folder.name for arm in arms for folder in arm.folders}) > 1
    if apart and not all(trial.grading.trial_key for arm in arms for trial in arm.trials):
        yield (
            "Perfetto's runner stores no keys, so nothing shows that the cases and graders were "
            "the same in each folder."
        )


def _settings(arms: Sequence[Arm]) -> dict[str, list[str]]:
    """Of each arm, by what is set."""

    def listed(values: Iterable[object], otherwise: str) -> str:
        return ", ".join(sorted(str(value or otherwise) for value in values))

    answered = all(arm.answering_models for arm in arms)
    return {
        "agent": [arm.setup.agent for arm in arms],
        "model": [
            listed(arm.answering_models if answered else {arm.setup.model}, "the default")
            for arm in arms
        ],
        "timeout": [listed({f.config.timeout for f in arm.folders}, "none") for arm in arms],
        "budget": [listed({f.config.budget for f in arm.folders}, "none") for arm in arms],
    }


def _of_arm(arm: Arm) -> Iterator[str]:
    gradings = [trial.grading for trial in arm.trials]
    if outdated := sum(grading.reason == OUTDATED for grading in gradings):
        yield (
            f"{arm.label}: {counted(outdated, 'trial')} left unscored, from another version of "
            "the graders or the case than the newer ones. Use runner grade."
        )
    scored = [grading for cell in arm.cells.values() for grading in cell.scored]
    if partial := sum(grading.partial for grading in scored):
        yield (
            f"{arm.label} has {counted(partial, 'partial score')}: no judge decided its llm "
            "graders. Use runner grade with --judge to complete them."
        )
    perfettos = [grading for grading in scored if grading.format_version is None]
    if flagged := sum(bool(grading.indicators.get("contaminated")) for grading in perfettos):
        yield (
            f"{arm.label}: Perfetto's runner flagged {counted(flagged, 'trial')} as contaminated. "
            "The scores count, since that flag also fires on a blocked attempt and on a skill's "
            "own files. Read the tool calls."
        )
    if len(arm.answering_models) > 1:
        yield f"{arm.label} pools the models {', '.join(sorted(arm.answering_models))}."
    if unrun := sorted(arm.planned - arm.cells.keys()):
        yield f"{arm.label} has no finished trial of {some_of(unrun)}."


def _lost_share(arm: Arm) -> float:
    return arm.unscored / len(arm.trials)
