"""Cells for CSV files, which people open in spreadsheets."""

import re

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading `'`. Numbers stay numbers."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
