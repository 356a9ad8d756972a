"""The `runner` command: arguments and printing only.

A command's module imports only click at the top, so that `--help` stays fast.
"""

import os

import click

from casekit.cli.base import Commands

COMMANDS = {
    "run": "runner.cli.run:run",
    "calibrate": "runner.cli.calibrate:calibrate",
    "grade": "runner.cli.grade:grade",
    "report": "runner.cli.compare:report",
    "compare": "runner.cli.compare:compare",
    "review": "runner.cli.review:review",
    "audit": "runner.cli.audit:audit",
    "label": "runner.cli.label:label",
    "setup": "runner.cli.setup:setup",
    "doctor": "runner.cli.doctor:doctor",
}


@click.group(cls=Commands, table=COMMANDS)
@click.version_option(package_name="casekit")
@click.pass_context
def main(context: click.Context) -> None:
    """Run coding agents on eval cases, grade the trials and compare conditions."""
    # Reports import SciPy for two scalar functions, and idle BLAS threads would spin on every core.
    # Where agents run, the environment stays as the user set it.
    if context.invoked_subcommand not in ("run", "calibrate"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
