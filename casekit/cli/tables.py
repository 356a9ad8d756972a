"""A table as text. What a trace holds never steers a terminal, or runs in a spreadsheet."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator

from casekit.engine.table import Table
from casekit.text import aligned, counted, csv_cell


def as_text(table: Table) -> Iterator[str]:
    columns = range(len(table.columns))
    numbers = {i for i in columns if not any(isinstance(row[i], str) for row in table.rows)}
    rows = (["NULL" if cell is None else str(cell) for cell in row] for row in table.rows)
    for line in aligned([table.columns, *rows], numbers, header=True) if columns else ():
        yield f"{line}\n"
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
