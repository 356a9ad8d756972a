"""The time, memory and result size that the engine may use, and stopping it from outside."""

import math
import os
import threading
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from casekit.errors import CasekitError

MIB = 1 << 20
NARROW_HEAP = (1 << 32) - (1 << 16)
"""All that the 32-bit build can address."""
WIDE_HEAP = 1 << 34
"""The most that the 64-bit build was built for."""
RESULT_BYTES = 64 * MIB
RESULT_CELLS = 10_000_000

_LEAST_MEMORY = 64 * MIB
"""An engine with no trace in it fits in this."""
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)
"""Ctrl-C reaches only the main thread. In a pool's thread, this event stands in for it."""


def query_seconds() -> float:
    return _setting("CASEKIT_QUERY_SECONDS") or 60


def memory_bytes() -> int:
    """What all open traces may use together, and so the most for one of them."""
    if chosen := _setting("CASEKIT_MEMORY_MB"):
        return max(int(chosen * MIB), _LEAST_MEMORY)
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            total = min(total, int(Path(file).read_bytes()))
    return total * 3 // 4


def out_of_time() -> str:
    return (
        f"the query was stopped after {query_seconds():g} s. Look for a recursive query with no "
        "end or a join with no condition, or raise CASEKIT_QUERY_SECONDS."
    )


def too_large() -> str:
    return (
        f"the result is larger than {RESULT_BYTES // MIB} MiB or {RESULT_CELLS:,} cells. "
        "Add a LIMIT, or aggregate the rows."
    )


def _setting(name: str) -> float | None:
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise CasekitError(f"{name} is {text!r}. Set it to a number above 0, or unset it.")
