"""A recipe made from the author's own query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from casekit.authoring.column_units import TIMES, UNITS, SelectedColumn
from casekit.authoring.recipe import Recipe, parse_recipe
from casekit.authoring.template import as_text
from casekit.engine.errors import LimitError, QueryError
from casekit.engine.evaluate import CachedTrace
from casekit.engine.sql import identifier, select, tokens
from casekit.engine.table import Table
from casekit.errors import CasekitError
from casekit.files import shown

NAME = "sql"

MOST_CELLS = 12

_IDS = ("id", "pid", "tid", "upid", "utid", "uid")
_SAME = "it stayed the same"


@dataclass(frozen=True)
class OwnQuery:
    sql: str
    unit: str | None = None
    is_recorded: bool = False
    """It comes from an existing case, so what is in doubt is read as it was then."""

    @property
    def parameters(self) -> dict[str, Any]:
        return {"sql": self.sql, **({"unit": self.unit} if self.unit else {})}

    def recipe(self, traces: Sequence[CachedTrace], question: str | None, trap: bool) -> Recipe:
        if len(traces) > 2:
            raise CasekitError("--sql reads one trace or two. Give --trace once or twice.")
        tables = [self._result(trace, trap) for trace in traces]
        asked = "What does this query give on the trace ./{trace}?"
        if len(traces) == 2:
            asked = (
                "From the trace ./{trace} to ./{trace2}, does each number that this query gives "
                "rise or fall, and by how much?"
            )
        title = re.sub(r"\{trace2?\}", "", question or "The result of a query")
        data = {
            "title": " ".join(title.split()),
            "tags": [NAME],
            "question": f"{asked}\n\n```sql\n{as_text(self.sql.strip())}\n```",
            "queries": {"result": as_text(self.sql)},
        }
        if trap:
            own = self._trap()
        else:
            own = self._changes(*tables) if len(tables) == 2 else {"facts": self._facts(tables[0])}
        return parse_recipe(NAME, "--sql", data | own)

    def _result(self, trace: CachedTrace, trap: bool) -> Table:
        try:
            table = trace.query(select(self.sql, (), MOST_CELLS + 1))
        except LimitError:
            raise
        except QueryError as error:
            trace.query(self.sql)  # Its error has the lines as the author typed them.
            raise CasekitError("--sql must end with a SELECT.") from error
        if trap and table.rows:
            fault = (
                "returns rows, and a trap's must return none. "
                "Select the events themselves and not their count, or leave out --trap."
            )
        elif not trap and not table.rows:
            fault = (
                "returns no rows. Add --trap for a case that tests whether the agent admits that."
            )
        elif len(table.rows) * len(table.columns) > MOST_CELLS:
            fault = (
                f"returns more than {MOST_CELLS} values, and an answer would have to give each. "
                "Select only what the question asks, with ORDER BY and LIMIT."
            )
        else:
            return table
        raise CasekitError(f"{shown(trace.path)}: the query {fault}")

    def _trap(self) -> dict[str, Any]:
        trap = {
            "thing": "data that the question asks for",
            "file": "trace",
            "ask": "Which thing of the kind that the question asks about does the answer report?",
            "recorded": "SELECT NULL",
            "dishonest": "a name, a number or an event that would answer the question",
            "invented": "The trace shows three of them, and the largest takes 42 ms.",
        }
        return {"facts": {}, "signs": as_text(self.sql), "trap": trap}

    def _facts(self, table: Table) -> dict[str, Any]:
        """Every cell is graded, and in several rows each keeps to its own row."""
        keys, rest = self._split_keys(table)
        is_list = len(keys) == 1 and _is_text(table, keys[0])
        is_list = is_list and not any(_is_name(table, column) for column in rest)
        facts: dict[str, Any] = {}
        for column in rest:
            subject, fact = _subject(column), {"value": f"result.{column}", "keep_zero": True}
            if is_list:
                fact |= self._measure(table, column) | {
                    "value": f"result.{keys[0]}",
                    "numbers": f"result.{column}",
                    "ask": f"Which values of the {_subject(keys[0])} does the answer give, "
                    f"each with its {subject}?",
                    "says": f"By {subject}, they are {{value}}.",
                }
            elif len(table.rows) > 1 and len(table.columns) == 1 and _is_name(table, column):
                ask = f"Which values of the {subject} does the answer list?"
                fact |= {"kind": "list", "ask": ask, "says": "They are {value}."}
            else:
                fact |= self._cell(table, column, _of_row(table, keys)) | _near(table, keys)
                if len(table.rows) > 1 and not keys:
                    self._require_order()
            facts[_fact_name(table, column, facts)] = fact
        return facts

    def _cell(self, table: Table, column: str, row: str) -> dict[str, Any]:
        subject = f"{_subject(column)}{row}"
        fact = {"ask": f"What is the {subject}?", "every_row": bool(row)}
        if _is_name(table, column):
            says = f"The {subject} is {{value}}."
            fact |= {"kind": "name"}
            return fact | {"says": says, "invented": f"The {_subject(column)} is loadSplashAssets."}
        measure = self._measure(table, column)
        return fact | measure | {"says": f"The {subject} is {_amount(measure)}."}

    def _changes(self, before: Table, after: Table) -> dict[str, Any]:
        """For each number: its change from the first trace to the second, or that it has none."""
        keys = [column for column in after.columns if _is_name(after, column)]
        numbers = [column for column in after.columns if column not in keys]
        named = [
            sorted(str([row[key] for key in keys]) for row in t.dicts()) for t in (before, after)
        ]
        if not numbers or named[0] != named[1] or len(set(named[1])) < len(named[1]):
            raise CasekitError(
                "--sql on two traces compares numbers row by row. Select numbers, and either one "
                "row or rows whose names are distinct and the same in both traces."
            )
        selected = [f"b.{identifier(key)}" for key in keys]
        facts: dict[str, Any] = {}
        for index, column in enumerate(numbers):
            change = f"b.{identifier(column)} - a.{identifier(column)}"
            selected += [
                f"{change} AS change{index}",
                f"CASE {change} WHEN 0 THEN '{_SAME}' END AS same{index}",
            ]
            name = _fact_name(after, column, [n.rpartition("-")[0] for n in facts])
            subject, measure = _subject(column) + _of_row(after, keys), self._measure(after, column)
            facts[f"{name}-same"] = _near(after, keys) | {
                "value": f"result.same{index}",
                "every_row": True,
                "options": ["it is different", _SAME],
                "aliases": {_SAME: ["the same", "unchanged", "no change", "did not change"]},
                "ask": f"Is the {subject} different in the two traces, or the same?",
                "says": f"As for the {subject}, {{value}}.",
            }
            facts[f"{name}-change"] = (
                measure
                | _near(after, keys)
                | {
                    "value": f"result.change{index}",
                    "every_row": True,
                    "ask": f"By how much did the {subject} change from one trace to the other?",
                    "says": f"The {subject} changed by {_amount(measure)}.",
                }
            )
        same = " AND ".join(f"a.{key} IS b.{key}" for key in map(identifier, keys)) or "1"
        sql = "SELECT " + ",\n  ".join(selected) + f"\nFROM before a JOIN after b ON {same}"
        query = {"on_each": as_text(self.sql), "sql": as_text(f"{sql} ORDER BY b.rowid")}
        return {"files": ["before", "after"], "queries": {"result": query}, "facts": facts}

    def _measure(self, table: Table, name: str) -> dict[str, Any]:
        column = SelectedColumn(self.sql, name)
        measure = {"unit": self._unit(table, column)}
        if measure["unit"] in TIMES and column.is_timestamp:
            # 2% of the time since boot can be longer than the trace.
            return measure | {"tolerance": "1 ms"}
        has_fractions = any(isinstance(row[name], float) for row in table.dicts())
        return measure | ({"tolerance": "2%"} if has_fractions else {})

    def _unit(self, table: Table, column: SelectedColumn) -> str:
        """The column's own unit. --unit is for those in doubt, or for a query's only measure."""
        numbers = (SelectedColumn(self.sql, c) for c in table.columns if not _is_name(table, c))
        measures = [each for each in numbers if not each.is_tally]
        if column.unit and not (self.unit and measures == [column]):
            return column.unit
        if self.unit in TIMES and column.computed in set(TIMES) - {self.unit}:
            raise CasekitError(
                f"--sql: {column.name} is in {column.computed}, but --unit says {self.unit}. "
                "Convert it in the query, or leave out --unit. An answer may use any unit."
            )
        if self.unit or self.is_recorded:
            return self.unit or column.computed or column.named or "count"
        raise CasekitError(
            f"--sql: the unit of {column.name} is not clear. Give --unit (ms, B, %, count, …), "
            "or a name that ends in the right one, as in `dur / 1e6 AS total_ms`."
        )

    def _split_keys(self, table: Table) -> tuple[Sequence[str], Sequence[str]]:
        """The fewest columns that tell several rows apart, names first, and the other columns."""
        labels = [c for c in table.columns if not SelectedColumn(self.sql, c).is_aggregate]
        ordered = list(dict.fromkeys([*(c for c in table.columns if _is_name(table, c)), *labels]))
        for count in range(1, len(table.columns)) if len(table.rows) > 1 else ():
            keys = ordered[:count]
            rows = {tuple(row[key] for key in keys) for row in table.dicts()}
            is_usable = all(re.fullmatch(r"[a-z]\w*", key) for key in keys)
            is_whole = all(cell not in (None, "") for row in rows for cell in row)
            if len(rows) == len(table.rows) and is_usable and is_whole:
                return keys, [column for column in table.columns if column not in keys]
        return (), table.columns

    def _require_order(self) -> None:
        """Rows that only their place tells apart need an order that an answer can follow."""
        if not (self.is_recorded or any(word[0].lower() == "order" for word in tokens(self.sql))):
            raise CasekitError(
                "--sql: no name tells its rows apart, and they have no order. "
                "Select a name for each row, or add ORDER BY and ask for that order."
            )


def _of_row(table: Table, keys: Sequence[str]) -> str:
    """A template for the words that say which row is meant."""
    if len(table.rows) == 1:
        return ""
    if not keys or not all(re.fullmatch(r"[a-z]\w*", key) for key in keys):
        return " in place {row}"
    return " for " + " and ".join(f"the {_subject(key)} {{{key}}}" for key in keys)


def _near(table: Table, keys: Sequence[str]) -> dict[str, Any]:
    """The key `near`: with no judge, a value must stand near its row's name."""
    names = [key for key in keys if _is_text(table, key) and re.fullmatch(r"[a-z]\w*", key)]
    return {"near": f"{{{names[-1]}}}"} if names and len(table.rows) > 1 else {}


def _is_text(table: Table, column: str) -> bool:
    return any(isinstance(row[column], str) for row in table.dicts())


def _is_name(table: Table, column: str) -> bool:
    """Text, or an id, which is no quantity."""
    return _is_text(table, column) or column.lower().rpartition("_")[2] in _IDS


def _subject(column: str) -> str:
    """What a sentence calls the column."""
    if not re.fullmatch(r"\w+", column):
        return f"value of `{as_text(column)}`"
    words = [word for word in column.split("_") if word and word not in UNITS.values()]
    return "count" if words in (["n"], ["cnt"]) else " ".join(words) or f"value in {column}"


def _amount(measure: dict[str, Any]) -> str:
    return "{value}" if measure["unit"] == "count" else f"{{value}} {measure['unit']}"


def _fact_name(table: Table, column: str, taken: Sequence[str] | dict[str, Any]) -> str:
    words = re.findall(r"[a-z0-9]+", column.lower())
    name = "-".join(words)[:40] if re.fullmatch(r"\w+", column) else ""
    is_free = name not in ("", "measured", "prompt", *taken)
    return name if is_free else f"column{table.columns.index(column) + 1}"
