"""Starting the engine that fits a trace, and making sure that what it loaded is all there."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from casekit.engine import limits
from casekit.engine.errors import OutOfMemory, Refused, Stopped, TraceError, TraceLimitError
from casekit.engine.explain import ran_out_of_memory
from casekit.engine.health import STATS_SQL, Health
from casekit.engine.session import Session
from casekit.engine.tracefile import COPY_AGAIN, check_after_loading, unpacked_size, why_refused

NARROW_TRACE_BYTES = 400 * limits.MIB
"""A dense trace of this size leaves the 32-bit build about 1.5 GiB for queries."""

_FRAMED_SQL = """
SELECT coalesce(file.name, parent.name) FROM __intrinsic_trace_file AS file
LEFT JOIN __intrinsic_trace_file AS parent ON parent.id = file.parent_id
WHERE file.trace_type IN ('proto', 'art_hprof')
"""
# Profiles and snapshots can be worth asking about, and last no time.
_HOLDS_ANYTHING_SQL = """
SELECT trace_dur() > 0
  OR EXISTS (SELECT 1 FROM slice) OR EXISTS (SELECT 1 FROM counter)
  OR EXISTS (SELECT 1 FROM heap_graph_object) OR EXISTS (SELECT 1 FROM stack_profile_frame)
  OR EXISTS (SELECT 1 FROM process WHERE pid != 0) OR EXISTS (SELECT 1 FROM package_list)
"""


@dataclass(frozen=True)
class Loaded:
    session: Session
    version: str
    health: Health
    memory: int | None
    """The most that the engine may use. None for a native one."""


def load(path: Path, native: Path | None) -> Loaded:
    if native:
        return _load(path, native, None)
    budget = limits.memory_bytes()
    if budget <= limits.NARROW_HEAP:
        return _load(path, None, budget)
    if unpacked_size(path) <= NARROW_TRACE_BYTES:
        try:
            return _load(path, None, limits.NARROW_HEAP)
        except TraceLimitError:
            pass
    return _load(path, None, min(budget, limits.WIDE_HEAP))


def _load(path: Path, native: Path | None, memory: int | None) -> Loaded:
    session, version = _start(native, memory)
    with ExitStack() as on_failure:
        on_failure.callback(session.close)
        try:
            health = _read(session, path, version)
        except OutOfMemory:
            cause = f"the trace {ran_out_of_memory(memory, 'Record a shorter one')}"
            raise TraceLimitError(cause, path) from None
        except (Refused, Stopped) as error:
            raise TraceError(why_refused(path, str(error), version), path) from None
        on_failure.pop_all()
    return Loaded(session, version, health, memory)


def _read(session: Session, path: Path, version: str) -> Health:
    session.load(path)
    check_after_loading(path, [row[0] for row in session.query(_FRAMED_SQL).rows], version)
    if not session.query(_HOLDS_ANYTHING_SQL).rows[0][0]:
        cause = (
            f"the file holds no events: it is not a trace, or nothing was recorded. {COPY_AGAIN}"
        )
        raise TraceError(cause, path)
    return Health({str(name): int(count or 0) for name, count in session.query(STATS_SQL).rows})


def _start(native: Path | None, memory: int | None) -> tuple[Session, str]:
    from casekit.engine.native import NativePipe, not_a_trace_processor

    if native:
        session = Session(NativePipe(native))
    else:
        from casekit.engine.wasm import WasmPipe

        assert memory is not None
        session = Session(WasmPipe(memory))
    with ExitStack() as on_failure:
        on_failure.callback(session.close)
        try:
            version = session.version()
        except (Refused, Stopped) as error:
            if native is None:
                raise
            raise not_a_trace_processor(native, str(error) or "it does not answer") from None
        on_failure.pop_all()
    return session, version
