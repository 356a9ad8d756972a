"""Claude Code's `stream-json` events, as a session."""

from typing import Any

import msgspec

from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.gradings import Outcome
from runner.agents import faults
from runner.agents.calls import with_skill_reads
from runner.agents.session import Output, Session, events
from runner.outcome import RULES, Ending

_SYNTHETIC = "<synthetic>"
"""The model of a message that the CLI wrote itself, such as the text of an API error."""

_LIMITS = {"error_max_turns": Ending.TURNS, "error_max_budget_usd": Ending.BUDGET}


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = ""
    is_error: bool | None = None


class _Message(msgspec.Struct, gc=False):
    model: str | None = None
    content: list[_Block] | str = ""


class _ModelUsage(msgspec.Struct, rename="camel", gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class Event(msgspec.Struct, gc=False):
    type: str = ""
    subtype: str = ""
    message: _Message | str | None = None
    parent_tool_use_id: str | None = None
    claude_code_version: str | None = None
    plugin_errors: list[Any] = []
    error_status: int | None = None
    original_model: str | None = None
    fallback_model: str | None = None
    is_error: bool = False
    result: str | None = None
    errors: list[Any] = []
    structured_output: Any = None
    terminal_reason: str | None = None
    stop_reason: str | None = None
    api_error_status: int | None = None
    num_turns: int | None = None
    duration_ms: float | None = None
    total_cost_usd: float | None = None
    model_usage: dict[str, _ModelUsage] | None = msgspec.field(name="modelUsage", default=None)


DECODER = msgspec.json.Decoder(Event)


def read(output: Output) -> Session:
    stream = list(events(output.stdout, DECODER))
    results = [event for event in stream if event.type == "result"]
    # Cost and usage are cumulative over results. Turns and time are not.
    last = results[-1] if results else Event()
    texts, calls, models = _conversation(stream)
    ending, detail = _ending(stream, last, output, models)
    closing = last.result if ending is Ending.ANSWERED else None
    transcript = Transcript(texts, closing or "", calls)
    usage = None if last.model_usage is None else last.model_usage.values()
    output_tokens = None if usage is None else sum(model.output_tokens for model in usage)
    if ending is Ending.ANSWERED:
        ending, detail = faults.false_success(transcript, output_tokens) or (ending, detail)
    return Session(
        transcript=transcript,
        ending=ending,
        detail=detail,
        turns=sum(result.num_turns or 0 for result in results) or None,
        input_tokens=None if usage is None else sum(map(_input_tokens, usage)),
        output_tokens=output_tokens,
        cost_usd=last.total_cost_usd,
        duration_s=sum(result.duration_ms or 0 for result in results) / 1000 or None,
        cli_version=next((e.claude_code_version for e in stream if e.claude_code_version), None),
        model=models[-1] if models else None,
        awaiting_model=output.timed_out and not results and not _tool_running(stream),
    )


def _input_tokens(usage: _ModelUsage) -> int:
    return usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens


def _conversation(stream: list[Event]) -> tuple[tuple[str, ...], tuple[ToolCall, ...], list[str]]:
    """The main agent's texts, all calls (subagents' too), and the model of each main reply."""
    texts, uses, models = [], [], []
    results: dict[str, _Block] = {}
    for event in stream:
        message = event.message
        if not isinstance(message, _Message) or isinstance(message.content, str):
            continue
        main = event.parent_tool_use_id is None
        speaks = main and event.type == "assistant" and message.model != _SYNTHETIC
        if speaks:
            models.append(message.model or "")
        for block in message.content:
            if block.type == "tool_use":
                uses.append(block)
            elif block.type == "tool_result":
                results[block.tool_use_id] = block
            elif speaks and block.type == "text" and block.text.strip():
                texts.append(block.text)
    calls = with_skill_reads([_call(use, results.get(use.id)) for use in uses])
    return tuple(texts), calls, models


def _tool_running(stream: list[Event]) -> bool:
    """A subagent with no tool of its own running is waiting for the model too."""
    messages = (event.message for event in stream if isinstance(event.message, _Message))
    blocks = [b for m in messages if not isinstance(m.content, str) for b in m.content]
    started = {b.id for b in blocks if b.type == "tool_use" and b.name not in ("Agent", "Task")}
    return bool(started - {block.tool_use_id for block in blocks})


def _call(use: _Block, result: _Block | None) -> ToolCall:
    arguments = use.input if isinstance(use.input, dict) else {}
    if result is None:
        return ToolCall(use.name, arguments)
    text = result.content
    if isinstance(text, list):
        text = "\n".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    return ToolCall(use.name, arguments, str(text or ""), bool(result.is_error))


def _ending(stream: list[Event], last: Event, output: Output, models: list[str]) -> faults.Fault:
    for event in stream:
        if event.plugin_errors:
            return Ending.MISSING, f"a plugin did not load: {event.plugin_errors[0]}"
    switch = next((event for event in stream if event.fallback_model), None)
    failed = last.is_error and last.subtype not in _LIMITS
    if failed and (last.terminal_reason == "api_error" or not output.timed_out):
        ending, detail = _failure(last, bool(models))
        if not (switch and RULES[ending].outcome is Outcome.SCORED):
            return ending, detail
    if switch:
        return Ending.MODEL_SWITCH, f"from {switch.original_model} to {switch.fallback_model}"
    if last.subtype in _LIMITS:
        return _LIMITS[last.subtype], ""
    if output.timed_out:
        return faults.out_of_time(bool(models), _retrying(stream))
    if not last.type:
        return faults.unfinished(output)
    if last.model_usage == {} and not models:  # It took the prompt for a slash command, say.
        return Ending.CRASH, f"it asked no model, and said: {last.result}"
    return Ending.ANSWERED, ""


def _failure(result: Event, replied: bool) -> faults.Fault:
    said = result.result or "; ".join(map(str, result.errors)) or result.subtype
    if result.stop_reason == "refusal":
        return Ending.REFUSED, said
    if replied and result.terminal_reason in ("prompt_too_long", "blocking_limit"):
        return Ending.TOKENS, said
    if result.subtype == "success" or result.terminal_reason == "api_error":
        return faults.failed_turn(said, replied, result.api_error_status)
    return Ending.CRASH, said


def _retrying(stream: list[Event]) -> str | None:
    """The API's error, if the CLI was still retrying at the end."""
    steps = [e for e in stream if e.type == "assistant" or e.subtype == "api_retry"]
    if not steps or steps[-1].type == "assistant":
        return None
    status = steps[-1].error_status
    return f"retrying after status {status}" if status else "retrying a failed connection"
