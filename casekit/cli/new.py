"""`casekit new`."""

from pathlib import Path
from typing import Any

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.text import printable


@click.command()
@click.argument("case_id", metavar="ID")
@click.option(
    "--trace",
    "traces",
    type=click.Path(path_type=Path),
    multiple=True,
    required=True,
    help="The trace. Give it twice, the earlier one first, to compare two.",
)
@click.option("--recipe", metavar="NAME", help="The recipe.  [default: the one named in ID]")
@click.option("--process", metavar="NAME|PID", help="The app to ask about, where several fit.")
@click.option("--trap", is_flag=True, help="Ask about something that the trace provably lacks.")
@click.option("--sql", metavar="QUERY", help="Grade the values that this query returns.")
@click.option("--question", metavar="TEXT", help="The prompt, in your words. {trace} is the file.")
@click.option(
    "--unit",
    metavar="UNIT",
    help="With --sql: the unit of its numbers.  [default: by column, as in total_ms]",
)
@click.option("--force", is_flag=True, help="Replace a case that exists and differs.")
@suite_option
@trace_processor_option
def new(case_id: str, traces: tuple[Path, ...], suite_root: Path, **options: Any) -> None:
    """Write a case from a trace.

    The case goes in cases/ID: a question, a hint, and a grader for each fact that SQL on the trace
    gives. A trace in the repository is referred to, and any other is copied once into traces/.
    """
    from casekit.api import authoring
    from casekit.files import shown

    written = authoring.new(case_id, trace=traces, suite=suite_root, **options)
    click.echo(printable(f"{written.status.capitalize()} {shown(written.folder)}"))
    for sentence in written.facts:
        click.echo(printable(f"  {sentence}"))
    for remark in written.remarks:
        click.echo(printable(remark), err=True)
