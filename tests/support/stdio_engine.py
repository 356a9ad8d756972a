"""The embedded engine behind the native binary's protocol: VERSION --stdiod."""

import os
import sys

from casekit.engine.compiled import load_module
from casekit.engine.limits import NARROW_HEAP
from casekit.engine.wasm import WasmPipe

version, *flags = sys.argv[1:]
assert flags == ["--stdiod"]


class Streaming(WasmPipe):
    def _on_reply(self, address, size):
        reply = self._read(address, size)
        sys.stdout.buffer.write(reply.replace(b"Perfetto v52.0", f"Perfetto {version}".encode()))
        sys.stdout.buffer.flush()


pipe = Streaming(NARROW_HEAP, load_module)
while request := os.read(0, 4096):
    pipe.send(request)
