"""A loaded trace, on which every query runs as if it were the first."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from casekit.engine import limits
from casekit.engine.errors import (
    LimitError,
    OutOfMemory,
    OutOfTime,
    QueryError,
    ResultTooLarge,
    Stopped,
    TraceError,
)
from casekit.engine.health import STATS_SQL, Health
from casekit.engine.isolation import read_script
from casekit.engine.table import Table
from casekit.engine.tracefile import check_before_loading, check_whole, refusal
from casekit.files import shown

if TYPE_CHECKING:
    from casekit.engine.session import Session

__all__ = ["QueryError", "Table", "Trace", "TraceError", "open_trace"]


class Trace:
    def __init__(self, path: Path, native: Path | None) -> None:
        self.path = path
        self._native = native
        self._session: Session | None = None
        self._modules: set[str] | None = set()
        self._load()

    def _load(self) -> "Session":
        from casekit.engine.native import NativePipe
        from casekit.engine.session import Refused, Session
        from casekit.engine.wasm import WasmPipe

        session = self._session = Session(
            NativePipe(self._native) if self._native else WasmPipe(False)
        )
        self._modules = set()
        try:
            self.version = session.version()
            session.load(self.path)
            files = session.query(
                "SELECT name FROM __intrinsic_trace_file WHERE trace_type = 'proto'"
            )
            check_whole(self.path, [row[0] for row in files.rows])
            self.health = Health({str(k): int(v or 0) for k, v in session.query(STATS_SQL).rows})
        except (Refused, Stopped) as error:
            self.close()
            raise refusal(self.path, str(error)) from None
        except BaseException:
            self.close()
            raise
        return session

    def query(self, sql: str) -> Table:
        from casekit.engine.session import Refused

        script = read_script(sql)
        session = self._session or self._load()
        try:
            if self._modules is None or not self._modules <= set(script.modules):
                session.restore()
            self._modules = None
            table = session.query(sql)
        except Refused as error:
            raise QueryError(f"{shown(self.path)}: {error}") from None
        except Stopped as error:
            self.close()
            raise LimitError(f"{shown(self.path)}: {error!r}") from None
        self._modules = set(script.modules) if script.only_reads else None
        return table

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()


@contextmanager
def open_trace(path: Path, native: Path | None = None) -> Iterator[Trace]:
    check_before_loading(path)
    trace = Trace(path, native)
    try:
        yield trace
    finally:
        trace.close()
