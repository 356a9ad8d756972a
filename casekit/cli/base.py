"""What the `casekit` and `runner` commands share."""

import atexit
import gc
import importlib
import io
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from casekit.api import NATIVE_VARIABLE
from casekit.errors import CasekitError, as_casekit_errors
from casekit.text import printable

INTERRUPTED = 130

suite_option = click.option(
    "--suite",
    "suite_root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that holds cases/ and conditions.json.  [default: the working directory]",
)

trace_processor_option = click.option(
    "--trace-processor",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar=NATIVE_VARIABLE,
    show_envvar=True,
    help="A native trace_processor binary to use in place of the embedded one.",
)


class _Notes(logging.Handler):
    """Shows on standard error what the two packages log at INFO: their notes for the user."""

    def emit(self, record: logging.LogRecord) -> None:
        # Looked up at each call, because a live display stands in for the stream while it lasts.
        click.echo(printable(record.getMessage()), file=sys.stderr)


@contextmanager
def _notes_shown() -> Iterator[None]:
    handler, loggers = _Notes(), [logging.getLogger(name) for name in ("casekit", "runner")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
            logger.removeHandler(handler)


class Commands(click.Group):
    """A group that imports only the command that is called, and never shows a traceback."""

    def __init__(self, *args: Any, table: Mapping[str, str], **kwargs: Any) -> None:
        """`table` maps a command's name to the `module:function` that defines it."""
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **kwargs)
        self.table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.table:
            return None
        module, _, function = self.table[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(module), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Commands keep what they load, and at Python's default a fifth of their time on a large
        # suite goes to collections that find nothing. So does the one at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            with _notes_shown(), as_casekit_errors():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except CasekitError as error:
            raise CasekitError(printable(error.message)) from error
