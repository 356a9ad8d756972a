"""Headings, lines and tables of plain text, written as Markdown or to a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from casekit.cli.base import printable

# It ends where a backslash must go. An underscore inside a word means nothing to Markdown.
_MARKUP = re.compile(
    r"""
      (?=[\\`*\[\]<>|~&]) | (?<![^\W_])(?=_) | (?=_(?![^\W_]))
    | ^(?=[#+-][-#\ ]) | ^\d+(?=[.)]\ )   # a heading, a rule or a list
    | (?=://) | www(?=\.)                 # a link
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Bullets | Table


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_markdown_lines(block)) for block in blocks) + "\n"


def _markdown_lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            yield f"{'#' * level} {_escaped(text)}"
        case Paragraph(text, strong):
            yield f"**{_escaped(text)}**" if strong else _escaped(text)
        case Bullets(items):
            yield from (f"- {_escaped(item)}" for item in items)
        case Table(header, rows):
            yield _markdown_row(header)
            yield "|" + "---|" * len(header)
            yield from map(_markdown_row, rows)


def _markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


@lru_cache(maxsize=4096)
def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\g<0>\\", one_line(text))


def print_to_terminal(blocks: Iterable[Block]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as Grid

    console = Console(markup=False, emoji=False, highlight=False)
    for block in blocks:
        match block:
            case Heading(_, text):
                console.print(one_line(text), style="bold underline")
            case Paragraph(text, strong):
                console.print(one_line(text), style="bold" if strong else None)
            case Bullets(items):
                grid = Grid.grid(Column(), Column(overflow="fold"), padding=(0, 1))
                for item in items:
                    grid.add_row("-", one_line(item))
                console.print(grid)
            case Table(header, rows):
                columns = (Column(one_line(name), overflow="fold") for name in header)
                grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
                for row in rows:
                    grid.add_row(*map(one_line, row))
                console.print(grid)
        console.print()
