"""`casekit new`."""

from pathlib import Path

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
    help="The trace. Give it twice, the earlier one first, for a recipe that compares two.",
)
@click.option("--recipe", metavar="NAME", help="The recipe.  [default: the one named in ID]")
@click.option("--process", metavar="NAME|PID", help="The app to ask about, where several fit.")
@click.option("--trap", is_flag=True, help="Ask about something that the trace provably lacks.")
@click.option("--sql", metavar="QUERY", help="Grade the values that this query returns.")
@click.option("--question", metavar="TEXT", help="With --sql: the prompt. {trace} is the file.")
@click.option(
    "--unit",
    metavar="UNIT",
    help="With --sql: the unit of its numbers.  [default: by column, as in total_ms]",
)
@click.option("--force", is_flag=True, help="Replace a case that exists and differs.")
@suite_option
@trace_processor_option
def new(
    case_id: str,
    traces: tuple[Path, ...],
    recipe: str | None,
    process: str | None,
    trap: bool,
    sql: str | None,
    question: str | None,
    unit: str | None,
    force: bool,
    suite_root: Path,
    trace_processor: Path | None,
) -> None:
    """Write a case from a trace.

    The case goes in cases/ID: a question, and a grader for each fact that SQL on the trace gives.
    A trace in the repository is referred to, and any other is copied into the case.
    """
    from casekit.authoring.new import Order, draft_from_files
    from casekit.authoring.own_query import OwnQuery
    from casekit.authoring.recipe import Catalog
    from casekit.authoring.store import case_folder, save
    from casekit.files import shown
    from casekit.suite.load import grader_files, load_suite

    if sql is None and (question or unit):
        raise click.UsageError("--question and --unit go with --sql.")
    if sql is not None and (recipe or not sql.strip()):
        raise click.UsageError("--sql needs a query, and takes the place of --recipe.")
    suite = load_suite(suite_root)
    folder, catalog = case_folder(suite, case_id), Catalog.of_suite(suite.root)
    if sql is None:
        order = Order(catalog.load(recipe or catalog.named_in(case_id)), process, trap)
    else:
        order = Order(OwnQuery(sql.strip() + "\n", question, unit), process, trap)
    draft = draft_from_files(order, traces, trace_processor)
    outcome = save(draft, folder, suite, force)
    click.echo(printable(f"{outcome.capitalize()} {shown(folder)}"))
    for sentence in draft.summary:
        click.echo(printable(f"  {sentence}"))
    own = [path.name for path in grader_files(folder) if path.stem not in draft.graders]
    kept = [f"Kept your own {', '.join(own)}. Check that they still fit."] if own else []
    for remark in (*draft.remarks, *(kept if outcome == "replaced" else ())):
        click.echo(printable(remark), err=True)
