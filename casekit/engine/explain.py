"""Why a query failed, and what to do next."""

import re

from casekit.engine import limits
from casekit.engine.errors import OutOfMemory, OutOfTime, ResultTooLarge, Stopped

_PLACE = re.compile(r'File "stdin" line (\d+) col (\d+)\n(.*)\n(.*\^)\n')
_FRAME = re.compile(r"^(Traceback \(most.*|Fully expanded statement| .*)\n", re.MULTILINE)
_EXCERPT = 100
_NEXT_STEPS = {
    "no such table": "Check the name. One from the standard library needs its "
    "`INCLUDE PERFETTO MODULE ...;` in the same query.",
    "no such column": "`SELECT * FROM the_table LIMIT 1` shows a table's columns.",
}
_NEXT_STEPS["no such function"] = _NEXT_STEPS["no such macro"] = _NEXT_STEPS["no such table"]

NO_SQL = "the query has no SQL statement. Try `SELECT name, dur FROM slice LIMIT 5`."
NOT_TEXT = "the SQL holds a NUL or bytes that are not UTF-8. Remove them."
NO_FILES = "the SQL would read or write a file, which a query may not. Select the rows instead."


def why_sql_failed(said: str) -> str:
    """Of the engine's traceback through SQL modules, keep the cause and the user's line."""
    cause = _FRAME.sub("", said).strip().rstrip(".")
    step = next((step for sign, step in _NEXT_STEPS.items() if sign in cause), "Correct the SQL.")
    place = _PLACE.search(said)
    if place is None:
        return f"{cause}. {step}"
    start = max(0, len(place[4]) - _EXCERPT // 2) if len(place[3]) > _EXCERPT else 0
    excerpt = "\n".join(line[start : start + _EXCERPT] for line in place.group(3, 4))
    return f"{cause}, at line {place[1]} of the SQL. {step}\n{excerpt}"


def why_query_stopped(stop: Stopped, memory: int | None) -> str:
    if isinstance(stop, OutOfTime):
        return limits.out_of_time()
    if isinstance(stop, ResultTooLarge):
        return limits.too_large()
    if isinstance(stop, OutOfMemory):
        return f"the query {ran_out_of_memory(memory, 'Make it hold fewer rows at once')}"
    return (
        f"the trace processor crashed on this query ({stop}). Write the query another way, or "
        "pass a newer trace processor with --trace-processor."
    )


def ran_out_of_memory(memory: int | None, remedy: str) -> str:
    """`memory` is the embedded engine's limit. A native one has only the system's."""
    if memory is None:
        return f"ran out of memory, or the system ended the trace processor. {remedy}."
    more = "raise CASEKIT_MEMORY_MB, " if memory == limits.memory_bytes() else ""
    return (
        f"ran out of memory at {memory / limits.MIB:,.0f} MiB. {remedy}, {more}or pass a native "
        "trace processor with --trace-processor."
    )
