"""`runner.review`: what to fix first, or one trial as a transcript."""

from collections.abc import Sequence
from pathlib import Path

from casekit.api import AnyPath
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from runner.api.compare import compare
from runner.reports.arms import arms_of
from runner.reports.folders import read_folders
from runner.reports.review import Review, review_of
from runner.reports.trial import TrialReview, trial_review


@as_casekit_errors()
def review(
    *results: AnyPath, conditions: str | Sequence[str] = (), reference: str | None = None
) -> Review | TrialReview:
    """Finds what failed, which SQL errors recur, and where the effort went. It asks no model.

    Give results folders, the older first, or one trial's folder RESULTS/CONDITION/CASE/run-N.
    The keywords are those of `compare`. Nothing is written.

        for error in runner.review("results").sql_errors:
            print(error.message, error.skill_lines)
    """
    paths = list(map(Path, results))
    trials = list(filter(_is_trial, paths))
    if not trials:
        return review_of(compare(*paths, conditions=conditions, reference=reference).analysis)
    if len(results) > 1:
        raise CasekitError(f"{shown(trials[0])} is one trial. Give it alone, or results folders.")
    folder = trials[0].resolve()
    for arm in arms_of(read_folders([folder.parents[2]])):
        for trial in arm.trials:
            if trial.folder == folder:
                return trial_review(arm, trial)
    raise CasekitError(f"{shown(trials[0])}: this trial has not finished. Resume the run.")


def _is_trial(path: Path) -> bool:
    return path.resolve().match("*/*/run-*") and (path / "meta.json").exists()
