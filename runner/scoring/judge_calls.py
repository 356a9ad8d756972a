"""One call to each kind of judge."""

import http.client
import json
import os
import re
import threading
import urllib.error
import urllib.request
from typing import Any

from casekit.results.gradings import Outcome
from runner.agents import claude, claude_events, faults
from runner.agents.base import Missing
from runner.agents.session import Output, events
from runner.outcome import RULES, Ending
from runner.sandbox.instance import Job, open_sandbox
from runner.sandbox.process import Cancelled
from runner.sandbox.redact import Redactor, secrets_in_variables
from runner.scoring.judge import INSTRUCTIONS, SCHEMA, TIMEOUT_SECONDS, JudgeSpec, Reply

_REPLY_BYTES = 8 << 20
_SMALLEST_WINDOW = 2000
_LONGEST_TOKEN = 8
"""Local servers cut a prompt to their context window without a word, and only usage shows it."""
_WRAPPED = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?(.*)```\s*|(.*))", re.DOTALL)


def ask_claude(spec: JudgeSpec, prompt: str, cancel: threading.Event | None) -> Reply:
    try:
        program = claude.AGENT.program(())
    except Missing as error:
        return Reply(None, 0, Ending.MISSING, error.message)
    argv = (
        *(*program.argv, *claude.HEADLESS, "--model", spec.chosen_model),
        *("--system-prompt", INSTRUCTIONS, "--json-schema", json.dumps(SCHEMA)),
        *("--tools", "", "--disable-slash-commands", "--max-turns", "3"),
    )
    # The CLI would read the file that an `@path` in the answer names into the judge's prompt.
    env = {**claude.QUIET, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
    with open_sandbox(spec.sandbox, claude.AGENT.access(os.environ)) as instance:
        done = instance.run(Job(argv, TIMEOUT_SECONDS, prompt, env, program.install), cancel=cancel)
        redact = instance.redactor()
    stderr = redact(done.stderr).decode("utf-8", "replace")
    output = Output(redact(done.stdout), stderr, done.exit_code, done.timed_out)
    session = claude_events.read(output)
    if session.ending is not Ending.ANSWERED and RULES[session.ending].outcome is Outcome.SCORED:
        return Reply(None, session.cost_usd, Ending.JUDGE_FAILED, RULES[session.ending].says)
    verdicts = (event.structured_output for event in events(output.stdout, claude_events.DECODER))
    verdict = next(filter(None, verdicts), session.transcript.closing)
    return Reply(verdict, session.cost_usd, session.ending, session.detail)


def ask_endpoint(spec: JudgeSpec, prompt: str, cancel: threading.Event | None) -> Reply:
    """The request waits on a thread of its own, so that Ctrl-C does not wait for it."""
    replies: list[Reply] = []
    thread = threading.Thread(target=lambda: replies.append(_ask(spec, prompt)), daemon=True)
    _ = spec.endpoint, spec.chosen_model  # A refusal must be raised on this thread.
    thread.start()
    while thread.is_alive():
        if cancel and cancel.is_set():
            raise Cancelled
        thread.join(0.1)
    return replies[0]


def _ask(spec: JudgeSpec, prompt: str) -> Reply:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    redact = Redactor(secrets_in_variables({"key": key, "address": spec.endpoint}))
    body = {
        "model": spec.chosen_model,
        "messages": [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": prompt},
        ],
    }
    schema = {"name": "verdict", "strict": True, "schema": SCHEMA}
    structured = {"response_format": {"type": "json_schema", "json_schema": schema}}
    try:
        status, data = _post(spec.endpoint, key, body | structured)
        if status in (400, 422):  # Not every server takes a schema.
            status, data = _post(spec.endpoint, key, body)
    except (OSError, http.client.HTTPException, ValueError) as error:
        return Reply(None, None, Ending.SERVER_ERROR, redact.text(f"{spec.endpoint}: {error}"))
    text = redact(data).decode("utf-8", "replace")
    if status != 200:
        return Reply(None, 0, *faults.api_fault(f"HTTP {status}: {text}", status))
    return _completion(text, len(prompt))


def _post(url: str, key: str, body: dict[str, Any]) -> tuple[int, bytes]:
    headers = {"Content-Type": "application/json", "User-Agent": "casekit"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return response.status, response.read(_REPLY_BYTES)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read(_REPLY_BYTES)


def _completion(text: str, asked: int) -> Reply:
    """Local models put their thinking before the verdict, or a code fence around it."""
    cost = None
    try:
        completion = json.loads(text)
        usage = completion.get("usage") or {}
        cost = usage["cost"] if isinstance(usage.get("cost"), int | float) else None
        if _SMALLEST_WINDOW <= (read := usage.get("prompt_tokens") or 0) < asked / _LONGEST_TOKEN:
            cut = f"the server read {read} tokens of {asked} characters. Raise its context length."
            return Reply(None, cost, Ending.JUDGE_FAILED, cut)
        found = _WRAPPED.fullmatch(completion["choices"][0]["message"]["content"])
        said = found and json.loads(found[1] or found[2], object_pairs_hook=_each_key_once)
        return Reply(said, cost)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Reply(None, cost, Ending.JUDGE_FAILED, f"its reply was {text}")


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return dict(pairs)


CALLS = {"claude": ask_claude, "openai-compatible": ask_endpoint}
