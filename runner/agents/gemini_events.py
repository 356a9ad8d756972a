"""Gemini CLI's `stream-json` events, as a session."""

import re
from itertools import groupby
from typing import Any

import msgspec

from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.gradings import Outcome
from runner.agents import faults
from runner.agents.calls import with_skill_reads
from runner.agents.session import FACTS, Output, Session, events
from runner.outcome import RULES, Ending

_TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "run_shell_command": ("Bash", {}),
    "activate_skill": ("Skill", {"name": "skill"}),
    "read_file": ("Read", {"absolute_path": "file_path"}),
    "write_file": ("Write", {}),
    "replace": ("Edit", {}),
    "glob": ("Glob", {"dir_path": "path"}),
    "grep_search": ("Grep", {"dir_path": "path"}),
    "web_fetch": ("WebFetch", {}),
    "google_web_search": ("WebSearch", {}),
}
"""Claude Code's name for each tool, and for the parameters that differ."""

_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 403, 404, 429, 500, 502, 503)}
_NO_LOGIN_EXIT_CODE = 41
_URL = re.compile(r"https?://[^\s\"'<>]+")
_RETRY = re.compile(r"Attempt \d+ failed.*")
_SAID_NOTHING = re.compile(r"model returned (an empty|reasoning)|(malformed|unexpected) \w+ call")
_SHELL_FAILED = "Command exited with code: "


class _Stats(msgspec.Struct, gc=False):
    total_tokens: int = 0
    input_tokens: int = 0
    duration_ms: float = 0
    models: dict[str, "_Stats"] = {}


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    role: str = ""
    content: str = ""
    message: str = ""
    tool_name: str = ""
    tool_id: str = ""
    parameters: dict[str, Any] | None = None
    status: str = ""
    output: str | None = None
    error: dict[str, Any] | None = None
    stats: _Stats | None = None
    model: str | None = None
    models: list[str] = []
    cli_version: str | None = None


class _Logged(msgspec.Struct):
    type: str = ""
    model: str | None = None


_DECODER = msgspec.json.Decoder(_Event)
_LOG_DECODER = msgspec.json.Decoder(_Logged)


def stored(stdout: bytes, version: str | None, log: bytes) -> bytes:
    """With the version, the models that the session's log names, and each message in one piece.

    A credential that was split between two pieces would not be found and redacted.
    """
    models = (e.model for e in events(log, _LOG_DECODER) if e.type == "gemini" and e.model)
    facts = {"type": FACTS, "cli_version": version, "models": list(dict.fromkeys(models))}
    lines = [msgspec.json.encode(facts)]
    parsed = ((line, next(events(line, _DECODER), _Event())) for line in stdout.splitlines())
    for speech, group in groupby(parsed, key=lambda pair: _is_speech(pair[1])):
        if speech:
            content = "".join(event.content for _, event in group)
            message = {"type": "message", "role": "assistant", "content": content}
            lines.append(msgspec.json.encode(message))
        else:
            lines += (line for line, _ in group)
    return b"\n".join(lines) + b"\n"


def read(output: Output) -> Session:
    stream = list(events(output.stdout, _DECODER))
    said = (
        "".join(e.content for e in run) for speech, run in groupby(stream, _is_speech) if speech
    )
    texts = tuple(filter(str.strip, said))
    results = {event.tool_id: event for event in stream if event.type == "tool_result"}
    uses = [event for event in stream if event.type == "tool_use"]
    calls = with_skill_reads(_call(use, results.get(use.tool_id, _Event())) for use in uses)
    facts, result = _last(stream, FACTS), _last(stream, "result")
    ending, detail = _ending(stream, result, output, bool(texts or uses))
    transcript = Transcript(texts, "", calls)
    stats = result.stats
    # Thinking is counted only in the total.
    output_tokens = stats.total_tokens - stats.input_tokens if stats else None
    if ending is Ending.ANSWERED:
        ending, detail = faults.false_success(transcript, output_tokens) or (ending, detail)
    if RULES[ending].outcome is Outcome.SCORED:
        ending, detail = _switch(_last(stream, "init").model, facts.models) or (ending, detail)
    busy = [name for name, used in (stats.models if stats else {}).items() if used.total_tokens]
    return Session(
        transcript=transcript,
        ending=ending,
        detail=detail,
        turns=len(uses) + bool(texts),
        input_tokens=stats.input_tokens if stats else None,
        output_tokens=output_tokens,
        duration_s=stats.duration_ms / 1000 or None if stats else None,
        cli_version=facts.cli_version,
        model=next(reversed(facts.models or busy), None),
        awaiting_model=all(use.tool_id in results for use in uses),
    )


def _is_speech(event: _Event) -> bool:
    return event.type == "message" and event.role == "assistant"


def _last(stream: list[_Event], kind: str) -> _Event:
    return next((event for event in reversed(stream) if event.type == kind), _Event())


def _call(use: _Event, result: _Event) -> ToolCall:
    name, renamed = _TOOLS.get(use.tool_name, (use.tool_name, {}))
    arguments = {renamed.get(key, key): value for key, value in (use.parameters or {}).items()}
    if name == "WebFetch" and (url := _URL.search(str(arguments.get("prompt")))):
        arguments = {"url": url[0], **arguments}
    text = result.output or str((result.error or {}).get("message", ""))
    failed = result.status == "error" or text.startswith(_SHELL_FAILED)
    return ToolCall(name, arguments, text, failed)


def _ending(stream: list[_Event], result: _Event, output: Output, replied: bool) -> faults.Fault:
    error, warned = result.error or {}, _last(stream, "error").message
    if error.get("type") == "FatalTurnLimitedError" or "Loop detected" in warned:
        return Ending.TURNS, warned
    if output.timed_out:
        # Its log does not say whether a retry came before or after the last reply.
        retries = [] if replied else _RETRY.findall(output.stderr)
        return faults.out_of_time(replied, retries[-1] if retries else None)
    if result.status == "success":
        return Ending.ANSWERED, ""
    if output.exit_code == _NO_LOGIN_EXIT_CODE:
        return Ending.NO_LOGIN, output.stderr.strip()[-300:]
    if error:
        if "ModelNotFoundError" in output.stderr:
            return Ending.UNKNOWN_MODEL, str(error.get("message", ""))
        status = _STATUS_BY_EXIT_CODE.get(output.exit_code or 0)
        return faults.failed_turn(str(error.get("message", "")), replied, status)
    if _SAID_NOTHING.search(warned) and result.type:
        return Ending.ANSWERED, warned
    if result.type:
        return faults.failed_turn(warned or "the stream ended without a reply", replied)
    return faults.unfinished(output)


def _switch(asked: str | None, models: list[str]) -> faults.Fault | None:
    """An alias such as `auto` leaves the choice to the CLI."""
    if asked and asked.startswith("gemini-"):
        for model in models:
            if not model.startswith(asked):
                return Ending.MODEL_SWITCH, f"from {asked} to {model}"
    return None
