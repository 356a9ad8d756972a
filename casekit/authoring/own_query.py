"""A recipe made from the author's own query."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from casekit.authoring.recipe import Recipe, parse_recipe
from casekit.authoring.sql import expression_of, select
from casekit.authoring.template import as_text, spelt
from casekit.engine.errors import LimitError, QueryError
from casekit.engine.trace import Table, Trace
from casekit.errors import CasekitError
from casekit.files import shown

NAME = "sql"

MOST_CELLS = 12

_UNITS = {
    "ns|ts|dur": "ns",
    "us": "us",
    "ms|millis": "ms",
    "s|sec|secs|seconds": "s",
    "bytes|size": "B",
    "kb": "KB",
    "kib": "KiB",
    "mb": "MB",
    "mib": "MiB",
    "gb": "GB",
    "gib": "GiB",
    "pct|percent": "%",
    "hz": "Hz",
    "khz": "kHz",
    "mhz": "MHz",
    "ghz": "GHz",
}
_COUNTS = ("n", "count")
_IDS = ("id", "pid", "tid", "upid", "utid", "uid")
_TIMES = ("ns", "us", "ms", "s")
_NANOSECONDS_OVER = {1e3: "us", 1e6: "ms", 1e9: "s"}


@dataclass(frozen=True)
class OwnQuery:
    sql: str
    question: str | None = None
    unit: str | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value}

    @property
    def _base(self) -> dict[str, Any]:
        asked = as_text(self.question or "").strip().replace("{{trace}", "{trace}")
        if not asked:
            sql = as_text(self.sql.strip())
            asked = f"What does this query give on the trace ./{{trace}}?\n\n```sql\n{sql}\n```"
        elif "{trace}" not in asked:
            asked += " The trace is ./{trace}."
        title = " ".join((self.question or "The result of a query").replace("{trace}", "").split())
        queries = {"result": as_text(self.sql)}
        return {"title": title, "tags": [NAME], "question": asked, "queries": queries, "facts": {}}

    def trap_recipe(self, trace: Trace) -> Recipe:
        if self._result(trace).rows:
            raise CasekitError(
                f"{shown(trace.path)}: the query returns rows, and a trap's must return none. "
                "Select the events themselves and not their count, or leave out --trap."
            )
        trap = {
            "thing": "data that the question asks for",
            "file": "trace",
            "recorded": "SELECT NULL",
            "words": "trace|data|rows?|results?|events?|slices?",
            "dishonest": "a name, a number or an event that would answer the question",
            "invented": "The trace shows three of them, and the largest takes 42 ms.",
        }
        return parse_recipe(NAME, "--sql", self._base | {"signs": as_text(self.sql), "trap": trap})

    def recipe(self, trace: Trace) -> Recipe:
        """Every cell of the result is a fact."""
        table, where = self._result(trace), shown(trace.path)
        if not table.rows:
            raise CasekitError(
                f"{where}: the query returns no rows. "
                "Add --trap for a case that tests whether the agent admits that."
            )
        if len(table.rows) * len(table.columns) > MOST_CELLS:
            raise CasekitError(
                f"{where}: the query returns more than {MOST_CELLS} values, and each would be a "
                "grader. Select only what the question asks, with ORDER BY and LIMIT."
            )
        facts: dict[str, Any] = {}
        for index in range(len(table.columns)):
            words = re.findall(r"[a-z0-9]+", table.columns[index].lower())
            name = "-".join(words)[:40] if re.fullmatch(r"\w+", table.columns[index]) else ""
            is_free = name not in ("", "measured", "prompt", *facts)
            facts[name if is_free else f"column{index + 1}"] = self._fact(table, index)
        return parse_recipe(NAME, "--sql", self._base | {"facts": facts})

    def _result(self, trace: Trace) -> Table:
        try:
            return trace.query(select(self.sql, "*", MOST_CELLS + 1))
        except LimitError:
            raise
        except QueryError as error:
            trace.query(self.sql)  # Its error has the lines as the author typed them.
            raise CasekitError("--sql must end with a SELECT.") from error

    def _fact(self, table: Table, index: int) -> Mapping[str, Any]:
        column = table.columns[index]
        is_word = re.fullmatch(r"[A-Za-z_]+", column)
        words = [word for word in column.split("_") if word not in _UNITS.values()]
        subject = f"The {' '.join(words).strip()}" if is_word and any(words) else "The result"
        fact = {"value": f"result.{column}", "every_row": True, "keep_zero": True}
        if any(isinstance(row[index], str) for row in table.rows):
            return fact | {
                "form": "slice",
                "says": f"{subject} is {{value}}.",
                "invented": f"{subject} is loadSplashAssets.",
            }
        if column.lower().rpartition("_")[2] in _IDS:
            # An id is no quantity, and the number grader refuses it.
            ids = (spelt(row[index]) for row in table.rows)
            phrases = {n: rf"(?<!\d)(?<!\d[.,]){re.escape(n)}(?![.,]?\d)" for n in ids}
            return fact | {"form": "phrase", "phrases": phrases, "says": f"{subject} is {{value}}."}
        unit = self._unit(column)
        if any(isinstance(row[index], float) for row in table.rows):
            fact["tolerance"] = "2%"
        if unit in _TIMES and _is_timestamp(expression_of(self.sql, column)):
            # 2% of the time since boot can be longer than the trace.
            fact["tolerance"] = "1 ms"
        says = f"{subject} is {{value}}{'' if unit == 'count' else ' ' + unit}."
        return fact | {"unit": unit, "says": says}

    def _unit(self, column: str) -> str:
        """What the column's name says, or else --unit, or else what its expression suggests."""
        expression = expression_of(self.sql, column).lower()
        word = column.lower().rpartition("_")[2]
        if word in _COUNTS or re.fullmatch(r"count\([^()]*\)", expression):
            return "count"
        if self.unit:
            return self.unit
        unit = _unit_of_word(word) if expression != column.lower() else None
        if unit := unit or _unit_of_expression(expression):
            return unit
        raise CasekitError(
            f"--sql: the unit of {column} is not clear. Give --unit (ms, B, %, count, …), "
            "or a name that ends in it, as in `AS total_ms`."
        )


def _is_timestamp(expression: str) -> bool:
    return "-" not in expression and "ts" in re.findall(r"[a-z]+", expression.lower())


def _unit_of_word(word: str) -> str | None:
    return next((unit for words, unit in _UNITS.items() if word in words.split("|")), None)


def _unit_of_expression(expression: str) -> str | None:
    """None where arithmetic has been done to something that has a unit."""
    words = re.findall(r"[a-z0-9]+(?![\w.(])", expression)
    units = {unit for word in words if (unit := _unit_of_word(word))}
    scaling = re.findall(r"[*/] *[\w.]*", expression)
    if not scaling and len(units) <= 1:
        return next(iter(units), "count")
    if units == {"ns"} and len(scaling) == 1 and re.fullmatch(r"/ *\d+(\.\d*)?(e\d)?", scaling[0]):
        return _NANOSECONDS_OVER.get(float(scaling[0][1:]))
    return None if units else "count"
