"""One call to the judge's model, through Claude Code or an OpenAI-compatible server."""

import json
import os
import re
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import DecodeError, Struct
from msgspec.json import decode

from casekit.errors import CasekitError
from casekit.results.gradings import Outcome
from runner.agents import claude, faults
from runner.agents.base import Missing
from runner.agents.session import Output, events
from runner.outcome import RULES, Ending
from runner.planning.judge import JudgeSpec
from runner.sandbox.instance import Job, open_sandbox
from runner.sandbox.process import Cancelled
from runner.sandbox.redact import Redactor, secrets_in_variables
from runner.scoring.messages import Prompt, Reply, total_cost

if TYPE_CHECKING:
    import ssl

TIMEOUT_SECONDS = 300

_REPLY_BYTES = 8 << 20

_SMALLEST_WINDOW = 500
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\x00-\x7f]{1,2}|[!-/:-@\[-`{-~]+")
"""What tokenisers split text into before they split it further."""
_PADDING_WORDS = 64


def call_judge(judge: JudgeSpec, prompt: Prompt, cancel: threading.Event) -> Reply:
    """Ask once. A failure is in the reply's `ending`. Raises Cancelled once `cancel` is set."""
    if judge.kind == "claude":
        return _call_claude(judge, prompt, cancel)
    # A request cannot be interrupted, so it waits on a thread that Ctrl-C can leave behind.
    reply: Future[Reply] = Future()

    def call() -> None:
        try:
            reply.set_result(_call_server(judge, prompt))
        except Exception as error:  # noqa: BLE001
            reply.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    while not wait([reply], 0.1).done:
        if cancel.is_set():
            raise Cancelled
    return reply.result()


def _call_claude(judge: JudgeSpec, prompt: Prompt, cancel: threading.Event) -> Reply:
    try:
        program = claude.AGENT.program(())
    except Missing as error:
        return Reply("", 0, Ending.MISSING, error.message)
    argv = (
        *(*program.argv, *claude.HEADLESS, "--model", judge.chosen_model),
        *("--system-prompt", prompt.system, "--json-schema", json.dumps(prompt.schema)),
        *("--tools", "", "--disable-slash-commands", "--max-turns", "3"),
    )
    # The CLI would read the file that an `@path` in the answer names into the judge's prompt.
    env = {**claude.QUIET, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
    job = Job(argv, TIMEOUT_SECONDS, prompt.user, env, program.install)
    with open_sandbox(judge.sandbox, claude.AGENT.access(os.environ)) as instance:
        done = instance.run(job, cancel=cancel)
        redact = instance.redactor()
    stderr = redact(done.stderr).decode("utf-8", "replace")
    output = Output(redact(done.stdout), stderr, done.exit_code, done.timed_out)
    session = claude.AGENT.read(output)
    if session.ending is not Ending.ANSWERED and RULES[session.ending].outcome is Outcome.SCORED:
        return Reply("", session.cost_usd, Ending.JUDGE_FAILED, RULES[session.ending].says)
    objects = (event.structured_output for event in events(output.stdout, claude.DECODER))
    text = next(map(json.dumps, filter(None, objects)), session.transcript.closing)
    return Reply(text, session.cost_usd, session.ending, session.detail, session.retry_after_s)


class _Part(Struct):
    type: str = "text"
    text: str | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text or "" for part in self.content if part.type.endswith("text"))
        return self.content or ""


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: dict[str, Any] | None = None
    cost: Any = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def _call_server(judge: JudgeSpec, prompt: Prompt) -> Reply:
    schema = {"name": "reply", "strict": True, "schema": prompt.schema}
    options = {"response_format": {"type": "json_schema", "json_schema": schema}}
    status, reply = _post(judge, prompt, options)
    spent: list[float | None] = []
    # Some servers refuse a schema, and some reply with nothing under one.
    if status in (400, 422) or (reply.ending is Ending.ANSWERED and not reply.text.strip()):
        spent, options = [reply.cost_usd], {}
        _, reply = _post(judge, prompt, options)
    if reply.ending is Ending.ANSWERED and _may_be_cut(prompt, reply.prompt_tokens):
        # A server that cuts prompts to its window counts no more tokens in a longer one.
        _, longer = _post(judge, replace(prompt, user=prompt.user + " ." * _PADDING_WORDS), options)
        spent.append(longer.cost_usd)
        if not longer.prompt_tokens and longer.ending is not Ending.ANSWERED:
            reply = replace(longer, cost_usd=reply.cost_usd)
        elif abs(longer.prompt_tokens - reply.prompt_tokens) < _PADDING_WORDS / 2:
            cut = f"the server cut the prompt to {reply.prompt_tokens:,} tokens"
            reply = Reply("", reply.cost_usd, Ending.JUDGE_FAILED, f"{cut}. Raise its context size")
    return replace(reply, cost_usd=total_cost(reply.cost_usd, *spent))


def _may_be_cut(prompt: Prompt, tokens: int) -> bool:
    """Whether a count is close to a round number, as windows are, or is too low for the text."""
    if tokens < _SMALLEST_WINDOW:
        return False
    is_round = any((tokens + 8) % step <= 16 for step in (500, 512))
    return is_round or tokens < len(_PIECE.findall(prompt.system + prompt.user))


def _post(judge: JudgeSpec, prompt: Prompt, options: Mapping[str, Any]) -> tuple[int, Reply]:
    """The HTTP status, or 0 without one, and the reply. A redirect is never followed."""
    import httpx2

    key, url = os.environ.get("OPENAI_API_KEY", "").strip(), judge.endpoint
    in_query = (value for _, value in parse_qsl(urlsplit(url).query))
    redact = Redactor([*secrets_in_variables({"key": key, "address": url}), *in_query])
    roles = {"system": prompt.system, "user": prompt.user}
    messages = [{"role": role, "content": text} for role, text in roles.items()]
    body = json.dumps({"model": judge.chosen_model, "messages": messages, **options})
    headers = {"Content-Type": "application/json", "User-Agent": "casekit"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    trusted = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    try:
        with httpx2.stream(
            "POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, verify=trusted
        ) as response:
            data = next(response.iter_bytes(_REPLY_BYTES), b"")
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        where = urlsplit(url).netloc.rpartition("@")[2]
        return 0, Reply("", None, Ending.SERVER_ERROR, redact.text(f"{where}: {error}"))
    status, text = response.status_code, redact.text(data.decode("utf-8", "replace"))
    if response.is_redirect:
        target = redact.text(response.headers.get("Location", "").partition("?")[0])
        raise CasekitError(
            f"The judge's server redirects to {target}. If you trust it, give that as --judge-url."
        )
    if status == 200:
        reply = _completion(text, judge)
    else:
        reply = Reply("", 0, *faults.api_fault(f"HTTP {status}: {text}", status))
    pause = _seconds(response.headers.get("Retry-After", "")) or faults.retry_after(reply.detail)
    return status, replace(reply, retry_after_s=pause)


@cache
def _tls_context(*_authorities: str | None) -> "ssl.SSLContext":
    """One for each choice of authorities, since reading them takes 30 ms."""
    import httpx2

    return httpx2.create_ssl_context()


def _completion(text: str, judge: JudgeSpec) -> Reply:
    try:
        completion = decode(text, type=_Completion)
    except (DecodeError, RecursionError):
        return Reply("", None, Ending.JUDGE_FAILED, f"its reply was {text}")
    usage, (choice, *_) = completion.usage or _Usage(), completion.choices or [_Choice()]
    reply = Reply("", _cost(usage, judge), prompt_tokens=usage.prompt_tokens or 0)
    if error := completion.error or choice.error:
        ending, detail = faults.api_fault(json.dumps(error))
        return replace(reply, ending=ending, detail=detail)
    if choice.message is None or choice.finish_reason in ("length", "content_filter"):
        return replace(reply, ending=Ending.JUDGE_FAILED, detail=f"its reply was cut short: {text}")
    message = choice.message
    # Under a schema, some servers take the whole reply for thinking. Prose there is no reply.
    reasoning = str(message.reasoning_content or message.reasoning or "").strip()
    is_object = reasoning.startswith("{") and reasoning.endswith("}")
    return replace(reply, text=message.text.strip() or (reasoning if is_object else ""))


def _cost(usage: _Usage, judge: JudgeSpec) -> float | None:
    if isinstance(usage.cost, int | float) and usage.cost >= 0:
        return usage.cost
    if judge.price is None or usage.prompt_tokens is None:
        return None
    cached = (usage.prompt_tokens_details or {}).get("cached_tokens") or 0
    return judge.price.cost(usage.prompt_tokens, usage.completion_tokens or 0, cached)


def _seconds(retry_after: str) -> float | None:
    """A Retry-After header, which is a number of seconds or a date."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
