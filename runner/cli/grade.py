"""`runner grade`."""

from pathlib import Path
from typing import Any

import click

from casekit.cli.base import suite_option
from casekit.text import counted, printable
from runner.cli.judge_options import call_options


@click.command()
@click.argument(
    "results", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@suite_option
@click.option("--skip-llm", is_flag=True, help="Use stored verdicts and claims, and ask no model.")
@call_options
def grade(results: Path, suite_root: Path, **options: Any) -> None:
    """Grade stored trials again, without running the agent.

    Uses today's graders, and the judge that the run used unless another is named. Lists the
    verdicts that changed, and prints the report. Exits 1 if a fault leaves trials without a score.
    """
    from runner.api import grade as api
    from runner.cli.progress import live_progress
    from runner.cli.reporting import show_stored

    given = {name: value for name, value in options.items() if value is not None}
    with live_progress():
        result = api.grade(results, suite=suite_root, **given)
    changes = result.changes
    heading = f"Graded {counted(len(result.trials), 'trial')}, and "
    heading += f"{counted(len(changes), 'verdict')} changed:" if changes else "no verdict changed."
    click.echo(printable("\n".join([heading, *(f"- {change}" for change in changes), ""])))
    show_stored(result.report)
    if result.fault:
        raise result.fault
    raise SystemExit(1 if result.unscored else 0)
