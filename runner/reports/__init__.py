"""Reports and comparisons: from results folders to a verdict, in each format."""

import pkgutil
from pathlib import Path

from casekit.files import shown, write_atomic
from casekit.results.folder import write_record
from runner.reports.analysis import Analysis
from runner.reports.arms import read_folders
from runner.reports.brief import brief
from runner.reports.document import for_output
from runner.reports.metrics import aggregate

QUICK_TRIALS = 100
"""With more, the page takes longer to write than the trials take to grade."""

# Each is imported only when it is asked for.
_WRITERS = {
    "markdown": "tables:as_report",
    "html": "page:as_html",
    "json": "data:as_json",
    "csv": "data:as_csv",
    "junit": "junit:as_junit",
}


def render(analysis: Analysis, format_name: str) -> str:
    text: str = pkgutil.resolve_name(f"{__name__}.{_WRITERS[format_name]}")(analysis)
    return text


def write_report(results: Path, quick: bool = False) -> str:
    """Writes the folder's reports, and returns the brief form, ready to print.

    `quick` leaves a large folder without report.html.
    """
    analysis = Analysis("report", read_folders([results]))
    page = not quick or len(analysis.folders[0].trials) <= QUICK_TRIALS
    store(analysis, page)
    where = shown(results)
    more = "the trials are in report.html" if page else f"runner report {where} writes report.html"
    return for_output(brief(analysis, f"All tables are in {where}/report.md, and {more}."))


def store(analysis: Analysis, page: bool = True) -> None:
    """Into its one folder. The old page goes first, so that it never stands beside newer tables."""
    (folder,) = analysis.folders
    (folder.path / "report.html").unlink(missing_ok=True)
    write_record(folder.path / "aggregate.json", aggregate(analysis.figures))
    write_atomic(folder.path / "report.md", render(analysis, "markdown"))
    if page and analysis.arms:
        write_atomic(folder.path / "report.html", render(analysis, "html"))
