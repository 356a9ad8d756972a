"""Reading SQL as tokens, and building SQL around a query."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # An agent's `trace_processor` runs from a copy without this package.
    from casekit.suite.case import Scalar

_TOKEN = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?:'[^']*'?)+ | (?:"[^"]*"?)+ | (?:`[^`]*`?)+ | \[[^\]]*\]? | [\w.*]+ | != | \S""",
    re.DOTALL | re.VERBOSE,
)
_COLUMN = r"(?:[A-Za-z_]\w*|`(?:[^`]|``)+`)"
_SELECTED = re.compile(
    rf"SELECT (\*|{_COLUMN}(?:, {_COLUMN})*) FROM \((\n.*\n)\) LIMIT (\d+)(?: OFFSET (\d+))?",
    re.DOTALL,
)
_BEFORE_A_COLUMN = {
    *("select", "distinct", "all", "by", "where", "having", "on", "and", "or", "not"),
    *("is", "between", "case", "when", "then", "else", "from", "join"),
}


@dataclass(frozen=True)
class Selection:
    """Some columns and rows of an inner query, as `select` writes them."""

    lead: str
    """The statements before the last."""
    inner: str
    columns: tuple[str, ...]
    """Empty for all of them."""
    rows: slice

    def widened(self, limit: int) -> str:
        """What `select` writes for every column of the first `limit` rows."""
        return f"{self.lead}SELECT * FROM ({self.inner}) LIMIT {limit}\n"


def tokens(sql: str) -> list[re.Match[str]]:
    """The tokens of `sql`, without its comments. A dotted name is one token."""
    return [token for token in _TOKEN.finditer(sql) if not token["comment"]]


def literal(cell: "Scalar") -> str:
    """A cell as SQL on one line, in which text stays text."""
    if not isinstance(cell, str):
        # Two minus signs in a row would start a comment.
        return "NULL" if cell is None else f"({cell!r})" if cell < 0 else repr(cell)
    if not cell.isprintable():
        return f"CAST(x'{cell.encode('utf-8', 'replace').hex()}' AS TEXT)"
    return "'" + cell.replace("'", "''") + "'"


def select(sql: str, columns: Sequence[str], limit: int, offset: int = 0) -> str:
    """The script `sql`, with its last statement cut down to some columns (or all) and rows."""
    skip = f" OFFSET {offset}" if offset else ""
    return _around(sql, ", ".join(map(identifier, columns)) or "*", f"LIMIT {limit}{skip}")


def any_row(sql: str) -> str:
    """A script that returns one row if `sql` returns any."""
    return _around(sql, "1", "LIMIT 1")


def _around(sql: str, columns: str, limit: str) -> str:
    lead, query = _split(sql)
    if not any("\n" in token[0] for token in _TOKEN.finditer(query)):
        query = textwrap.indent(query, "  ")
    return f"{lead}SELECT {columns} FROM (\n{query}\n) {limit}\n"


def selection_of(sql: str) -> Selection | None:
    """The parts of a script that `select` could have written."""
    if ") LIMIT " not in sql:
        return None
    lead, query = _split(sql)
    found = _SELECTED.fullmatch(query)
    if found is None:
        return None
    depths = accumulate((token[0] == "(") - (token[0] == ")") for token in tokens(found[2]))
    if min(depths, default=0) < 0:  # As in `FROM (a) JOIN (b)`.
        return None
    names = re.findall(_COLUMN, found[1])
    columns = tuple(name[1:-1].replace("``", "`") if name[0] == "`" else name for name in names)
    first = int(found[4] or 0)
    return Selection(lead, found[2], columns, slice(first, first + int(found[3])))


def definitions(sql: str, column: str) -> list[str]:
    """The expressions to which the script gives this name, with or without `AS`.

    One is empty where the name stands in a list of columns, as in `WITH t(name) AS`.
    """
    found = tokens(sql)
    words = [token[0].strip('"`').lower() for token in found]
    named = []
    for place in (i for i in range(1, len(words)) if words[i] == column.lower()):
        before, after = words[place - 1], words[place + 1 : place + 2]
        is_bare = re.fullmatch(r"\)|[\w.*]*[\w.]", before) and before not in _BEFORE_A_COLUMN
        if re.match(r"(, \w+ )*\) as (not )?(materialized )?\(", " ".join(words[place + 1 :])):
            named.append("")
        elif (before == "as" or is_bare) and after in ([], [","], [")"], [";"], ["from"]):
            end, depth = place - (before == "as"), 0
            for start in reversed(range(end)):
                depth += (words[start] == ")") - (words[start] == "(")
                if depth < 0 or (depth == 0 and words[start] in (",", "select")):
                    named.append(sql[found[start].end() : found[end].start()].strip())
                    break
    return named


def identifier(column: str) -> str:
    """A column's name as SQL. In double quotes, a wrong one would turn into a string."""
    return "`" + column.replace("`", "``") + "`" if _needs_quotes(column) else column


@cache
def _needs_quotes(column: str) -> bool:
    import sqlite3
    from contextlib import closing

    if not re.fullmatch(r"[A-Za-z_]\w*", column, re.ASCII):
        return True
    # Only SQLite knows which of its keywords may stand as a name.
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            found = database.execute(f"SELECT {column} FROM (SELECT 7 AS `{column}`)").fetchone()
        except sqlite3.OperationalError:
            return True
    return bool(found != (7,))


def _split(sql: str) -> tuple[str, str]:
    """The statements before the last one, and the last one without its semicolon."""
    found = tokens(sql)
    while found and found[-1][0] == ";":
        found.pop()
    start = max((token.end() for token in found if token[0] == ";"), default=0)
    end = found[-1].end() if found else 0
    return (sql[:start].strip() + "\n" if start else ""), sql[start:end].strip()
