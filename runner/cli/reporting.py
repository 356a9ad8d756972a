"""How every command prints a report."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from casekit.text import aligned

if TYPE_CHECKING:
    from runner.reports.document import Block
    from runner.reports.report import Report


def show_stored(found: "Report") -> None:
    """Prints the brief form of a report that was stored in its results folder."""
    from casekit.files import shown

    where = shown(found.analysis.folders[0].path)
    show_brief(found, f"All tables are in {where}/report.md, and the trials are in report.html.")


def show_brief(found: "Report", rest: str) -> None:
    """Laid out for a terminal if standard output is one, and else as Markdown."""
    from runner.reports.document import as_markdown
    from runner.reports.tables import brief

    write = as_terminal_text if sys.stdout.isatty() else as_markdown
    click.echo(write(brief(found.analysis, rest)), nl=False)


def as_terminal_text(blocks: Iterable["Block"]) -> str:
    return "\n\n".join("\n".join(_terminal_lines(block)) for block in blocks) + "\n"


def _terminal_lines(block: "Block") -> Iterator[str]:
    from runner.reports.document import Bullets, Heading, Paragraph, Table, one_line

    def wrapped(text: str, bullet: str = "") -> str:
        return textwrap.fill(
            one_line(text),
            shutil.get_terminal_size().columns,
            initial_indent=bullet,
            subsequent_indent=" " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )

    match block:
        case Heading(_, text):
            yield click.style(wrapped(text), bold=True, underline=True)
        case Paragraph(text, strong, colour):
            yield click.style(wrapped(text), bold=strong, fg=colour or None)
        case Bullets(items):
            yield from (wrapped(item, "- ") for item in items)
        case Table(header, rows):
            yield from aligned([list(map(one_line, row)) for row in (header, *rows)], header=True)
