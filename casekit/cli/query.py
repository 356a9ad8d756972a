"""`casekit query`."""

import sys
from pathlib import Path

import click

from casekit.cli.base import trace_processor_option
from casekit.text import printable


@click.command()
@click.argument("trace", type=click.Path(readable=False, path_type=Path))
@click.argument("sql")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the rows.",
)
@trace_processor_option
def query(trace: Path, sql: str, form: str, trace_processor: Path | None) -> None:
    """Run PerfettoSQL on a trace.

    Prints the rows of the last statement in SQL. With `-` for SQL, reads it from standard input.

    \b
    casekit query launch.pftrace "SELECT name, dur FROM slice ORDER BY dur DESC LIMIT 5"
    """
    from casekit.engine.render import RENDERERS
    from casekit.engine.trace import open_trace
    from casekit.files import shown

    if sql == "-":
        sql = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    with open_trace(trace, trace_processor) as loaded:
        for warning in loaded.health.warnings:
            click.echo(printable(f"Warning: {shown(trace)}: {warning}."), err=True)
        table = loaded.query(sql)
    sys.stdout.writelines(RENDERERS[form](table))
