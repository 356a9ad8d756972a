"""How loading a trace or running a query fails."""

from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown


class EngineError(CasekitError):
    def __init__(self, cause: str, path: Path | None = None) -> None:
        super().__init__(f"{shown(path)}: {cause}" if path else cause)
        self.path = path
        self.cause = cause
        """The message without the trace's path."""


class TraceError(EngineError):
    """The file cannot be loaded as a trace."""


class QueryError(EngineError):
    """The SQL gave no result."""


class LimitError(QueryError):
    """The query ran out of time or memory, or crashed the engine. Elsewhere it might not."""


class TraceLimitError(TraceError):
    """The trace needs more memory than there is here."""


class Refused(Exception):
    """The engine answered with an error, and still works."""


class Stopped(Exception):
    """The engine ended in the middle of a call, and its state is undefined."""


class OutOfTime(Stopped):
    pass


class OutOfMemory(Stopped):
    pass


class ResultTooLarge(Stopped):
    pass
