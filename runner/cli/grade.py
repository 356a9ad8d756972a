"""`runner grade`."""

import os
from pathlib import Path
from typing import Any

import click

from casekit.cli.base import suite_option
from casekit.text import printable
from runner.cli.options import judge_options, retries_option
from runner.planning.settings import GradeSettings


@click.command()
@click.argument(
    "results", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@suite_option
@click.option(
    "--skip-llm", is_flag=True, help="Keep the judge's stored verdicts, and ask no judge."
)
@judge_options
@click.option(
    "--jobs",
    type=click.IntRange(1, 1000),
    default=3,
    show_default=True,
    metavar="N",
    help="Questions to the judge at a time.",
)
@retries_option
@click.option("--no-sandbox", is_flag=True, help="Start the claude judge outside a sandbox.")
def grade(results: Path, **options: Any) -> None:
    """Grade stored trials again, without running the agent.

    Uses today's graders, and the judge that the run used unless another is named. Lists the
    verdicts that changed, and prints the report. Exits 1 if a fault leaves trials without a score.
    """
    # A large grading is short enough for it to show that threads spin when the statistics load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from casekit.text import counted
    from runner.api.grade import grade_folder

    regrading = grade_folder(results, GradeSettings(**options))
    changes = regrading.changes
    heading = f"Graded {counted(len(regrading.trials), 'trial')}, and "
    heading += f"{counted(len(changes), 'verdict')} changed:" if changes else "no verdict changed."
    lines = [heading, *(f"- {change}" for change in changes), ""]
    click.echo(printable("\n".join(lines)))
    click.echo(regrading.report, nl=False)
    if regrading.fault:
        raise regrading.fault
    raise SystemExit(1 if any(trial.unscored for trial in regrading.trials) else 0)
