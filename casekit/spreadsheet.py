"""Cells for CSV files, which people open in spreadsheets."""

import re

from casekit.text import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading `'`. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text
