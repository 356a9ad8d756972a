"""A scripted agent for the demo. No model is behind it, but its answer comes from the trace.

With STYLE=wandering it first tries what an agent without a skill often does. It reports its calls,
and counts a token for every four characters that a model would have read and written.
"""

import json
import os
import random
import sys
from pathlib import Path

import casekit

METHOD = """\
SELECT thread.name, process.name, round(sum(dur) / 1e6, 1) AS ms
FROM sched JOIN thread USING (utid) JOIN process USING (upid)
WHERE NOT is_idle AND dur > 0 AND process.name NOT GLOB '*/traced*'
GROUP BY utid ORDER BY ms DESC LIMIT 1"""

DETOURS = (
    "SELECT name FROM sqlite_master WHERE name GLOB '*sched*' LIMIT 10",
    "SELECT * FROM sched LIMIT 3",
    "SELECT utid, sum(dur_ms) FROM sched GROUP BY utid",
    "SELECT name FROM pragma_table_info('sched')",
    "SELECT utid, sum(dur) FROM sched GROUP BY utid ORDER BY 2 DESC LIMIT 5",
    "SELECT utid, name, is_idle FROM thread LIMIT 5",
    "SELECT pid, name FROM process LIMIT 5",
    "SELECT trace_dur() / 1e6 AS ms",
)


def main() -> None:
    conversation = sys.stdin.read()
    (path,) = Path().glob("*.pftrace")
    detours = DETOURS[: random.randint(4, 8)] if os.environ["STYLE"] == "wandering" else ()
    with casekit.open_trace(path) as trace, Path(os.environ["CASEKIT_EVENTS"]).open("a") as events:
        for sql in (*detours, METHOD):
            try:
                rows = trace.query(sql).rows
                output, failed = "\n".join(",".join(map(str, row)) for row in rows), False
            except casekit.CasekitError as error:
                output, failed = error.message, True
            call = {"name": "query", "input": {"sql": sql}, "output": output, "is_error": failed}
            usage = {"input_tokens": len(conversation) // 4, "output_tokens": len(sql) // 4}
            print(json.dumps({"type": "call", **call}), file=events)
            print(json.dumps({"type": "usage", "model": "scripted", **usage}), file=events)
            conversation += sql + output
    ((thread, process, ms),) = rows
    print(f"The busiest thread is {thread}. It belongs to {process}. It used {ms} ms of CPU time.")


if __name__ == "__main__":
    main()
