"""A scripted model that speaks the APIs of Anthropic, OpenAI and Gemini.

A step is one reply. `model.script(shell("ls"), say("done"))` plays the same steps in every
conversation, so parallel trials do not disturb each other. `model.route` and `model.judge` are
functions from a Request to a step, for anything else.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import wire


@dataclass(frozen=True)
class Step:
    text: str = ""
    shell: str | None = None
    tool: str | None = None
    input: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_off: bool = False
    hang: bool = False
    verdict: object = None
    stop: str | None = None


def say(text):
    return Step(text)


def shell(command, text=""):
    """A call of whichever shell tool the CLI has, after `text`."""
    return Step(text, shell=command)


def call(tool, **arguments):
    return Step(tool=tool, input=arguments)


def error(status, message=None, fields=None, **headers):
    """`fields` go into the error's object, beside its message."""
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Step(message or f"scripted error {status}", input=fields, status=status, headers=named)


def cut_off(text):
    """The connection closes after `text`, before the reply is complete."""
    return Step(text, cut_off=True)


def refuse(text=""):
    """The reply is stopped by the model's safety rules."""
    return Step(text, stop="refusal")


def ramble(text):
    """The reply is stopped at the model's limit on output."""
    return Step(text, stop="length")


def hang():
    return Step(hang=True)


def verdict(passed, evidence="scripted"):
    return Step(verdict={"pass": passed, "evidence": evidence})


@dataclass(frozen=True)
class Request:
    api: str
    """`anthropic`, `responses`, `chat` or `gemini`."""
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string in the request: prompts, tool results and the list of skills."""
        return "\n".join(_strings(self.body))

    @property
    def turn(self):
        """How many tool calls the conversation has had answered."""
        marks = ("tool_result", "function_call_output", "custom_tool_call_output")
        spelt = json.dumps(self.body)
        return sum(map(spelt.count, (*(f'"type": "{m}"' for m in marks), '"functionResponse":')))

    @property
    def is_judge(self):
        return "You grade one answer" in self.text or "You read one answer" in self.text

    @property
    def answer(self):
        """What a judge is asked to grade."""
        quoted = self.text.partition("ANSWER:\n<answer-")[2]
        code, _, rest = quoted.partition(">\n")
        return rest.partition(f"\n</answer-{code}>")[0]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class Model:
    def __init__(self, listener):
        """`listener` is a listening socket, which may belong to another network namespace."""
        self.requests = []
        self.logins = []
        """The Authorization header of every POST, also to an API that is not scripted."""
        self.route = lambda request: say("done")
        self.judge = lambda request: verdict(True)
        self.faults = []
        """Steps for the agents' next requests, each used once, before `route` is asked."""
        self.closed = threading.Event()
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(None, _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket, self._server.model = listener, self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def use_tls(self, context):
        accept = self._server.get_request

        def secured():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        self._server.get_request = secured
        self.url = self.url.replace("http:", "https:")

    def script(self, *steps):
        """One step for each turn. The last repeats."""
        self.route = lambda request: steps[min(request.turn, len(steps) - 1)]

    @property
    def agent_requests(self):
        return [request for request in self.requests if not request.is_judge]

    @property
    def judge_requests(self):
        return [request for request in self.requests if request.is_judge]

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            if self.faults and not request.is_judge:
                return self.faults.pop(0)
        return self.judge(request) if request.is_judge else self.route(request)

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


_APIS = {
    "/messages": "anthropic",
    "/responses": "responses",
    "/chat/completions": "chat",
    ":streamGenerateContent": "gemini",
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:  # The CLI was stopped.
            self.close_connection = True

    def do_GET(self):
        self._send(404, b"{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.model.logins.append(self.headers.get("Authorization", ""))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self._send(404, b"{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(api, self.path, headers, json.loads(body))
        step = self.server.model.reply_to(request)
        if step.hang:
            self.close_connection = True
            return self.server.model.closed.wait(120)
        if step.status != 200:
            return self._send(step.status, wire.failure(api, step), headers=step.headers)
        parts, kind = wire.reply(request, step)
        whole = b"".join(parts)
        sent = b"".join(parts[:-1]) if step.cut_off else whole
        self.close_connection = step.cut_off
        return self._send(200, sent, kind, length=len(whole))

    def _send(self, status, body, kind="application/json", headers=None, length=None):
        self.send_response(status)
        fields = {"Content-Type": kind, "Content-Length": length or len(body), **(headers or {})}
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
