"""How every command prints a report."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from casekit.text import aligned, printable

if TYPE_CHECKING:
    from runner.reports.document import ReviewBlock
    from runner.reports.report import Report


def show_stored(found: "Report") -> None:
    """Prints the brief form of a report that was stored in its results folder."""
    from casekit.files import shown

    where = shown(found.analysis.folders[0].path)
    show_brief(found, f"All tables are in {where}/report.md, and the trials are in report.html.")


def show_brief(found: "Report", rest: str) -> None:
    """Laid out for a terminal if standard output is one, and else as Markdown."""
    from runner.reports.brief import brief
    from runner.reports.document import as_markdown

    write = as_terminal_text if sys.stdout.isatty() else as_markdown
    click.echo(write(brief(found.analysis, rest)), nl=False)


def as_terminal_text(blocks: Iterable["ReviewBlock"]) -> str:
    return "\n\n".join("\n".join(_terminal_lines(block)) for block in blocks) + "\n"


def _terminal_lines(block: "ReviewBlock") -> Iterator[str]:
    from runner.reports.document import Bullets, Code, Finding, Heading, Paragraph, Table, one_line

    def wrapped(text: str, bullet: str = "") -> str:
        return textwrap.fill(
            one_line(text),
            shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize,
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
        case Code(text, _):
            yield from (f"    {printable(line)}".rstrip() for line in text.rstrip().splitlines())
        case Finding(text, facts, trials):
            yield click.style(wrapped(text, "- "), bold=True)
            if trials:
                others = f" (and {len(trials) - 1:,} more)" if len(trials) > 1 else ""
                facts = (*facts, ("see", f"runner review {shlex.quote(trials[0].folder)}{others}"))
            yield from (wrapped(fact, f"  {name + ':':<14} ") for name, fact in facts)
        case Table(header, rows):
            yield from aligned([list(map(one_line, row)) for row in (header, *rows)], header=True)
