"""Answering queries and truth blocks: a trace is loaded once, and only if the cache lacks one."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from casekit import cache
from casekit.engine.errors import EngineError, LimitError, QueryError, TraceError
from casekit.engine.health import Health
from casekit.engine.identity import engine_identity
from casekit.engine.isolation import read_script
from casekit.engine.sql import selection_of
from casekit.engine.table import Table
from casekit.engine.tracefile import absence
from casekit.engine.values import join
from casekit.hashing import file_sha256
from casekit.suite.case import Case, InputFile, TraceQuery, Truth

if TYPE_CHECKING:
    from casekit.engine.trace import Trace

ROWS = 200
"""The rows of an inner query that are read at once, for all the truth blocks that share it."""


class _NotCached(Exception):
    pass


class CachedTrace:
    """A trace that answers from the cache, and is loaded on the first miss.

    Use it in a `with` block, at whose end the new results are stored. For one thread at a time.
    """

    def __init__(self, path: Path, native: Path | None = None) -> None:
        if reason := absence(path):
            raise TraceError(reason, path)
        self.path = path
        self.sha256 = file_sha256(path)
        self.may_load = True
        self._native = native
        self._prefix = f"query {engine_identity(native)} {self.sha256}"
        self._results: dict[str, Table | QueryError] = {}
        self._unsaved: dict[str, object] = {}
        self._trace: Trace | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._trace:
            self._trace.close()
        self._trace = None
        with suppress(OSError):
            # What was loaded is what was hashed only if the file has not changed since.
            if self._unsaved and file_sha256(self.path) == self.sha256:
                for key, value in self._unsaved.items():
                    cache.put(key, json.dumps(value).encode())
        self._unsaved.clear()

    @property
    def version(self) -> str:
        """Of the trace processor."""
        return self._about[0]

    @property
    def health(self) -> Health:
        return self._about[1]

    def query(self, sql: str) -> Table:
        """The rows of the last statement. Selections from one inner query run it only once."""
        part = selection_of(sql)
        if part is None or part.rows.stop > ROWS:
            return self._result(sql)
        try:
            whole = self._result(part.widened(ROWS))
        except LimitError:
            raise
        except QueryError:
            return self._result(sql)  # The fault may be in a column that it does not select.
        if not set(part.columns) <= set(whole.columns):
            return self._result(sql)
        places = [whole.columns.index(name) for name in part.columns] or range(len(whole.columns))
        rows = [tuple(row[place] for place in places) for row in whole.rows[part.rows]]
        return Table(part.columns or whole.columns, rows)

    @cached_property
    def _about(self) -> tuple[str, Health]:
        if entry := cache.get(self._prefix):
            version, stats, undecoded_names = json.loads(entry)
            return version, Health(stats, undecoded_names)
        trace = self._loaded()
        return trace.version, trace.health

    def _loaded(self) -> "Trace":
        if not self.may_load:
            raise _NotCached
        if self._trace is None:
            from casekit.engine.trace import Trace

            trace = self._trace = Trace(self.path, self._native)
            health = trace.health
            self._unsaved[self._prefix] = [trace.version, health.stats, health.undecoded_names]
        return self._trace

    def _result(self, sql: str) -> Table:
        if sql not in self._results:
            self._results[sql] = self._stored(sql) or self._run(sql)
        result = self._results[sql]
        if isinstance(result, QueryError):
            raise result
        return result

    def _stored(self, sql: str) -> Table | QueryError | None:
        stored = json.loads(cache.get(f"{self._prefix} {sql}") or "null")
        if isinstance(stored, list):
            return Table(tuple(stored[0]), list(map(tuple, stored[1])))
        return None if stored is None else QueryError(stored, self.path)

    def _run(self, sql: str) -> Table | QueryError:
        key = f"{self._prefix} {sql}"
        try:
            table = self._loaded().query(sql)
        except QueryError as error:
            if not isinstance(error, LimitError):
                self._unsaved[key] = error.cause
            return error
        if read_script(sql).is_repeatable:
            self._unsaved[key] = [table.columns, table.rows]
        return table


@dataclass(frozen=True)
class Result:
    table: Table
    version: str
    """Of the trace processor."""
    losses: tuple[str, ...]
    """Signs that the trace is missing data."""


QueryResult = Result | EngineError


class NotStaged(EngineError):
    """A truth block names a trace that is not one of its case's files."""


