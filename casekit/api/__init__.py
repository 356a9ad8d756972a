"""Each command's work, as a function that returns a value."""

import os
from pathlib import Path

AnyPath = str | os.PathLike[str]

NATIVE_VARIABLE = "CASEKIT_TRACE_PROCESSOR"


def native_engine(trace_processor: AnyPath | None) -> Path | None:
    """The native trace processor that was asked for, or None for the embedded one."""
    chosen = trace_processor or os.environ.get(NATIVE_VARIABLE)
    return Path(chosen) if chosen else None
