"""A query's result as a truth block records it, and joining the results from several traces."""

import math
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from decimal import Decimal

from casekit.engine import limits
from casekit.engine.errors import LimitError, QueryError
from casekit.engine.table import Table
from casekit.suite.case import Scalar, Value

_SUMMING_ERROR = Decimal("1e-12")
"""The share by which a sum of floats can move when its terms come in another order."""

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def value_of(table: Table) -> Value:
    """One cell bare, or else a list of rows, in which a row of one cell is bare.

    A float keeps three decimals, or six significant digits if that is more.
    """
    rows = [[_rounded(cell) for cell in row] for row in table.rows]
    return _shaped(rows)


def exact_value_of(table: Table) -> Value:
    """As `value_of`, with every digit: what `same_value` compares a recorded value with."""
    return _shaped([list(row) for row in table.rows])


def same_value(recorded: Value, actual: Value) -> bool:
    """A recorded float holds when the result rounds to it. All else must be equal, in order."""
    expected, found = rows_of(recorded), rows_of(actual)
    return len(expected) == len(found) and all(
        len(left) == len(right) and all(map(_same_cell, left, right))
        for left, right in zip(expected, found, strict=True)
    )


def rows_of(value: Value) -> list[list[Scalar]]:
    if not isinstance(value, list):
        return [[value]]
    return [row if isinstance(row, list) else [row] for row in value]


def _shaped(rows: list[list[Scalar]]) -> Value:
    if len(rows) == 1 and len(rows[0]) == 1:
        return rows[0][0]
    return [row[0] if len(row) == 1 else row for row in rows]


def _rounded(cell: Scalar) -> Scalar:
    if not isinstance(cell, float) or not math.isfinite(cell):
        return cell
    return round(cell, max(3, 5 - Decimal(cell).adjusted()))


def _same_cell(recorded: Scalar, actual: Scalar) -> bool:
    if recorded == actual:
        return True
    if not isinstance(recorded, float) or not isinstance(actual, int | float):
        return False
    if not (math.isfinite(recorded) and math.isfinite(actual)):
        return False
    written = Decimal(repr(recorded))
    last_digit = Decimal(1).scaleb(min(int(written.as_tuple().exponent), 0))
    slack = abs(written) * _SUMMING_ERROR if isinstance(actual, float) else 0
    return abs(Decimal(actual) - written) <= last_digit / 2 + slack


def join(tables: Mapping[str, Table], sql: str) -> Table:
    """Run one SELECT in SQLite, on `tables` by name and nothing else."""
    deadline = time.monotonic() + limits.query_seconds()
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("PRAGMA temp_store = MEMORY")
            for name, table in tables.items():
                _insert(database, name, table)
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.RESULT_BYTES)
            database.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            database.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
            return _fetch(database.execute(sql))
        except (sqlite3.Error, ValueError) as error:
            if str(error) != "interrupted":
                raise QueryError(
                    f"{error}. The SQL that joins `tables` is one plain SQLite SELECT, "
                    f"and can read only {', '.join(tables)}."
                ) from None
            if time.monotonic() > deadline:
                raise LimitError(limits.out_of_time()) from None
            # sqlite3 swallows what is raised in the progress handler, and stops the query.
            raise KeyboardInterrupt from None


def _insert(database: sqlite3.Connection, name: str, table: Table) -> None:
    columns = ", ".join(map(_identifier, table.unique_columns()))
    database.execute(f"CREATE TABLE {_identifier(name)} ({columns})")
    places = ", ".join("?" * len(table.columns))
    database.executemany(f"INSERT INTO {_identifier(name)} VALUES ({places})", table.rows)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _fetch(cursor: sqlite3.Cursor) -> Table:
    if cursor.description is None:
        raise ValueError("there is no SELECT")
    rows, size = [], 0
    for row in cursor:
        rows.append(tuple(cell.hex() if isinstance(cell, bytes) else cell for cell in row))
        size += sum(len(cell) + 8 if isinstance(cell, str) else 8 for cell in rows[-1])
        if size > limits.RESULT_BYTES:
            raise LimitError(limits.too_large())
    return Table(tuple(column[0] for column in cursor.description), rows)
