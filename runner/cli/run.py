"""`runner run`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casekit.files import shown
from casekit.text import aligned, counted, printable
from runner.cli.options import run_options, share
from runner.cli.progress import live_progress

if TYPE_CHECKING:
    from runner.trials.dry_run import DryRun


@click.command()
@run_options
@click.option(
    "--informative",
    is_flag=True,
    help="Only cases that `calibrate` found informative or costly for this agent and model.",
)
@click.option(
    "--until-decided",
    is_flag=True,
    help="Run round by round, up to --runs, and stop once every comparison is settled.",
)
@click.option(
    "--score-margin",
    callback=share,
    metavar="SHARE",
    help="With --until-decided, scores this close count as equal.  [default: 0.05]",
)
@click.option(
    "--cost-margin",
    callback=share,
    metavar="SHARE",
    help="With --until-decided, costs this close count as equal.  [default: 10%]",
)
def run(suite_root: Path, **options: Any) -> None:
    """Run an agent on cases, grade the trials and print a report.

    Every selected case runs in every condition, each trial in a fresh sandbox. Running again with
    the same --out runs only what is missing or unscored. Exits 0 whatever the scores, 1 if trials
    lack a score or --max-cost cut the run short, and 2 if the run could not start or go on.
    """
    from runner.api import run as api
    from runner.cli.reporting import show_stored

    try:
        with live_progress():
            result = api.run(suite=suite_root, **options)
    except api.RunStopped as stopped:
        show_stored(stopped.result.report)
        raise
    if not isinstance(result, api.RunResult):
        show_dry_run(result)
        return
    show_stored(result.report)
    raise SystemExit(0 if result.is_complete else 1)


def show_dry_run(plan: "DryRun") -> None:
    click.echo(printable("\n".join(_dry_run_lines(plan))))


def _dry_run_lines(plan: "DryRun") -> Iterator[str]:
    rows = [("condition", "case", "trials", "to run", "cost")]
    for place, task in plan.tasks.items():
        cost = "unknown" if task.cost.unknown else str(task.cost)
        rows.append((*place, str(task.trials), str(task.to_run), cost))
    yield from aligned(rows, right=(2, 3, 4))
    yield ""
    yield from (f"{name}: {command}" for name, command in plan.commands.items())
    yield f"Judge: {plan.judge or 'none'}"
    total = plan.total
    yield (
        f"{counted(total.to_run, 'trial')} to run of {total.trials:,}, "
        f"and {plan.to_grade:,} to grade again, in {shown(plan.out)}."
    )
    if plan.likely:
        likely = f"{plan.likely.cost} for {counted(plan.likely.to_run, 'trial')}"
        yield f"Going by earlier results: likely {likely}, and at most {total.cost}."
    else:
        yield f"Going by earlier results: {total.cost}."
