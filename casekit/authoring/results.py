"""Running a recipe's queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from casekit.authoring.draft import Refusal
from casekit.authoring.recipe import Query, Recipe
from casekit.authoring.sql import identifier, select
from casekit.authoring.template import Row, Scope
from casekit.engine.trace import Table, Trace
from casekit.engine.values import join, value_of
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.case import Scalar

ROWS = 200
"""The most rows read from a query."""

TIE = 0.02
"""A row within this share of the first is as good an answer."""


@dataclass(frozen=True)
class Result:
    label: str
    """The recipe and the query, for messages."""
    sql: str
    table: Table
    rank: str | None
    place: Mapping[str, Any]
    """Where `sql` runs, as a truth block says it: `trace` or `tables`."""
    engine: str

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.table.dicts())

    @property
    def top(self) -> Row:
        return self.rows[0] if self.table.rows else dict.fromkeys(self.table.columns)

    def column(self, name: str) -> list[Scalar]:
        if name not in self.table.columns:
            raise CasekitError(
                f"{self.label} has no column {name}. Use one of: {', '.join(self.table.columns)}."
            )
        index = self.table.columns.index(name)
        return [row[index] for row in self.table.rows]

    @property
    def leaders(self) -> int:
        """How many rows share first place."""
        ranks = self.column(self.rank) if self.rank else []
        if not ranks or not isinstance(first := ranks[0], int | float):
            return min(1, len(self.table.rows))
        return sum(isinstance(r, int | float) and abs(first - r) <= TIE * abs(first) for r in ranks)

    def truth_of_cell(self, column: str, row: int) -> dict[str, Any]:
        cell = Table((column,), [(self.column(column)[row],)])
        return self._truth(select(self.sql, identifier(column), 1, row), cell)

    def truth_of_top(self, rows: int) -> dict[str, Any]:
        top = Table(self.table.columns, self.table.rows[:rows])
        return self._truth(select(self.sql, "*", rows), top)

    def _truth(self, sql: str, table: Table) -> dict[str, Any]:
        return {**self.place, "sql": sql, "value": value_of(table), "engine": self.engine}


def has_rows(trace: Trace, sql: str) -> bool:
    return bool(trace.query(select(sql, "1", 1)).rows)


def run_queries(
    recipe: Recipe, traces: Mapping[str, Trace], scope: Scope
) -> tuple[dict[str, Result], Scope]:
    """The results by name, and `scope` with the first row of each. `traces` go by staged name."""
    results: dict[str, Result] = {}
    for name, query in recipe.queries.items():
        result = _run(f"{recipe.source}: the query {name}", query, traces, scope)
        if not results and not result.table.rows:
            raise absent(recipe, list(traces.values())[-1])
        results[name] = result
        scope = scope.plus(result.top, f"{name}.")
    return results, scope


def _run(label: str, query: Query, traces: Mapping[str, Trace], scope: Scope) -> Result:
    sql = scope.sql(query.sql)
    staged, last = list(traces.items())[-1]
    place: Mapping[str, Any] = {"trace": staged}
    if query.on_each:
        each = scope.sql(query.on_each)
        names = {dst.partition(".")[0]: dst for dst in traces}
        place = {"tables": {name: {"trace": dst, "sql": each} for name, dst in names.items()}}
        tables = {name: traces[dst].query(each) for name, dst in names.items()}
        table = join(tables, select(sql, "*", ROWS))
    else:
        table = last.query(select(sql, "*", ROWS))
    return Result(label, sql, table, query.rank, place, last.version)


def absent(recipe: Recipe, trace: Trace) -> Refusal:
    if len(recipe.files) == 2:
        reason = f"{recipe.source} finds no change from the first trace to this one"
        return Refusal(shown(trace.path), reason, "Give two of one process, the earlier first.")
    if recipe.trap is None:
        return Refusal(shown(trace.path), f"{recipe.source} finds nothing to ask about")
    if any(has_rows(trace, Scope(recipe.source).sql(sql)) for sql in recipe.trap.proofs):
        return Refusal(
            shown(trace.path),
            "it holds related events, but the recipe finds no answer in them",
            "They also rule out --trap. See what fits with `casekit inspect`.",
        )
    return Refusal(
        shown(trace.path),
        f"it holds no {recipe.trap.thing} to ask about",
        "Add --trap for a case that tests whether the agent admits that, "
        "or see what fits with `casekit inspect`.",
    )


def fitting_apps(recipe: Recipe, trace: Trace) -> Sequence[Row]:
    """The processes that --process can choose from, best first."""
    if recipe.app_sql is None:
        return []
    table = trace.query(select(Scope(recipe.source).sql(recipe.app_sql), "*", ROWS))
    if not {"name", "pid"} <= set(table.columns):
        raise CasekitError(f"{recipe.source}: app.sql must return the columns name and pid.")
    return list(table.dicts())


def app_key(app: Row, apps: Sequence[Row]) -> str:
    """What --process calls it: the name, or the pid where the name does not tell."""
    is_unique = app["name"] and sum(other["name"] == app["name"] for other in apps) == 1
    return str(app["name"] if is_unique else app["pid"])


def app_label(app: Row, apps: Sequence[Row]) -> str:
    """What the question calls it."""
    if not app["name"]:
        return f"the process with pid {app['pid']}"
    name = str(app["name"])
    return name if app_key(app, apps) == name else f"{name} (pid {app['pid']})"


def choose_app(apps: Sequence[Row], wanted: str | None, trace: Trace) -> Row:
    for app in apps:
        if wanted in (None, app["name"], str(app["pid"])):
            return app
    keys = ", ".join(app_key(app, apps) for app in apps[:10])
    raise Refusal(
        shown(trace.path),
        f"the recipe does not fit the process {wanted}",
        f"Give --process one of: {keys}.",
    )
