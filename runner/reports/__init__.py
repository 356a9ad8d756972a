"""Reports and comparisons: from results folders to a verdict, in each format."""

from pathlib import Path

from casekit.evidence.results import write_record
from casekit.files import write_atomic
from runner.reports.arms import read_folders
from runner.reports.document import as_markdown
from runner.reports.metrics import aggregate
from runner.reports.study import Study
from runner.reports.tables import document


def write_report(results: Path, quick: bool = False) -> str:
    """Writes the folder's reports, and returns the Markdown to print: brief, for many cases."""
    study = Study("report", read_folders([results]))
    write_record(results / "aggregate.json", aggregate(study.figures))
    write_atomic(results / "report.md", as_markdown(document(study)))
    return as_markdown(document(study, brief=True))
