"""Grading the text of an answer, with no agent and no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from casekit.api import AnyPath
from casekit.checks.validate import load_linted
from casekit.errors import as_casekit_errors
from casekit.grading.check import Verdict
from casekit.grading.score import grade_text, score
from casekit.suite.case import Case, Grader
from casekit.suite.load import load_suite


@dataclass(frozen=True)
class GradedAnswer:
    """What a case's graders make of one answer."""

    case: Case
    verdicts: Mapping[str, Verdict]
    """By grader. `passed` is None for one that needs a judge, tool calls or files."""
    score: float | None
    """The weighted share of the scored graders that passed, among those that were tried."""
    passed: bool | None
    """Whether all of those passed. None where there is none, or one could not decide."""


@as_casekit_errors()
def grade(case: AnyPath, answer: str, *, suite: AnyPath = ".") -> GradedAnswer:
    """Grade the text of an answer by rules, as `casekit try` does.

    `case` is a case's id in `suite`, or the path to its folder. Raises CasekitError where a grader
    has a lint error.
    """
    loaded = load_suite(Path(suite))
    folder = loaded.find_case(str(case))
    (found,) = load_linted([folder], loaded, only_graders=True)
    tried = grade_text(found.graders, answer.replace("\r\n", "\n"), found.prompt)
    verdicts = {grader.name: tried.get(grader.name) or _skipped(grader) for grader in found.graders}
    total = score(found.graders, list(verdicts.values()))
    return GradedAnswer(found, verdicts, total.value, total.all_passed)


def _skipped(grader: Grader) -> Verdict:
    needs = "a judge" if grader.check.needs_judge else "a trial's tool calls or files"
    return Verdict(None, f"needs {needs}")
