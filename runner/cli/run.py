"""`runner run`."""

import click

from casekit.text import printable
from runner.cli.options import run_options
from runner.planning.settings import Settings


@click.command()
@run_options
def run(settings: Settings) -> None:
    """Run an agent on cases, grade the trials and print a report.

    Every selected case runs in every condition, each trial in a fresh sandbox. Running again with
    the same --out runs only what is missing or unscored. Exits 0 whatever the scores, 1 if a fault
    left trials without a score, and 2 if the run could not start or go on.
    """
    from runner.api.run import execute
    from runner.planning.plan import make_plan
    from runner.trials.schedule import Listed

    plan = make_plan(settings)
    if settings.dry_run:
        from runner.trials.dry_run import describe

        click.echo(printable(describe(plan, plan.trials())))
        return
    summary = execute(plan, Listed(plan.trials()))
    click.echo(summary.report, nl=False)
    if summary.fault:
        raise summary.fault
    raise SystemExit(1 if summary.unscored else 0)
