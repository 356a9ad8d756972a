"""`runner calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from casekit.text import aligned
from runner.cli.options import Command, run_options
from runner.cli.progress import live_progress
from runner.cli.run import show_dry_run
from runner.planning.settings import CalibrateSettings


def _chance(name: str, meaning: str) -> Callable[[Command], Command]:
    flag, default = f"--{name.replace('_', '-')}", getattr(CalibrateSettings, name)
    return click.option(flag, default=default, show_default=True, metavar="P", help=meaning)


@click.command()
@run_options
@_chance("easy_rate", "A baseline that fails at most this often passes the case.")
@_chance("hard_rate", "A baseline that fails at least this often fails the case.")
@_chance("alpha", "The accepted chance of finding that it fails, when it passes.")
@_chance("beta", "The accepted chance of finding that it passes, when it fails.")
@click.option(
    "--max-trials",
    type=int,
    metavar="N",
    help="Leave a case undecided after so many trials.  [default: --runs, or else twice the "
    "trials of a fixed design, which is 26 at the default rates]",
)
def calibrate(suite_root: Path, **options: Any) -> None:
    """Find the cases on which knowing the method helps.

    Runs a baseline on each case until a sequential test ends, then a few times with the case's
    hint, and writes the result to the case's baseline.json. The default condition is a baseline
    that has trace_processor, or else `baseline`. Without --out, trials go to one folder for each
    agent and model under results/, and evidence that still holds is not measured again. Exits as
    `run` does.
    """
    from runner.api import calibrate as api

    with live_progress():
        result = api.calibrate(suite=suite_root, **options)
    if not isinstance(result, api.CalibrateResult):
        show_dry_run(result)
        click.echo("Those trials are certain to be needed. Their results decide how many follow.")
        return
    for line in aligned(
        (case, found.verdict, str(found))
        if found
        else (case, "unmeasured", f"{condition} has no trial that counts")
        for (condition, case), found in result.evidence.items()
    ):
        click.echo(line)
    raise SystemExit(0 if result.run is None or result.run.is_complete else 1)
