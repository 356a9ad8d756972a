"""The results of truth blocks: each trace loaded once, each query run once, and all cached."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from casekit import cache
from casekit.engine.errors import EngineError, LimitError, QueryError, TraceError
from casekit.engine.identity import engine_identity
from casekit.engine.table import Table
from casekit.engine.tracefile import absence
from casekit.engine.values import join
from casekit.hashing import file_sha256
from casekit.suite.case import Case, InputFile, TraceQuery, Truth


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
        paths[0]: _Job(digest, frozenset[str]().union(*map(by_path.__getitem__, paths)))
        for digest, paths in copies.items()
    }
    for first, found in _answer(wanted, native).items():
        for path in copies[wanted[first].digest]:
            outcomes |= {(path, sql): _at(path, found[sql]) for sql in by_path[path]}
    return outcomes


@dataclass(frozen=True)
class _Job:
    digest: str
    sqls: frozenset[str]


def _answer(jobs: Mapping[Path, _Job], native: Path | None) -> dict[Path, dict[str, QueryResult]]:
    engine = engine_identity(native)
    found: dict[Path, dict[str, QueryResult]] = {path: {} for path in jobs}
    for path, job in jobs.items():
        for sql in job.sqls:
            if entry := cache.get(_key(engine, job.digest, sql)):
                found[path][sql] = _decoded(entry)

    def work(path: Path) -> dict[str, QueryResult]:
        job = jobs[path]
        fresh = _run(path, job.sqls - found[path].keys(), native)
        with suppress(OSError):
            # What was loaded is what was hashed only if the file has not changed since.
            if file_sha256(path) == job.digest:
                for sql, outcome in fresh.items():
                    if not isinstance(outcome, LimitError | TraceError):
                        cache.put(_key(engine, job.digest, sql), _encoded(outcome))
        return fresh

    if unanswered := [path for path, job in jobs.items() if len(found[path]) < len(job.sqls)]:
        from casekit.engine.pool import map_traces

        for path, fresh in map_traces(work, unanswered):
            found[path] |= fresh
    return found


def _run(path: Path, sqls: frozenset[str], native: Path | None) -> dict[str, QueryResult]:
    from casekit.engine.isolation import read_script
    from casekit.engine.trace import open_trace

    outcomes: dict[str, QueryResult] = {}
    try:
        with open_trace(path, native) as trace:
            for sql in sorted(sqls, key=lambda sql: (read_script(sql).turn, sql)):
                try:
                    table = trace.query(sql)
                    outcomes[sql] = Result(table, trace.version, tuple(trace.health.losses))
                except QueryError as error:
                    outcomes[sql] = error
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


def _key(engine: str, digest: str, sql: str) -> str:
    return f"query {engine} {digest} {sql}"


def _encoded(outcome: QueryResult) -> bytes:
    if not isinstance(outcome, Result):
        return json.dumps(outcome.cause).encode()
    table = outcome.table
    return json.dumps([table.columns, table.rows, outcome.version, outcome.losses]).encode()


def _decoded(entry: bytes) -> QueryResult:
    stored = json.loads(entry)
    if isinstance(stored, str):
        return QueryError(stored)
    columns, rows, version, losses = stored
    return Result(Table(tuple(columns), list(map(tuple, rows))), version, tuple(losses))
