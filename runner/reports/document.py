"""Headings, lines and tables of plain text, and how they are written as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from casekit.text import printable
from runner.reports.arms import TrialRef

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
    colour: str = ""
    """On a terminal."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Code:
    """Text whose lines are kept as they are."""

    text: str
    language: str = ""


@dataclass(frozen=True)
class Finding:
    text: str
    facts: Sequence[tuple[str, str]] = ()
    """Each with its name."""
    trials: Sequence[TrialRef] = ()
    """Those that show it."""


Block = Heading | Paragraph | Bullets | Table
ReviewBlock = Block | Code | Finding
"""A review is written for a terminal and for the page, and not as Markdown."""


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
    # Behind a space nothing starts a line, and in a cell nothing can start a list or a heading.
    return f"|{'|'.join(_escaped(cell, ' ') + ' ' for cell in cells)}|"


@lru_cache(maxsize=4096)
def _escaped(text: str, lead: str = "") -> str:
    return _MARKUP.sub(r"\g<0>\\", lead + one_line(text))
