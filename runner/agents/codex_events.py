"""The events of `codex exec --json`, as a session."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from casekit.grading.transcript import ToolCall, Transcript
from runner.agents import faults
from runner.agents.calls import with_skill_reads
from runner.agents.session import FACTS, Output, Session, events
from runner.outcome import Ending

_WRAPPER = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c (?:'([^']*)'|(.*))", re.DOTALL)
_DID_NOT_START = re.compile(
    r"ERROR codex_core::tools.*(?:[Ff]ailed to (?:create|spawn|start)|code.mode host).*"
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]+|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r'\\([$`"\\])')
_CHANGES = {"add": "Write", "update": "Edit", "delete": "Edit"}


class _Item(msgspec.Struct, gc=False):
    id: str = ""
    type: str = ""
    status: str = ""
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str | None = None
    changes: list[dict[str, Any]] = []
    query: str = ""
    action: dict[str, Any] | None = None
    server: str = ""
    tool: str = ""
    arguments: Any = None


class _Facts(msgspec.Struct, gc=False):
    cli_version: str | None = None
    model: str | None = None


class _Event(_Facts, gc=False):
    type: str = ""
    item: _Item | None = None
    message: str = ""
    error: dict[str, Any] | None = None
    usage: dict[str, Any] = {}


class _Logged(msgspec.Struct):
    payload: _Facts


_DECODER = msgspec.json.Decoder(_Event)
_LOG_DECODER = msgspec.json.Decoder(_Logged)


def facts(log: bytes) -> bytes:
    """An event with the version and the model that a session's log names."""
    entries = [entry.payload for entry in events(log, _LOG_DECODER)]
    version = next((entry.cli_version for entry in entries if entry.cli_version), None)
    model = next((entry.model for entry in entries if entry.model), None)
    return msgspec.json.encode({"type": FACTS, "cli_version": version, "model": model}) + b"\n"


def read(output: Output) -> Session:
    stream = list(events(output.stdout, _DECODER))
    # A command that is left running never completes, so the item that started it counts.
    items = list({event.item.id: event.item for event in stream if event.item}.values())
    texts = tuple(item.text for item in items if item.type == "agent_message" and item.text.strip())
    calls = with_skill_reads(call for item in items for call in _calls(item))
    transcript = Transcript(texts, "", calls)
    ending, detail = _ending(stream, items, output)
    usage = next((event.usage for event in reversed(stream) if event.usage), {})
    if ending is Ending.ANSWERED:
        refused = None if any(item.command for item in items) else _refused(output.stderr)
        false_success = faults.false_success(transcript, usage.get("output_tokens"))
        ending, detail = false_success or refused or (ending, detail)
    known = next((event for event in stream if event.type == FACTS), _Facts())
    return Session(
        transcript=transcript,
        ending=ending,
        detail=detail,
        turns=sum(item.type not in ("error", "reasoning") for item in items),
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
        cli_version=known.cli_version,
        model=known.model if texts or calls else None,
        awaiting_model=not any(item.status == "in_progress" for item in items),
    )


def _calls(item: _Item) -> Iterator[ToolCall]:
    call = ToolCall("", {}, item.aggregated_output or "", item.status == "failed")
    if item.type == "command_execution":
        yield ToolCall("Bash", {"command": _unwrapped(item.command)}, call.output, call.is_error)
    elif item.type == "file_change":
        for change in item.changes:
            name = _CHANGES.get(str(change.get("kind")), "Edit")
            yield replace(call, name=name, input={"file_path": change.get("path")})
    elif item.type == "web_search":
        url = (item.action or {}).get("url")
        yield (
            ToolCall("WebFetch", {"url": url})
            if url
            else ToolCall("WebSearch", {"query": item.query})
        )
    elif item.type == "mcp_tool_call":
        arguments = item.arguments if isinstance(item.arguments, dict) else {}
        yield replace(call, name=f"mcp__{item.server}__{item.tool}", input=arguments)


def _unwrapped(command: str) -> str:
    """What the model wrote, without the shell that Codex puts around it."""
    found = _WRAPPER.fullmatch(command)
    if found is None:
        return command
    if found[1] is not None:
        return found[1]
    return _QUOTED.sub(_unquoted, found[2])


def _unquoted(found: re.Match[str]) -> str:
    """shlex is slow, and leaves the backslash of a double-quoted `\\$`."""
    return found[1] or found[3] or _ESCAPED.sub(r"\1", found[2] or "")


def _ending(stream: list[_Event], items: list[_Item], output: Output) -> faults.Fault:
    last = next((e for e in reversed(stream) if e.type in ("turn.completed", "turn.failed")), None)
    replied = any(item.type != "error" for item in items)
    for item in items:
        if item.message.startswith("model rerouted"):
            return Ending.MODEL_SWITCH, item.message
    if last and last.error:
        return faults.failed_turn(str(last.error.get("message", "")), replied)
    if last:
        return Ending.ANSWERED, ""
    if output.timed_out:
        retrying = stream[-1].message if stream and stream[-1].type == "error" else None
        return faults.out_of_time(replied, retrying)
    return faults.unfinished(output)


def _refused(stderr: str) -> faults.Fault | None:
    """A command that could not be started gives no event, only a line in the log."""
    found = _DID_NOT_START.search(stderr)
    return (Ending.BROKEN_SHELL, found[0]) if found else None
