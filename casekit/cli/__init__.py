"""The `casekit` command: arguments and printing only.

A command's module imports only click at the top, so that `--help` stays fast.
"""

import click

from casekit.cli.base import Commands

COMMANDS = {
    "new": "casekit.cli.new:new",
    "mine": "casekit.cli.mine:mine",
    "validate": "casekit.cli.validate:validate",
    "try": "casekit.cli.try_answer:try_answer",
    "refresh": "casekit.cli.refresh:refresh",
    "export": "casekit.cli.export:export",
    "inspect": "casekit.cli.inspect:inspect",
    "query": "casekit.cli.query:query",
    "recipes": "casekit.cli.recipes:recipes",
    "synth": "casekit.cli.synth:synth",
}


@click.group(cls=Commands, table=COMMANDS)
@click.version_option(package_name="casekit")
def main() -> None:
    """Write eval cases from Perfetto traces, and check that they are sound."""
