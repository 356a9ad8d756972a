"""What the `casekit` and `runner` commands share."""

import errno
import gc
import importlib
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from casekit.errors import CasekitError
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
    envvar="CASEKIT_TRACE_PROCESSOR",
    show_envvar=True,
    help="A native trace_processor binary to use in place of the embedded one.",
)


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
        # suite goes to collections that find nothing.
        gc.set_threshold(100_000)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except CasekitError as error:
            raise CasekitError(printable(error.message)) from error
        except UnicodeEncodeError as error:
            if error.encoding.startswith("utf"):
                raise
            advice = "cannot be a name in this locale. Set PYTHONUTF8=1."
            raise CasekitError(printable(f"{error.object[:200]}: {advice}")) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            where = f"{error.filename}: " if error.filename else ""
            raise CasekitError(printable(f"{where}{error.strerror or error}")) from error
