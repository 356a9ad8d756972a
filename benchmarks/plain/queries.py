"""queries.py FILE: for each [trace, queries] in the JSON file, loads the trace and runs them.

This is casekit's engine and its compiled module, without the checks of a trace, the isolation of
queries, the cache and the pool.
"""

import json
import sys
from pathlib import Path

from casekit.engine.archives import open_content
from casekit.engine.compiled import load_module
from casekit.engine.limits import NARROW_HEAP
from casekit.engine.session import Session
from casekit.engine.wasm import WasmPipe

for trace, queries in json.loads(Path(sys.argv[1]).read_bytes()):
    session = Session(WasmPipe(NARROW_HEAP, load_module))
    with open_content(Path(trace)) as content:
        session.load(content)
    print([session.query(sql).rows for sql in queries])
    session.close()
