"""Expected failures: shown as a short message, never as a traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import click


class CasekitError(click.ClickException):
    """The command could not do its job. The message has the file, the cause and the next step."""

    exit_code = 2


@contextmanager
def as_casekit_errors() -> Iterator[None]:
    """Turns what the system refuses into a CasekitError. It also decorates the API's functions."""
    try:
        yield
    except UnicodeEncodeError as error:
        if error.encoding.startswith("utf"):
            raise
        advice = "cannot be a name in this locale. Set PYTHONUTF8=1."
        raise CasekitError(f"{error.object[:200]}: {advice}") from error
    except MemoryError as error:
        raise CasekitError("Out of memory. Free some, or raise `ulimit -v`.") from error
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise
        where = f"{error.filename}: " if error.filename else ""
        raise CasekitError(f"{where}{error.strerror or error}") from error
