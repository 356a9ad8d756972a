"""The check `baseline`: can the case show a change, going by its measured baseline?"""

import glob
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.findings import Finding, Rule
from casekit.results.baseline import Evidence, baseline_path, gather, is_meant_to_pass, what_changed
from casekit.results.folder import read_trials
from casekit.results.records import Trial
from casekit.stats.estimates import described_rate
from casekit.stats.sequential import design
from casekit.suite.case import Case
from casekit.suite.load import Suite
from casekit.text import listing

TOO_EASY = Rule(
    "too-easy",
    "error",
    "The baseline nearly always passes the case, and its hint, if it has one, saves no effort. So "
    "it cannot show that a change helps. Make it harder, or tag it `regression` to keep it as a "
    "guard. A case whose hint clearly saves effort is `costly`, which is no finding.",
)
UNSOLVED = Rule(
    "unsolved",
    "error",
    "The baseline fails the case even with its hint, or for want of a trace_processor, and no "
    "other model or condition has passed it. An expected value may be wrong, the agent may lack a "
    "tool, or the question may be unclear: read a trial's answer.",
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
    "The prompt, an input, the hint, the condition or a grader changed after the baseline was "
    "measured, so the evidence no longer counts. After a change to graders alone, `runner "
    "calibrate` into the same folder renews it without running the agent.",
)
NEVER_PASSED = Rule(
    "never-passed",
    "warning",
    "No trial of any condition has passed this scored grader. The case may be hard, or the grader "
    "may be broken: read a trial's answer. A case with a hint gets `unsolved` instead.",
)
DAMAGED = Rule(
    "damaged-baseline",
    "error",
    "`baseline.json` cannot be read, as after a merge conflict. Restore it, or delete it and run "
    "`runner calibrate`.",
)
RULES = (TOO_EASY, UNSOLVED, UNMEASURED, UNDECIDED, STALE, NEVER_PASSED, DAMAGED)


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
        evidence = gather(case, trials, lambda entry: not what_changed(case, suite, entry))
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
        if change := what_changed(case, suite, entry):
            yield STALE.at(path, 1, f"{entry}, but {change}.")
        else:
            valid.append(entry)
    for entry in valid:
        solved = any(other.has_a_pass for other in valid if other is not entry)
        yield from _finding(case, path, entry, solved)
    if not case.hint:
        yield from _never_passed(case, valid)


def _finding(case: Case, path: Path, entry: Evidence, solved: bool) -> Iterator[Finding]:
    """`solved` says whether another agent, model or condition has passed the case."""
    if entry.verdict == "too-easy":
        yield TOO_EASY.at(path, 1, f"{entry}. Make the case harder, or tag it `regression`.")
    elif entry.verdict == "unsolved" and not solved:
        never = [g.name for g in case.graders if g.scored and not entry.passes.get(g.name)]
        graders = f" No trial passed {listing(never, 'and')}." if never else ""
        advice = "Look at the expected values, the agent's tools and the question."
        yield UNSOLVED.at(path, 1, f"{entry}.{graders} {advice}")
    elif entry.verdict == "undecided":
        capped = entry.trials >= design(entry.test).cap
        higher = " with a higher --max-trials" if capped else ""
        advice = f"That decides nothing yet. Run `runner calibrate`{higher}."
        yield UNDECIDED.at(path, 1, f"{entry}. {advice}")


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
