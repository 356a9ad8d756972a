"""`runner report` and `runner compare`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from runner.cli.options import stacked
from runner.cli.reporting import show_brief

if TYPE_CHECKING:
    from runner.reports.report import Report

_options = stacked(
    click.argument(
        "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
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
        help="Exit 1 if the score clearly dropped by more than the margin, or a case tagged "
        "`regression` broke, and 2 if something was not measured.",
    ),
    click.option(
        "--margin",
        type=float,
        default=0,
        show_default=True,
        metavar="SCORE",
        help="A drop in mean score that is not a regression, such as 0.05.",
    ),
    click.option(
        "--max-increase",
        multiple=True,
        metavar="EFFORT=N%",
        help="Also exit 1 if cost, tokens, time or calls clearly rose by more than this, as in "
        "cost=25%. It implies --fail-on-regression, and can be repeated.",
    ),
    click.option(
        "--format",
        type=click.Choice(["markdown", "html", "json", "csv", "junit"]),
        help="The whole report in this format.  [default: by the suffix of --out, else markdown]",
    ),
    click.option(
        "--out",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the report to this file, and print the tables.",
    ),
)


@click.command()
@_options
def report(folders: tuple[Path, ...], fail_on_regression: bool, **options: Any) -> None:
    """Report on a run: the headline, score and effort with intervals, graders and indicators.

    For one folder, it also writes aggregate.json, report.md and report.html there. Several
    folders are merged as shards of one run, and nothing is written into them.
    """
    from runner.api import compare as api

    _finish(api.report(*folders, **options), fail_on_regression, options)


@click.command()
@click.option(
    "--conditions",
    default="",
    metavar="A,B",
    help="The conditions to show, in this order.  [default: all]",
)
@_options
def compare(folders: tuple[Path, ...], fail_on_regression: bool, **options: Any) -> None:
    """Tell whether a condition is better or cheaper than another, or than it was before.

    Give the older folder first. A condition whose assets or settings differ between folders
    becomes one arm for each, named CONDITION@FOLDER. Trials with the same key are pooled.
    Nothing is written into the folders.
    """
    from runner.api import compare as api

    _finish(api.compare(*folders, **options), fail_on_regression, options)


def _finish(found: "Report", fail_on_regression: bool, options: dict[str, Any]) -> None:
    """Prints the report, and exits with the gate's status if that was asked for."""
    from runner.reports.document import one_line

    if options["format"] and not options["out"]:
        click.echo(found.render(options["format"]), nl=False)
    elif sys.stdout.isatty():
        rest = "For all tables, add --format markdown. For the trials, add --out FILE.html."
        show_brief(found, rest)
    else:
        click.echo(found.render(), nl=False)
    if fail_on_regression or options["max_increase"]:
        for check in found.gate.checks:
            click.echo(one_line(str(check)), err=True)
        click.get_current_context().exit(int(found.gate.status))
