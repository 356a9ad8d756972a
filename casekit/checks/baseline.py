"""The check `baseline`: does a measured baseline fail the case often enough to show a change?"""

import glob
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.findings import Finding, Rule
from casekit.results import keys
from casekit.results.baseline import Evidence, baseline_path, gather, is_meant_to_pass
from casekit.results.folder import read_trials
from casekit.results.records import Trial
from casekit.stats.estimates import described_rate
from casekit.stats.sequential import design
from casekit.suite.case import Case
from casekit.suite.load import Suite

TOO_EASY = Rule(
    "too-easy",
    "error",
    "The baseline nearly always passes the case, so it cannot show that a change helps. Make it "
    "harder, or tag it `regression` to keep it as a guard.",
)
UNMEASURED = Rule(
    "unmeasured",
    "warning",
    "No baseline has been measured on the case. Run `runner calibrate`. Cases tagged `negative` "
    "or `regression` are meant to pass, and get no finding from this check.",
)
UNDECIDED = Rule(
    "undecided",
    "warning",
    "The baseline's trials do not yet tell whether the case is informative. Run `runner "
    "calibrate` into the same folder, with a higher `--max-trials` if it reached the cap.",
)
STALE = Rule(
    "stale",
    "warning",
    "The prompt, an input, the condition or a grader changed after the baseline was measured, so "
    "the evidence no longer counts. After a change to graders alone, `runner calibrate` into the "
    "same folder renews it without running the agent.",
)
NEVER_PASSED = Rule(
    "never-passed",
    "warning",
    "No trial of any condition has passed this scored grader. The case may be hard, or the grader "
    "may be broken: read a trial's answer.",
)
DAMAGED = Rule(
    "damaged-baseline",
    "error",
    "`baseline.json` cannot be read, as after a merge conflict. Restore it, or delete it and run "
    "`runner calibrate`.",
)
RULES = (TOO_EASY, UNMEASURED, UNDECIDED, STALE, NEVER_PASSED, DAMAGED)


def check_baseline(cases: Sequence[Case], suite: Suite, results: Path | None) -> list[Finding]:
    trials = _trials_by_case(results) if results else {}
    findings: list[Finding] = []
    for case in cases:
        if not is_meant_to_pass(case):
            findings += _check_case(case, suite, trials.get(case.id, ()))
    return findings


def _trials_by_case(results: Path) -> dict[str, list[Trial]]:
    by_case = defaultdict(list)
    for trial in read_trials(results):
        by_case[trial.case].append(trial)
    if not by_case:
        raise CasekitError(f"{shown(results)}: no trials. Give the --out folder of `runner run`.")
    return by_case


def _check_case(case: Case, suite: Suite, trials: Sequence[Trial]) -> Iterator[Finding]:
    try:
        evidence = gather(case, trials, lambda entry: not _change(case, suite, entry))
    except CasekitError as error:
        yield DAMAGED.at(baseline_path(case), 1, error.message)
        return
    if not evidence:
        only = shlex.quote(glob.escape(case.id))
        message = f"no baseline has been measured. Run `runner calibrate --cases {only}`."
        yield UNMEASURED.at(case.prompt_path, 1, message)
    path = case.prompt_path if trials else baseline_path(case)
    valid = []
    for entry in evidence:
        if change := _change(case, suite, entry):
            yield STALE.at(path, 1, f"{entry}, but {change}.")
            continue
        valid.append(entry)
        if entry.verdict == "too-easy":
            advice = "Make the case harder, or tag it `regression`."
            yield TOO_EASY.at(path, 1, f"{entry}. {advice}")
        elif entry.verdict == "undecided":
            capped = entry.trials >= design(entry.test).cap
            higher = " with a higher --max-trials" if capped else ""
            advice = f"That decides nothing yet. Run `runner calibrate`{higher}."
            yield UNDECIDED.at(path, 1, f"{entry}. {advice}")
    yield from _never_passed(case, valid)


def _change(case: Case, suite: Suite, entry: Evidence) -> str | None:
    """What makes the evidence stale, and what to do about it."""
    if entry.trial_key is None:
        # Perfetto's runner stores no keys, so its graders' names are all there is to go by.
        same_graders = set(entry.passes) == {g.name for g in case.graders if g.scored}
    else:
        condition = suite.conditions.get(entry.condition)
        given = entry.condition_key or ""
        if condition and not condition.unavailable:
            given = keys.condition_key(condition, suite.variables)
        if keys.trial_key(keys.case_key(case), given, entry.agent, entry.model) != entry.trial_key:
            what = "the prompt or an input" if given == entry.condition_key else "the condition"
            return f"{what} has changed since. Run `runner calibrate` again"
        same_graders = keys.grading_key(case, entry.judge) == entry.grading_key
    if same_graders:
        return None
    return "a grader has changed since. `runner calibrate` renews it from the stored trials"


def _never_passed(case: Case, valid: Sequence[Evidence]) -> Iterator[Finding]:
    if not valid:
        return
    # Arms that were measured in one folder count the same trials, so these do not add up.
    graded = max(entry.graded for entry in valid)
    for grader in case.graders:
        if grader.scored and not any(entry.passes.get(grader.name) for entry in valid):
            message = (
                f"passed {described_rate(0, graded)} in any condition. Check that it is not broken."
            )
            yield NEVER_PASSED.at(grader.path, 1, message)
