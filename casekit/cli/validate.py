"""`casekit validate`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from casekit.cli.base import suite_option, trace_processor_option
from casekit.text import printable


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--only",
    metavar="CHECKS",
    multiple=True,
    help="Run only these, with commas between: lint, truth, graders, baseline.",
)
@click.option("--fix", is_flag=True, help="First make the repairs whose meaning is certain.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@click.option("--no-cache", is_flag=True, help="Use nothing from earlier runs, and keep nothing.")
@click.option(
    "--results",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take baseline evidence from the trials in this results folder.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    show_default=True,
    help="`github` prints annotations for GitHub Actions.",
)
@suite_option
@trace_processor_option
def validate(
    paths: tuple[Path, ...], strict: bool, form: str, suite_root: Path, **options: Any
) -> None:
    """Check that cases are sound, before money is spent on them.

    \b
    lint      what YAML or the runner would read differently from what was meant
    truth     each expected value, against its SQL on the trace
    graders   the graders, on right and on nearly right answers
    baseline  whether a measured baseline fails the case often enough

    PATH is a suite, a folder of cases, a case or its id, or a file in one. The default is the
    suite's cases. Exits 1 on an error, and 2 if there is no case.
    """
    import casekit
    from casekit.cli.findings import FORMATS
    from casekit.files import shown

    source = click.get_current_context().get_parameter_source("suite_root")
    suite = None if source is ParameterSource.DEFAULT else suite_root
    report = casekit.validate(*paths, suite=suite, **options)
    for fixed in report.fixed:
        click.echo(printable(f"{shown(fixed.path)}:{fixed.line}: fixed {fixed.rule}"), err=True)
    click.echo(FORMATS[form](report))
    failing = ("error", "warning") if strict else ("error",)
    raise SystemExit(int(any(finding.severity in failing for finding in report)))
