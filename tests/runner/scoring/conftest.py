"""An OpenAI-compatible server on loopback, whose every reply a test decides."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Server:
    """`reply` maps a request's body to the model's text, a whole reply, or (status, headers)."""

    def __init__(self):
        self.requests = []
        self.reply = lambda body: '{"evidence": "yes", "pass": true}'
        self.usage = lambda body: {"prompt_tokens": 300, "completion_tokens": 20}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.flags = ("--judge", "openai-compatible", "--judge-model", "m", "--judge-url", self.url)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def prompts(self):
        return [request["body"]["messages"][1]["content"] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        reply, status, headers = server.reply(body), 200, {}
        if isinstance(reply, tuple):
            (status, headers), reply = reply, {"error": "scripted"}
        elif isinstance(reply, str):
            reply = {"choices": [{"message": {"content": reply}}], "usage": server.usage(body)}
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture
def servers(monkeypatch):
    """Starts a server. It is reached directly, and with a dummy key."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy-key-for-the-judge")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    started = []
    yield lambda: started.append(Server()) or started[-1]
    for each in started:
        each.close()


@pytest.fixture
def server(servers):
    return servers()
