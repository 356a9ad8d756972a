"""`runner doctor`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import printable


@click.command()
@suite_option
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="An agent that must be ready. Repeatable.  [default: any of claude, codex and gemini]",
)
def doctor(suite_root: Path, agents: tuple[str, ...]) -> None:
    """Check that this machine can run trials, without calling a model.

    Tries each promise of the sandbox from a shell inside it, and starts each agent's CLI there.
    Looks for logins, starts each condition's tools, and sees which of its skills a model would be
    told of. Exits 1 if a check fails.
    """
    from runner.api.doctor import Status, doctor

    checks = doctor(suite=suite_root, agent=agents)
    for check in checks:
        says = check.says.replace("\n", "\n      ")
        click.echo(printable(f"{check.status:<5} {check.subject}: {says}"))
    raise SystemExit(1 if any(check.status is Status.FAIL for check in checks) else 0)
