"""`casekit query`."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import click

from casekit.cli.base import trace_processor_option
from casekit.errors import CasekitError
from casekit.text import printable


def _not_an_option(context: click.Context, _: click.Parameter, word: object) -> object:
    """SQL may open with a comment, whose line ends. Any other such word is a mistyped option."""
    if str(word).startswith("-") and word != "-" and "\n" not in str(word):
        raise click.NoSuchOption(str(word), ctx=context)
    return word


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("trace", type=click.Path(readable=False, path_type=Path), callback=_not_an_option)
@click.argument("sql", required=False, callback=_not_an_option)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the rows.",
)
@trace_processor_option
def query(trace: Path, sql: str | None, form: str, trace_processor: Path | None) -> None:
    """Run PerfettoSQL on a trace.

    Prints the rows of the last statement in SQL. With `-` for SQL, reads it from standard input.
    A repeated query comes from the cache.

    Without SQL it is a shell, which keeps the trace loaded, and runs each statement that you type
    or pipe once its `;` has come. What a statement includes or creates stays for the next.

    \b
    casekit query launch.pftrace "SELECT name, dur FROM slice ORDER BY dur DESC LIMIT 5"
    casekit query launch.pftrace < questions.sql
    """
    import casekit
    from casekit.cli.tables import RENDERERS

    if isinstance(sys.stdin, io.TextIOWrapper) and sql in (None, "-"):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    if sql is not None:
        sql = sys.stdin.read() if sql == "-" else sql
        table = casekit.query(trace, sql, trace_processor=trace_processor)
        sys.stdout.writelines(RENDERERS[form](table))
        return
    failed, at_terminal = False, sys.stdin.isatty()
    with casekit.open_trace(trace, trace_processor=trace_processor) as loaded:
        for statement in _statements(at_terminal):
            try:
                table = loaded.query(statement, keep_state=True)
            except CasekitError as error:
                failed = True
                click.echo(printable(f"Error: {error.message}"), err=True)
            except KeyboardInterrupt:
                if not at_terminal:
                    raise
                click.echo(
                    "Stopped. What earlier statements included or created is gone.", err=True
                )
            else:
                sys.stdout.writelines(RENDERERS[form](table) if table.columns else ())
                sys.stdout.flush()
    raise SystemExit(CasekitError.exit_code if failed and not at_terminal else 0)


def _statements(at_terminal: bool) -> Iterator[str]:
    """Each statement on standard input, as soon as it is whole."""
    from casekit.engine.sql import tokens

    if at_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401 (It gives `input` editing and a history.)
        click.echo("End a statement with `;`, and the shell with Ctrl-D.", err=True)
    pending = ""
    while True:
        try:
            line = input(("... " if pending.strip() else "sql> ") if at_terminal else "")
        except EOFError:
            break
        except KeyboardInterrupt:
            if not at_terminal:
                raise
            click.echo()
            pending = ""
            continue
        pending += f"{line}\n"
        ends = [token.end() for token in tokens(pending) if token[0] == ";"] if ";" in line else []
        whole = [pending[start:end].strip() for start, end in pairwise([0, *ends])]
        pending = pending[max(ends, default=0) :]
        yield from (statement for statement in whole if len(tokens(statement)) > 1)
    if tokens(pending):
        yield pending
