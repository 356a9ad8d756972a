"""Reports and comparisons: from results folders to a headline and a gate, in each format."""

from pathlib import Path


def write_report(results: Path, quick: bool = False) -> str:
    from runner.reports.document import as_markdown
    from runner.reports.report import store_report
    from runner.reports.tables import brief

    return as_markdown(brief(store_report(results).analysis, f"All tables are in {results}."))
