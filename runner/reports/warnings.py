"""Warnings: what may make a figure mean something else than it seems to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from casekit.results.gradings import Outcome
from casekit.results.records import CaseFacts
from casekit.stats.differences import Pair, on_these_cases
from casekit.text import counted
from runner.reports.arms import OUTDATED, Arm
from runner.reports.comparison import Comparison, skipped_graders
from runner.reports.metrics import unconfirmed
from runner.reports.phrases import some_of, span

LOPSIDED = 0.1
"""By this much the shares of unscored trials must differ, and by two trials, to be worth a word."""


def warnings(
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
    if timed := [case for case in comparison.paired if len(_timeouts(arms, case)) > 1]:
        limits = "; ".join(f"{limit:g} s" for limit in sorted(_timeouts(arms, timed[0])))
        yield (
            f"{both} ran {some_of(timed)} under different time limits ({limits}), which may "
            "explain a difference. Look at `timeout_seconds` and --timeout."
        )
    if cases := comparison.edited:
        yield (
            f"{both} differ in case version: the prompt or an input of {some_of(cases)} changed. "
            "The difference leaves that out. Run both conditions on today's cases."
        )
    if cases := comparison.regraded:
        yield (
            f"{both} were graded by different versions of the graders or of casekit, or by "
            f"another judge, on {some_of(cases)}. The difference leaves that out. "
            "Use runner grade on each folder."
        )
    if cases := comparison.unpaired:
        yield f"{both} are not compared on {some_of(cases)}: one of them has no score there."
    less, more = sorted(arms, key=_lost_share)
    if _lost_share(more) - _lost_share(less) >= LOPSIDED and more.lost >= 2:
        yield (
            f"{more.label} lost {more.lost} of {counted(len(more.trials), 'trial')}, and "
            f"{less.label} {less.lost} of {len(less.trials)}. If the lost ones were the hard "
            "ones, the difference is biased. Resume the run to score them."
        )
    apart = len({folder.name for arm in arms for folder in arm.folders}) > 1
    if apart and not all(trial.grading.trial_key for arm in arms for trial in arm.trials):
        yield (
            "Some results have no keys, so nothing shows that the cases and graders were the same "
            "in each folder."
        )


def _settings(arms: Sequence[Arm]) -> dict[str, list[str]]:
    """Of each arm, by what is set."""

    def listed(values: Iterable[object], otherwise: str) -> str:
        return ", ".join(sorted(str(value or otherwise) for value in values))

    models = [_recorded(arm, "answering_model") for arm in arms]
    versions = [_recorded(arm, "cli_version") for arm in arms]
    same_agent = len({arm.setup.agent_name for arm in arms}) == 1
    return {
        "agent": [arm.setup.agent for arm in arms],
        "model": [
            listed(answering if all(models) else {arm.setup.model}, "the default")
            for arm, answering in zip(arms, models, strict=True)
        ],
        "CLI version": [
            listed(own, "") if same_agent and all(versions) else "" for own in versions
        ],
        "timeout": [listed({f.config.timeout for f in arm.folders}, "none") for arm in arms],
        "budget": [listed({f.config.budget for f in arm.folders}, "none") for arm in arms],
    }


def _recorded(arm: Arm, field: str) -> set[str]:
    """The values of a field of meta.json."""
    values = (getattr(meta, field) for metas in arm.metas.values() for meta in metas)
    return set(filter(None, values))


def _timeouts(arms: Sequence[Arm], case: str) -> set[float]:
    return {meta.timeout_s for arm in arms for meta in arm.metas.get(case, ()) if meta.timeout_s}


def _of_arm(arm: Arm) -> Iterator[str]:
    gradings = [trial.grading for trial in arm.trials]
    if outdated := sum(grading.reason == OUTDATED for grading in gradings):
        yield (
            f"{arm.label}: {counted(outdated, 'trial')} left unscored, from another version of "
            "the graders or the case than the newer ones. Use runner grade."
        )
    if ungraded := sum(grading.outcome is Outcome.UNGRADED for grading in gradings) - outdated:
        yield (
            f"{arm.label} has {counted(ungraded, 'ungraded trial')}. runner grade tries again, "
            "and runner label settles a verdict that a model keeps failing to give."
        )
    scored = [grading for cell in arm.cells.values() for grading in cell.scored]
    partial = counted(sum(grading.partial for grading in scored), "partial score")
    for what, fix in skipped_graders(arm, sorted(arm.cells)):
        yield f"{what}, so it has {partial}. {fix}"
    if unsure := sum(bool(unconfirmed(grading)) for grading in scored):
        fix = "Use" if any(g.unread for g in scored) else "Give the graders an `ask`, and use"
        yield (
            f"{arm.label} has {counted(unsure, 'trial')} with an unconfirmed verdict: the answer "
            f"has several values, and no model read it. {fix} runner grade with --judge."
        )
    if flagged := sum(bool(grading.indicators.get("contaminated")) for grading in scored):
        yield (
            f"{arm.label} has {counted(flagged, 'scored trial')} flagged as contaminated. The "
            "scores count, since that flag also marks an attempt to look that was blocked. Read "
            "the tool calls."
        )
    for what, field in (("models", "answering_model"), ("CLI versions", "cli_version")):
        if len(values := _recorded(arm, field)) > 1:
            yield f"{arm.label} pools the {what} {', '.join(sorted(values))}."
    if mixed := [case for case in sorted(arm.cells) if len(_timeouts([arm], case)) > 1]:
        yield f"{arm.label} pools trials of {some_of(mixed)} under different time limits."


def _lost_share(arm: Arm) -> float:
    return arm.lost / len(arm.trials)
