"""An answer as passages: lines of prose and cells of tables, each with what stands above it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from casekit.grading.check import Span

_LINE = re.compile(r"[^\n]+|\n(?=[ \t]*\n)")
_HEADING = re.compile(r"(#{1,6}) +|(?=\*\*[^*0-9]+\*\*:? *$)")
_ITEM = re.compile(r"[ \t>]*(?:(?:[-*+•]|[0-9]{1,2}[.)]) +)?")
_RULE = re.compile(r"[-=:|+ \t─-╿]*$|[ \t]*(?:```|~~~)")
_OPENS = re.compile(r"[:：{\[][ *]*$")
_KEY = re.compile(r"""["']?[\w ./()-]{1,40}["']?(?:: |=)""")
# Each starts with its sign and then looks behind, which is many times faster to search for.
_CELL_BORDERS = (
    re.compile(r"[|│](?<!\\.)"),
    re.compile(r"\t"),
    re.compile(r',(?<! ,)(?! )(?=(?:[^"]*"[^"]*")*[^"]*$)'),
    re.compile(r";(?! )"),
    re.compile(r"  (?<=\S  ) *(?=\S)"),
)
_NUMERIC = re.compile(r"""[\s*`"~≈+−-]*[0-9][0-9.,\s]*[^0-9\s]{0,4}[\s*`"]*(?:\(.*\))?\s*$""")
_LONGEST_ROW = 2000
_WRAPPED_AT = 50
_BOLD_LEVEL = 7


class Cell(NamedTuple):
    table: int
    row: int
    column: int
    header: str
    labels: str
    """The words in its row."""


class Passage(NamedTuple):
    start: int
    end: int
    block: int
    """Passages of one paragraph, list or table have the same."""
    above: tuple[str, ...]
    """Parent items, the line that leads in, and headings, nearest first."""
    cell: Cell | None = None
    is_heading: bool = False


class _Outline:
    def __init__(self) -> None:
        self.headings: list[tuple[int, str]] = []
        self.parents: list[tuple[int, str]] = []
        self.lead: tuple[str, ...] = ()
        self.last = ""
        self.block = 0

    def heading(self, level: int, text: str) -> None:
        self.headings = [*(h for h in self.headings if h[0] < level), (level, text)]
        self.parents, self.lead, self.last = [], (), ""
        self.block += 1

    def gap(self) -> None:
        self.block += 1

    def line(self, indent: int, text: str, is_item: bool, after_gap: bool) -> tuple[str, ...]:
        """What stands above the line, which then stands above the deeper ones that follow."""
        self.parents = [parent for parent in self.parents[-8:] if parent[0] < indent]
        if not self.parents and not is_item and after_gap and not _OPENS.search(self.last):
            self.lead = ()
        above = self.above()
        if not self.parents and not is_item and _OPENS.search(text):
            self.lead = (text,)
        self.parents.append((indent, text))
        self.last = text
        return above

    def above(self) -> tuple[str, ...]:
        parents = (text for _, text in reversed(self.parents))
        headings = (text for _, text in reversed(self.headings))
        return tuple(dict.fromkeys((*parents, *self.lead, *headings)))


@lru_cache(maxsize=16)
def passages(text: str) -> tuple[Passage, ...]:
    """Cached, since a case's graders all read the same answer."""
    return tuple(_passages(text))


def _passages(text: str) -> Iterator[Passage]:
    lines = [found.span() for found in _LINE.finditer(text)]
    outline, index, after_gap = _Outline(), 0, False
    while index < len(lines):
        start, end = lines[index]
        line = text[start:end].strip("\n")
        if _RULE.match(line):
            outline.gap()
            index, after_gap = index + 1, True
            continue
        if heading := _HEADING.match(line):
            outline.heading(len(heading[1] or "") or _BOLD_LEVEL, line)
            yield Passage(start, end, outline.block, outline.above()[1:], is_heading=True)
            index += 1
        elif table := _table(text, lines, index):
            rows, index = table
            outline.gap()
            yield from _cells(text, rows, outline.block, outline.above())
            outline.gap()
        else:
            marker = _ITEM.match(line)
            assert marker
            is_item = bool(marker[0].strip(" \t>"))
            index += 1
            while index < len(lines) and _wraps(text, lines[index - 1], lines[index]):
                end, index = lines[index][1], index + 1
            indent = 2 * (len(line) - len(line.lstrip())) + is_item
            above = outline.line(indent, text[start:end], is_item, after_gap)
            yield Passage(start + marker.end(), end, outline.block, above)
        after_gap = False


def _wraps(text: str, line: Span, following: Span) -> bool:
    rest = text[slice(*following)].lstrip(" ")
    if line[1] - line[0] < _WRAPPED_AT or text[line[1] - 1] in ".:,{" or _KEY.match(rest):
        return False
    return rest[:1].islower() or bool(re.match(r"(?:\*\*|`|\(|~)?[0-9]+[^.)0-9]", rest))


def _table(text: str, lines: list[Span], index: int) -> tuple[list[list[Span]], int] | None:
    """The rows of the table that starts at this line, header first, and the line after it."""
    for border in _CELL_BORDERS:
        header = _split(text, lines[index], border) if border.search(text, *lines[index]) else []
        if len(header) < 2 or _has_number(text, header):
            continue
        rows, after = [header], index + 1
        for after in range(index + 1, len(lines) + 1):
            line = text[slice(*lines[after])] if after < len(lines) else ""
            if line.strip() and "```" not in line and _RULE.match(line):
                continue
            cells = _split(text, lines[after], border) if line.strip() else []
            if len(cells) < 2 or (len(cells) != len(header) and "|" not in line):
                break
            # Only bars make a table of rows that have no number.
            if len(rows) == 1 and border is not _CELL_BORDERS[0] and not _has_number(text, cells):
                break
            rows.append(cells)
        if len(rows) > 1:
            return rows, after
    return _one_column(text, lines, index)


def _one_column(text: str, lines: list[Span], index: int) -> tuple[list[list[Span]], int] | None:
    """A query's single result, under its name."""
    if not re.fullmatch(r"""[| ]*["]?[A-Za-z][\w() ]{0,30}["]?[| ]*""", text[slice(*lines[index])]):
        return None
    below = [n for n in range(index + 1, min(index + 4, len(lines))) if _is_row(text, lines[n])]
    values = [n for n in below if re.fullmatch(r"[| ]*[0-9.,]+[| ]*", text[slice(*lines[n])])]
    if len(values) != 1 or values[0] != below[0]:
        return None
    return [[lines[index]], [lines[values[0]]]], values[0] + 1


def _is_row(text: str, line: Span) -> bool:
    return not _RULE.match(text[slice(*line)].strip("\n"))


def _split(text: str, line: Span, border: re.Pattern[str]) -> list[Span]:
    start, end = line
    if end - start > _LONGEST_ROW:
        return []
    cells = []
    for found in border.finditer(text, start, end):
        cells.append((start, found.start()))
        start = found.end()
    cells.append((start, end))
    if border is _CELL_BORDERS[0]:
        for edge in (0, -1):
            if cells and not text[slice(*cells[edge])].strip():
                del cells[edge]
    return cells


def _has_number(text: str, cells: list[Span]) -> bool:
    return any(_NUMERIC.match(text, *cell) for cell in cells)


def _cells(
    text: str, rows: list[list[Span]], table: int, above: tuple[str, ...]
) -> Iterator[Passage]:
    headers = [text[slice(*cell)] for cell in rows[0]]
    # The header over the rows' names says what they all are.
    above = (headers[0], *above) if not _has_number(text, rows[1][:1]) else above
    for row, cells in enumerate(rows[1:]):
        labels = " | ".join(text[slice(*c)].strip() for c in cells if not _NUMERIC.match(text, *c))
        for column, span in enumerate(cells):
            header = headers[column].strip() if column < len(headers) else ""
            yield Passage(*span, table, above, Cell(table, row, column, header, labels))
