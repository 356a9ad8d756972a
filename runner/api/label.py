"""`runner.label`: overrule one verdict of one trial."""

from pathlib import Path

from msgspec import structs

from casekit.api import AnyPath
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.results.folder import read_grading
from casekit.results.gradings import Grading, Label, Outcome
from casekit.results.store import TrialFolder, writing
from casekit.text import listing
from runner.reports.report import store_report
from runner.scoring import perfetto
from runner.scoring.labels import answer_key, with_labels


@as_casekit_errors()
def label(trial: AnyPath, grader: str, verdict: str, *, why: str) -> Grading:
    """Set a grader's verdict on a trial to `pass` or `fail`, and return the trial's new grading.

    `trial` is a folder RESULTS/CONDITION/CASE/run-N. The label holds while the answer is the same.
    The score and the reports in RESULTS are renewed.
    """
    if verdict not in ("pass", "fail"):
        raise CasekitError(f"{verdict!r} is no verdict. Give pass or fail.")
    if not why.strip():
        raise CasekitError("A label needs its reason. Give it with --why.")
    folder, where = TrialFolder(Path(trial).resolve()), shown(Path(trial))
    answer_file = folder.path / "final_answer.md"
    is_graded = answer_file.exists() and (folder.path / "grading.json").exists()
    if not (is_graded and folder.path.match("*/*/*/run-*")):
        raise CasekitError(f"{where}: no graded trial. Give a folder RESULTS/CONDITION/CASE/run-N.")
    results = folder.path.parents[2]
    with writing(results):
        grading = read_grading(folder.path, perfetto.convert_grading)
        if grading.outcome not in (Outcome.SCORED, Outcome.UNGRADED):
            raise CasekitError(
                f"{where} has no verdict to overrule, as it ended in a fault ({grading.reason}). "
                "Run it again."
            )
        by_name = {result.name: result for result in grading.graders}
        if (result := by_name.get(grader)) is None:
            known = f"It has {listing(by_name, 'and')}." if by_name else "It has none."
            raise CasekitError(f"{where} has no grader `{grader}`. {known}")
        answer = answer_file.read_bytes().decode("utf-8", "replace")
        replaced = result.label.replaced if result.label else result.passed
        reason = why.strip().encode("utf-8", "replace").decode()
        given = Label(grader, verdict == "pass", reason, replaced, answer_key(answer))
        folder.keep_labels([*folder.labels(), given])
        perfetto.keep_original(folder)
        grading = structs.replace(with_labels(grading, {grader: given}), source_key=None)
        folder.keep_grading(grading, answer)
        store_report(results)
    return grading