def evaluate(blocks: Iterable[tuple[Case, Truth]], native: Path | None) -> list[QueryResult]:
    """For each block in turn, what its SQL returns on the traces as they are now, or why not."""
    asked = [(truth, _sources(case, truth)) for case, truth in blocks]
    queries = [query for _, found in asked if isinstance(found, list) for query in found]
    outcomes = run_queries(queries, native)
    return [
        _combined(truth, [outcomes[query] for query in found]) if isinstance(found, list) else found
        for truth, found in asked
    ]


def routes_of(truth: Truth) -> list[Truth]:
    """A block's own query, and then its check and its naive methods."""
    return [truth, *filter(None, [truth.check]), *(naive.query for naive in truth.naive)]


def queries_of(truth: Truth) -> list[TraceQuery]:
    """What a block asks of traces."""
    return list(truth.tables.values()) or [TraceQuery(truth.trace or "", truth.sql)]


def staged_as(case: Case, dst: str) -> InputFile | None:
    wanted = PurePosixPath(dst)
    return next((file for file in case.files if PurePosixPath(file.dst) == wanted), None)


def run_queries(
    queries: Iterable[tuple[Path, str]], native: Path | None
) -> dict[tuple[Path, str], QueryResult]:
    """The outcome of each SQL on its trace. Files with the same content count as one."""
    by_path: defaultdict[Path, set[str]] = defaultdict(set)
    for path, sql in queries:
        by_path[path].add(sql)
    outcomes: dict[tuple[Path, str], QueryResult] = {}
    copies: defaultdict[str, list[Path]] = defaultdict(list)
    for path, sqls in by_path.items():
        if reason := absence(path):
            outcomes |= {(path, sql): TraceError(reason, path) for sql in sqls}
        else:
            copies[file_sha256(path)].append(path)
    wanted = {
        paths[0]: set[str]().union(*map(by_path.__getitem__, paths)) for paths in copies.values()
    }
    found = {path: _answer(path, sqls, native, may_load=False) for path, sqls in wanted.items()}
    if unanswered := [path for path in wanted if len(found[path]) < len(wanted[path])]:
        from casekit.engine.pool import map_traces

        def work(path: Path) -> dict[str, QueryResult]:
            return found[path] | _answer(path, wanted[path] - found[path].keys(), native)

        found |= dict(map_traces(work, unanswered))
    for paths in copies.values():
        for path in paths:
            outcomes |= {(path, sql): _at(path, found[paths[0]][sql]) for sql in by_path[path]}
    return outcomes


def _answer(
    path: Path, sqls: set[str], native: Path | None, may_load: bool = True
) -> dict[str, QueryResult]:
    """The outcome of each SQL. Without `may_load`, of those that the cache holds."""
    outcomes: dict[str, QueryResult] = {}
    order = sorted(sqls, key=lambda sql: (read_script(sql).turn, sql)) if may_load else sqls
    try:
        with CachedTrace(path, native) as trace:
            trace.may_load = may_load
            for sql in order:
                try:
                    table = trace.query(sql)
                    outcomes[sql] = Result(table, trace.version, tuple(trace.health.losses))
                except QueryError as error:
                    outcomes[sql] = error
                except _NotCached:
                    continue
    except TraceError as error:
        return dict.fromkeys(sqls, error) | outcomes
    return outcomes


def _sources(case: Case, truth: Truth) -> list[tuple[Path, str]] | NotStaged:
    sources = []
    for query in queries_of(truth):
        file = staged_as(case, query.trace)
        if file is None:
            staged = ", ".join(file.dst for file in case.files) or "nothing"
            return NotStaged(
                f"the truth block reads {query.trace}, but the case stages {staged}. "
                "Set `trace` to the `dst` of one of the files in prompt.md."
            )
        sources.append((file.path, query.sql))
    return sources


def _combined(truth: Truth, outcomes: list[QueryResult]) -> QueryResult:
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    if len(results) < len(outcomes):
        return next(outcome for outcome in outcomes if not isinstance(outcome, Result))
    if not truth.tables:
        return results[0]
    tables = {name: result.table for name, result in zip(truth.tables, results, strict=True)}
    losses = dict.fromkeys(loss for result in results for loss in result.losses)
    try:
        return Result(join(tables, truth.sql), results[0].version, tuple(losses))
    except QueryError as error:
        return error


def _at(path: Path, outcome: QueryResult) -> QueryResult:
    return outcome if isinstance(outcome, Result) else type(outcome)(outcome.cause, path)
