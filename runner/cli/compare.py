"""`runner compare`."""

from pathlib import Path

import click

from runner.cli.options import names
from runner.cli.reporting import exit_by_gate, reporting_options, show


@click.command()
@click.option(
    "--conditions",
    callback=names,
    metavar="A,B",
    help="The conditions to show, in this order.  [default: all]",
)
@reporting_options
def compare(
    folders: tuple[Path, ...],
    conditions: tuple[str, ...],
    reference: str | None,
    fail_on_regression: bool,
    margin: float,
    format_name: str | None,
    out: Path | None,
) -> None:
    """Tell whether a condition is better or worse than another, or than it was before.

    Give the older folder first. A condition whose assets or settings differ between folders
    becomes one arm for each, named CONDITION@FOLDER. Trials with the same key are pooled.
    Nothing is written into the folders.
    """
    from runner.reports.analysis import open_analysis

    analysis = open_analysis("compare", folders, conditions, reference, margin)
    show(analysis, format_name, out)
    if fail_on_regression:
        exit_by_gate(analysis)
