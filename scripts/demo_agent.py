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
SELECT process.name, max(value) AS bytes
FROM counter JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)
WHERE t.name = 'mem.rss' GROUP BY upid ORDER BY bytes DESC LIMIT 1"""

DETOURS = (
    "SELECT name FROM sqlite_master WHERE name GLOB '*counter*' LIMIT 10",
    "SELECT * FROM counter LIMIT 3",
    "SELECT upid, max(rss) FROM counter GROUP BY upid",
    "SELECT name FROM pragma_table_info('process_counter_track')",
    "SELECT DISTINCT name FROM process_counter_track LIMIT 10",
    "SELECT track_id, max(value) FROM counter GROUP BY track_id ORDER BY 2 DESC LIMIT 5",
    "SELECT upid, name FROM process LIMIT 5",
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
    ((process, peak),) = rows
    print(f"The largest process is {process}. Its RSS peaks at {peak:.0f} bytes.")


if __name__ == "__main__":
    main()
