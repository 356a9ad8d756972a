"""A table as text. What a trace holds never steers a terminal, or runs in a spreadsheet."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator

from casekit.engine.table import Table
from casekit.spreadsheet import csv_cell
from casekit.suite.case import Scalar
from casekit.text import counted, printable

_WIDEST_PADDING = 80
"""A longer cell is printed whole, and pushes only its own row aside."""


def as_text(table: Table) -> Iterator[str]:
    columns = [
        _aligned(name, [row[index] for row in table.rows])
        for index, name in enumerate(table.columns)
    ]
    for cells in zip(*columns, strict=True):
        yield "  ".join(cells).rstrip() + "\n"
    yield f"({counted(len(table.rows), 'row')})\n"


def as_csv(table: Table) -> Iterator[str]:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in filter(None, (table.columns, *table.rows)):
        writer.writerow(map(csv_cell, row))
    yield text.getvalue()


def as_json(table: Table) -> Iterator[str]:
    """An object a line, in ASCII. JSON has no infinity, so that is written as a string."""
    names = table.unique_columns()
    yield "["
    for index, row in enumerate(table.rows):
        cells = [str(c) if isinstance(c, float) and math.isinf(c) else c for c in row]
        yield f"{',' if index else ''}\n  {json.dumps(dict(zip(names, cells, strict=True)))}"
    yield "\n]\n" if table.rows else "]\n"


RENDERERS: dict[str, Callable[[Table], Iterator[str]]] = {
    "table": as_text,
    "csv": as_csv,
    "json": as_json,
}


def _aligned(name: str, cells: list[Scalar]) -> list[str]:
    texts = [_on_one_line(cell) for cell in (name, *cells)]
    widths = [len(text) if text.isascii() else _width(text) for text in texts]
    width = min(max(widths), _WIDEST_PADDING)
    pad = str.ljust if any(isinstance(cell, str) for cell in cells) else str.rjust
    lines = [pad(text, width + len(text) - used) for text, used in zip(texts, widths, strict=True)]
    lines.insert(1, "-" * width)
    return lines


def _on_one_line(cell: Scalar) -> str:
    if not isinstance(cell, str):
        return "NULL" if cell is None else str(cell)
    return cell if cell.isprintable() else printable(cell).replace("\n", r"\n").replace("\t", r"\t")


def _width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)
