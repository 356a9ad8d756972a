"""A scripted judge and reader on loopback, which answers at once."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.timing import Word


@contextmanager
def scripted_judge(values: Sequence[str] = ()) -> Iterator[list[Word]]:
    """Gives the flags that choose it. It passes every answer, and reads `values` or no claim."""

    def claim(ask: int) -> dict[str, object]:
        items = [{"quote": value, "value": value} for value in values[ask - 1 : ask]]
        quote = items[0]["quote"] if items else ""
        return {"ask": ask, "quote": quote, "status": "value" if items else "none", "items": items}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            _, is_reader, asks = request["messages"][-1]["content"].rpartition("\nASKS:\n")
            reply: object = {"pass": True, "evidence": "scripted"}
            if is_reader:
                reply = {"claims": [claim(int(n)) for n in re.findall(r"(?m)^(\d+)\. ", asks)]}
            self.send_response(200)
            self.end_headers()
            choice = {"message": {"content": json.dumps(reply)}}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield ["--judge", "openai-compatible", "--judge-model", "scripted", "--judge-url", url]
        finally:
            server.shutdown()
