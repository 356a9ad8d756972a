"""`casekit.query` and `casekit.open_trace`."""

import logging
from pathlib import Path

from casekit.api import AnyPath, native_engine
from casekit.engine.evaluate import CachedTrace
from casekit.engine.table import Table
from casekit.engine.trace import Trace
from casekit.errors import as_casekit_errors
from casekit.files import shown

_log = logging.getLogger(__name__)


@as_casekit_errors()
def query(trace: AnyPath, sql: str, *, trace_processor: AnyPath | None = None) -> Table:
    """The `columns` and `rows` of the last statement in `sql`. A repeated query is cached."""
    with CachedTrace(Path(trace), native_engine(trace_processor)) as cached:
        _note_health(cached)
        return cached.query(sql)


@as_casekit_errors()
def open_trace(path: AnyPath, *, trace_processor: AnyPath | None = None) -> Trace:
    """Load a trace for many calls of its `query`. `close`, or a `with` block, frees its memory."""
    trace = Trace(Path(path), native_engine(trace_processor))
    _note_health(trace)
    return trace


def _note_health(trace: Trace | CachedTrace) -> None:
    for warning in trace.health.warnings:
        _log.info(f"Warning: {shown(trace.path)}: {warning}.")
