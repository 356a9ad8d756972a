"""The result of a query."""

from collections.abc import Sequence
from dataclasses import dataclass

from casekit.suite.case import Scalar


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    """As the query names them, so two can be the same."""
    rows: Sequence[tuple[Scalar, ...]]
    """A blob is given as its hexadecimal digits."""

    def unique_columns(self) -> list[str]:
        """The column names, with a repeated `name` as `name:1`, which is how SQLite does it."""
        names: list[str] = []
        taken: set[str] = set()
        for column in self.columns:
            name, repeat = column, 0
            while name.lower() in taken:
                repeat += 1
                name = f"{column}:{repeat}"
            names.append(name)
            taken.add(name.lower())
        return names

    def dicts(self) -> list[dict[str, Scalar]]:
        names = self.unique_columns()
        return [dict(zip(names, row, strict=True)) for row in self.rows]
