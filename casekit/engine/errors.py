"""How loading a trace or running a query fails."""

from casekit.errors import CasekitError


class TraceError(CasekitError):
    """The file cannot be loaded as a trace."""


class QueryError(CasekitError):
    """The SQL gave no result."""


class LimitError(QueryError):
    """The query ran out of time or memory, or crashed the engine. Elsewhere it might not."""


class Stopped(Exception):
    """The engine ended in the middle of a call, and its state is undefined."""


class OutOfTime(Stopped):
    pass


class OutOfMemory(Stopped):
    pass


class ResultTooLarge(Stopped):
    pass
