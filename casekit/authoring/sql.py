"""Building SQL around a recipe's queries."""

import re
import textwrap

from casekit.suite.case import Scalar

_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|\w+|\S""", re.DOTALL
)


def literal(cell: Scalar) -> str:
    """A cell as SQL on one line, in which text stays text."""
    if not isinstance(cell, str):
        # Two minus signs in a row would start a comment.
        return "NULL" if cell is None else f"({cell!r})" if cell < 0 else repr(cell)
    if not cell.isprintable():
        return f"CAST(x'{cell.encode('utf-8', 'replace').hex()}' AS TEXT)"
    return "'" + cell.replace("'", "''") + "'"


def select(sql: str, columns: str, limit: int, offset: int = 0) -> str:
    """The script `sql`, with its last statement cut down to some columns and rows."""
    lead, query = _split(sql)
    if not any("\n" in token[0] for token in _TOKEN.finditer(query)):
        query = textwrap.indent(query, "  ")
    skip = f" OFFSET {offset}" if offset else ""
    return f"{lead}SELECT {columns} FROM (\n{query}\n) LIMIT {limit}{skip}\n"


def expression_of(sql: str, column: str) -> str:
    """What the script's last `AS column` names, or else the column itself."""
    tokens = [token for token in _TOKEN.finditer(sql) if not token["comment"]]
    words = [token[0].strip('"`').lower() for token in tokens]
    ends = [i for i in range(len(words)) if words[i : i + 2] == ["as", column.lower()]]
    depth = 0
    for index in reversed(range(ends[-1] if ends else 0)):
        depth += (words[index] == ")") - (words[index] == "(")
        if depth < 0 or (depth == 0 and words[index] in (",", "select")):
            return sql[tokens[index].end() : tokens[ends[-1]].start()].strip()
    return column


def identifier(column: str) -> str:
    """A column's name as SQL. In double quotes, a wrong one would turn into a string."""
    return "`" + column.replace("`", "``") + "`" if _needs_quotes(column) else column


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
    tokens = [token for token in _TOKEN.finditer(sql) if not token["comment"]]
    while tokens and tokens[-1][0] == ";":
        tokens.pop()
    start = max((token.end() for token in tokens if token[0] == ";"), default=0)
    end = tokens[-1].end() if tokens else 0
    return (sql[:start].strip() + "\n" if start else ""), sql[start:end].strip()
