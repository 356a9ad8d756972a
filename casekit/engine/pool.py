"""Work on many traces at once, on all cores and within the memory budget."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from casekit.engine import limits
from casekit.engine.archives import unpacked_size

T = TypeVar("T")

_EMPTY_ENGINE = 100 * limits.MIB
_BYTES_PER_TRACE_BYTE = 7


def map_traces(
    work: Callable[[Path], T], paths: Iterable[Path]
) -> Generator[tuple[Path, T], None, None]:
    """Yield each path with `work(path)` as they finish, starting with the largest.

    `work` runs in a thread, which is enough since the engine releases the GIL. If it raises, or
    the caller stops, the queries of the others are stopped.
    """
    needs = {path: _EMPTY_ENGINE + _BYTES_PER_TRACE_BYTE * unpacked_size(path) for path in paths}
    waiting = sorted(needs, key=needs.__getitem__, reverse=True)
    running: dict[Future[T], Path] = {}
    budget, cores, stop = limits.memory_bytes(), _cores(), threading.Event()
    with ThreadPoolExecutor(cores, initializer=limits.stop_signal.set, initargs=(stop,)) as threads:
        try:
            while waiting or running:
                free = budget - sum(needs[path] for path in running.values())
                fitting = (path for path in waiting if needs[path] <= free or not running)
                if len(running) < cores and (path := next(fitting, None)):
                    waiting.remove(path)
                    running[threads.submit(work, path)] = path
                    continue
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stop.set()


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
