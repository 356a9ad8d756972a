"""Progress on a terminal: one live line in place of a line for each trial."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def live_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    from runner.progress import log

    with Console(stderr=True).status("Starting") as line:

        def show(record: logging.LogRecord) -> bool:
            line.update(vars(record)["status"])
            return not vars(record)["routine"]

        level = log.level
        log.setLevel(logging.DEBUG)
        log.addFilter(show)
        try:
            yield
        finally:
            log.removeFilter(show)
            log.setLevel(level)
