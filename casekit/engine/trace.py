"""A loaded trace, on which every query runs as if it were the first."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Self

from casekit.engine import explain, limits
from casekit.engine.errors import (
    LimitError,
    OutOfMemory,
    OutOfTime,
    QueryError,
    Refused,
    Stopped,
    TraceError,
)
from casekit.engine.isolation import NAMES_SQL, Leftovers, Script, read_script
from casekit.engine.table import Table
from casekit.engine.tracefile import absence

if TYPE_CHECKING:
    from casekit.engine.loading import Loaded
    from casekit.engine.session import Session

__all__ = ["QueryError", "Table", "Trace", "TraceError", "open_trace"]


def open_trace(path: Path, native: Path | None = None) -> "Trace":
    """Load `path` in the embedded trace processor, or in the binary `native`."""
    return Trace(path, native)


class Trace:
    """For one thread at a time. `close`, or a `with` block, frees its memory."""

    def __init__(self, path: Path, native: Path | None) -> None:
        if reason := absence(path):
            raise TraceError(reason, path)
        self.path = path
        self._native = native
        self._wide = False
        self._loaded: Loaded | None = None
        self._provides: defaultdict[str, set[str]] = defaultdict(set)
        """By module, the names that including it has been seen to add."""
        self._too_slow: set[str] = set()
        """The modules that ran out of time, and are not tried again."""
        loaded = self._load()
        self.version, self.health = loaded.version, loaded.health

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def query(self, sql: str, keep_state: bool = False) -> Table:
        """The rows of the last statement. Raises QueryError, and the trace still answers then.

        With `keep_state`, it sees what earlier queries have included and created.
        """
        script = read_script(sql)
        if reason := _unfit(sql, script):
            raise QueryError(reason, self.path)
        self._require_quick_modules(script)
        loaded = (self._loaded or self._load()) if keep_state else self._isolated(script)
        try:
            return self._run(loaded.session, sql, script)
        except Refused as error:
            raise QueryError(explain.why_sql_failed(str(error)), self.path) from None
        except Stopped as stop:
            self.close()
            if isinstance(stop, OutOfMemory) and loaded.cramped:
                self._wide = True
                return self.query(sql)
            self._require_quick_modules(script)
            raise LimitError(explain.why_query_stopped(stop, loaded.memory), self.path) from None
        except KeyboardInterrupt:
            self.close()
            raise

    def close(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            loaded.session.close()

    def _require_quick_modules(self, script: Script) -> None:
        for module in self._too_slow.intersection(script.modules):
            raise LimitError(
                f"the standard library's module {module} takes over {limits.query_seconds():g} s "
                "on this trace. Raise CASEKIT_QUERY_SECONDS, or use a shorter trace.",
                self.path,
            )

    def _load(self) -> "Loaded":
        from casekit.engine.loading import load

        self._loaded = load(self.path, self._native, self._wide)
        self._left = Leftovers()
        return self._loaded

    def _isolated(self, script: Script) -> "Loaded":
        """The engine, with nothing in it that could change the result of `script`."""
        provided = set[str]().union(*(self._provides[module] for module in script.modules))
        if self._loaded and self._left.can_reach(script, provided):
            try:
                self._loaded.session.restore()
                self._left = Leftovers()
            except (Refused, Stopped):
                # It can crash where a query has dropped one of the built-in tables.
                self.close()
        return self._loaded or self._load()

    def _run(self, session: "Session", sql: str, script: Script) -> Table:
        was_unknown, self._left.unknown = self._left.unknown, True
        for module in script.modules:
            try:
                if module not in self._left.modules:
                    self._include(session, module)
            except OutOfTime:
                self._too_slow.add(module)
                raise
        table = session.query(sql)
        self._left.unknown = was_unknown or not script.only_reads
        # The engine makes up a column for a script that selects nothing.
        return table if script.gives_rows else Table((), [])

    def _include(self, session: "Session", module: str) -> None:
        # Where another version keeps its names is not known, so there they are not relied on.
        if self._native or self._left.names is None:
            self._left.names = None
            session.query(f"INCLUDE PERFETTO MODULE {module};")
        else:
            before = _names(session)
            session.query(f"INCLUDE PERFETTO MODULE {module};")
            added = _names(session) - before
            self._provides[module] |= added
            self._left.names |= added
        self._left.modules.add(module)


def _names(session: "Session") -> set[str]:
    return {str(name).lower() for (name,) in session.query(NAMES_SQL).rows}


def _unfit(sql: str, script: Script) -> str | None:
    if "\0" in sql or sql.encode("utf-8", "replace").decode() != sql:
        return explain.NOT_TEXT
    if not script.modules and not script.words:
        return explain.NO_SQL
    return explain.NO_FILES if script.uses_files else None
