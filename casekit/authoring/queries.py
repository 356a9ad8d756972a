"""Running a recipe's queries, and choosing the app that they are about."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from casekit.authoring.draft import Refusal
from casekit.authoring.recipe import Query, Recipe
from casekit.authoring.template import Row, Scope
from casekit.engine import limits
from casekit.engine.errors import LimitError
from casekit.engine.evaluate import ROWS, CachedTrace
from casekit.engine.sql import any_row, select
from casekit.engine.table import Table
from casekit.engine.values import join, value_of
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.case import Scalar, Value

NOTHING = "it holds nothing for the recipe to ask about"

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

    def value(self, columns: Sequence[str], rows: range) -> Value:
        """Some columns (or all) and rows, as a truth block records them."""
        names = tuple(columns or self.table.columns)
        cells = list(zip(*map(self.column, names), strict=True))
        return value_of(Table(names, cells[rows.start : rows.stop]))

    def truth(self, columns: Sequence[str], rows: range) -> dict[str, Any]:
        """The truth block that selects them."""
        sql = select(self.sql, columns, len(rows), rows.start)
        return {**self.place, "sql": sql, "value": self.value(columns, rows)}


class Queries:
    """The results of a recipe's queries. Each runs when it is first needed."""

    def __init__(self, recipe: Recipe, traces: Mapping[str, CachedTrace], scope: Scope) -> None:
        """`traces` go by staged name, in the order of the recipe's `files`."""
        self.recipe, self.traces = recipe, traces
        self.scope = replace(scope, top_of=self._top_of)
        self.trace = list(traces.values())[-1]
        self._results: dict[str, Result | None] = {}

    @property
    def first(self) -> Result:
        return self[next(iter(self.recipe.queries))]

    def __getitem__(self, name: str) -> Result:
        source, queries = self.recipe.source, self.recipe.queries
        if name not in queries:
            raise CasekitError(
                f"{source}: there is no query {name}. Use one of: {', '.join(queries)}."
            )
        if name not in self._results:
            self._results[name] = None
            self._results[name] = self._run(f"{source}: the query {name}", queries[name])
        result = self._results[name]
        if result is None:
            raise CasekitError(f"{source}: the query {name} needs its own result.")
        return result

    def _top_of(self, name: str) -> Row:
        return self[name].top if name in self.recipe.queries else {}

    def _run(self, label: str, query: Query) -> Result:
        sql = self.scope.sql(query.sql)
        staged = dict(zip(self.recipe.files, self.traces, strict=True))
        if query.on_each:
            each = self.scope.sql(query.on_each)
            place = {name: {"trace": dst, "sql": each} for name, dst in staged.items()}
            tables = {name: self.traces[dst].query(each) for name, dst in staged.items()}
            table = join(tables, select(sql, (), ROWS))
            return Result(label, sql, table, query.rank, {"tables": place})
        dst = staged.get(query.trace or self.recipe.files[-1])
        if dst is None:
            raise CasekitError(f"{label} must read one of: {', '.join(staged)}.")
        table = self.traces[dst].query(select(sql, (), ROWS))
        return Result(label, sql, table, query.rank, {"trace": dst})


@contextmanager
def time_limit_explained(recipe: Recipe) -> Iterator[None]:
    """Where a built-in query runs out of time, says so without advice on the user's SQL."""
    try:
        yield
    except LimitError as error:
        if not recipe.is_built_in or error.cause != limits.out_of_time():
            raise
        cause = (
            f"a built-in query of {recipe.name} takes over {limits.query_seconds():g} s on this "
            "trace. Raise CASEKIT_QUERY_SECONDS, or use a shorter trace."
        )
        raise LimitError(cause, error.path) from error


def has_rows(trace: CachedTrace, sql: str) -> bool:
    return bool(trace.query(any_row(sql)).rows)


def absent(recipe: Recipe, trace: CachedTrace) -> Refusal:
    """Why the recipe's first query has no rows, and what to do."""
    where, trap = shown(trace.path), recipe.trap
    if trap is None and (recipe.no_answer or len(recipe.files) == 1):
        return Refusal(where, recipe.no_answer or NOTHING, "Choose another trace or recipe.")
    if trap is None:
        reason = f"{recipe.source} finds nothing to compare between the first trace and this one"
        return Refusal(where, reason, "Give two of one app, the earlier first.")
    if any(has_rows(trace, Scope(recipe.source).sql(sql)) for sql in trap.proofs):
        return Refusal(
            where,
            recipe.no_answer or "it holds related events, but the recipe finds no answer in them",
            "Its events also rule out --trap. See what fits with `casekit inspect`.",
        )
    return Refusal(
        where,
        f"it holds no {trap.thing} to ask about",
        "Add --trap for a case that tests whether the agent admits that, "
        "or see what fits with `casekit inspect`.",
    )


def fitting_apps(recipe: Recipe, trace: CachedTrace) -> Sequence[Row]:
    """The processes that --process can choose from, best first."""
    if recipe.app_sql is None:
        return []
    table = trace.query(select(Scope(recipe.source).sql(recipe.app_sql), (), ROWS))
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


def choose_app(apps: Sequence[Row], wanted: str, trace: CachedTrace) -> Row:
    for app in apps:
        if wanted in (app["name"], str(app["pid"])):
            return app
    keys = ", ".join(app_key(app, apps) for app in apps[:10])
    raise Refusal(
        shown(trace.path),
        f"the recipe does not fit the process {wanted}",
        f"Give --process one of: {keys}.",
    )
