"""What `runner report` and `runner compare` share: their options, and how they show a report."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.cli.options import Amount, stacked

if TYPE_CHECKING:
    from runner.reports.analysis import Analysis

SUFFIXES = {".md": "markdown", ".html": "html", ".json": "json", ".csv": "csv", ".xml": "junit"}

reporting_options = stacked(
    click.argument(
        "folders",
        metavar="DIR...",
        nargs=-1,
        required=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
    ),
    click.option(
        "--reference",
        metavar="CONDITION",
        help="Compare every other condition with this one, or, given as CONDITION@FOLDER, the "
        "other versions of that condition.  "
        "[default: a condition's earlier version, else baseline, else the first]",
    ),
    click.option(
        "--fail-on-regression",
        is_flag=True,
        help="Exit 1 if a difference's whole interval lies below minus the margin, "
        "and 2 if too few scored pairs are left to tell.",
    ),
    click.option(
        "--margin",
        type=Amount(0, 1),
        default=0,
        show_default=True,
        metavar="SCORE",
        help="A drop in mean score that is not a regression, such as 0.05.",
    ),
    click.option(
        "--format",
        "format_name",
        type=click.Choice(list(SUFFIXES.values())),
        help="The whole report in this format.  [default: by the suffix of --out, else markdown]",
    ),
    click.option(
        "--out",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the report to this file, and print the tables.",
    ),
)


def show(analysis: "Analysis", format_name: str | None, out: Path | None) -> None:
    from casekit.files import write_atomic
    from runner.reports import render
    from runner.reports.brief import brief
    from runner.reports.document import as_terminal_text

    if out:
        write_atomic(
            out, render(analysis, format_name or SUFFIXES.get(out.suffix.lower(), "markdown"))
        )
    if format_name and not out:
        click.echo(render(analysis, format_name), nl=False)
    elif sys.stdout.isatty():
        whole = "For all tables, add --format markdown. For the trials, add --out FILE.html."
        click.echo(as_terminal_text(brief(analysis, whole)), nl=False)
    else:
        click.echo(render(analysis, "markdown"), nl=False)


def exit_by_gate(analysis: "Analysis") -> None:
    from runner.reports.document import one_line
    from runner.reports.gate import overall, rulings

    found = rulings(analysis)
    for ruling in found:
        click.echo(one_line(str(ruling)), err=True)
    click.get_current_context().exit(int(overall(found)))
