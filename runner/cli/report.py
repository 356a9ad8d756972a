"""`runner report`."""

from pathlib import Path

import click

from casekit.text import printable
from runner.cli.reporting import exit_by_gate, reporting_options, show


@click.command()
@reporting_options
def report(
    folders: tuple[Path, ...],
    reference: str | None,
    fail_on_regression: bool,
    margin: float,
    format_name: str | None,
    out: Path | None,
) -> None:
    """Report on a run: the verdict, scores with intervals, graders and indicators.

    For one folder, it also writes aggregate.json, report.md and report.html there. Several
    folders are merged as shards of one run, and nothing is written into them.
    """
    from runner.reports import store
    from runner.reports.analysis import open_analysis

    analysis = open_analysis("report", folders, (), reference, margin)
    if len(analysis.folders) == 1:
        try:
            store(analysis)
        except OSError as error:
            problem = f"{folders[0]}: the reports there were not renewed: {error.strerror}."
            click.echo(printable(f"{problem} --out FILE writes one elsewhere."), err=True)
    show(analysis, format_name, out)
    if fail_on_regression:
        exit_by_gate(analysis)
