"""Starting the engine that fits a trace, and making sure that what it loaded is all there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from casekit.engine import limits
from casekit.engine.archives import BAD_ARCHIVE, open_content, unpacked_size
from casekit.engine.damage import COPY_AGAIN, FILES_SQL, check_complete, damaged, why_refused
from casekit.engine.errors import OutOfMemory, Refused, Stopped, TraceError, TraceLimitError
from casekit.engine.explain import ran_out_of_memory
from casekit.engine.health import ESCAPES_SQL, STATS_SQL, Health
from casekit.engine.session import Pipe, Session

NARROW_TRACE_BYTES = 400 * limits.MIB
"""A dense trace of this size leaves the 32-bit build about 1.5 GiB for queries."""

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
    cramped: bool
    """The trace fills much of the 32-bit build, and the 64-bit one would leave more for queries."""


def load(path: Path, native: Path | None, wide: bool = False) -> Loaded:
    """`wide` passes over the 32-bit build, which is faster where it is large enough."""
    if not path.stat().st_size:
        raise TraceError(f"the file is empty. {COPY_AGAIN}", path)
    if native:
        return _load_native(path, native)
    most = min(limits.memory_bytes(), limits.WIDE_HEAP)
    if most > limits.NARROW_HEAP and not wide and unpacked_size(path) <= NARROW_TRACE_BYTES:
        with suppress(TraceLimitError):
            return _load_embedded(path, limits.NARROW_HEAP, most)
    return _load_embedded(path, most, most)


def _load_embedded(path: Path, memory: int, most: int) -> Loaded:
    from casekit.engine.compiled import load_module
    from casekit.engine.wasm import WasmPipe

    pipe = WasmPipe(memory, load_module)
    with _session_on(pipe) as session:
        version = session.version()
        health = _read(session, path, version, memory)
        return Loaded(session, version, health, memory, memory < min(most, 4 * pipe.heap_used))


def _load_native(path: Path, binary: Path) -> Loaded:
    from casekit.engine.native import NativePipe, not_a_trace_processor

    with _session_on(NativePipe(binary)) as session:
        try:
            version = session.version()
        except (Refused, Stopped) as error:
            raise not_a_trace_processor(binary, str(error) or "it does not answer") from None
        return Loaded(session, version, _read(session, path, version, None), None, cramped=False)


@contextmanager
def _session_on(pipe: Pipe) -> Iterator[Session]:
    """A session that stays open unless the block fails."""
    session = Session(pipe)
    try:
        yield session
    except BaseException:
        session.close()
        raise


def _read(session: Session, path: Path, version: str, memory: int | None) -> Health:
    try:
        with open_content(path) as content:
            session.load(content)
        files = session.query(FILES_SQL).rows
        check_complete(path, files, version)
        if session.query(_HOLDS_ANYTHING_SQL).rows[0][0]:
            return _health(session, is_json=any(kind == "json" for kind, _ in files))
        cause = f"the file holds no events: it is no trace, or nothing was recorded. {COPY_AGAIN}"
    except OutOfMemory:
        cause = f"the trace {ran_out_of_memory(memory, 'Record a shorter one')}"
        raise TraceLimitError(cause, path) from None
    except BAD_ARCHIVE as error:
        cause = damaged(f"it cannot be unpacked: {error}")
    except (Refused, Stopped) as error:
        cause = why_refused(path, str(error), version)
    raise TraceError(cause, path)


def _health(session: Session, is_json: bool) -> Health:
    stats = {str(name): int(count or 0) for name, count in session.query(STATS_SQL).rows}
    return Health(stats, undecoded_names=is_json and bool(session.query(ESCAPES_SQL).rows))
