"""`runner doctor`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import printable

_AGENTS = ("claude", "codex", "gemini")


@click.command()
@suite_option
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(_AGENTS),
    help="An agent that must be ready. Repeatable.  [default: any one of them]",
)
def doctor(suite_root: Path, agents: tuple[str, ...]) -> None:
    """Check that this machine can run trials, without calling a model.

    Tries each promise of the sandbox from a shell inside it, starts each agent's CLI there, and
    looks for logins and for the assets of each condition. Exits 1 if a check fails.
    """
    from runner.planning.doctor import Status, examine

    failed = False
    for check in examine(suite_root, agents or _AGENTS, all_needed=bool(agents)):
        says = check.says.replace("\n", "\n      ")
        click.echo(printable(f"{check.status:<5} {check.subject}: {says}"))
        failed |= check.status is Status.FAIL
    raise SystemExit(1 if failed else 0)
