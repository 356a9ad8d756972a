"""Claude Code: its command line, and its `stream-json` events."""

import re
import sys
from pathlib import Path
from typing import Any

import msgspec

from casekit.grading.transcript import Step, ToolCall, Transcript
from casekit.suite.secrets import is_credential
from runner.agents import faults
from runner.agents.base import (
    AWS_HOSTS,
    NO_HOME,
    STAND_IN_KEY,
    VERTEX_HOSTS,
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    base_urls,
    folder_name,
    https,
    user_home,
    user_settings,
    with_interpreter,
)
from runner.agents.session import Output, Session, events, seconds, with_skill_reads
from runner.outcome import Ending
from runner.sandbox.access import Access, allowed, aws_logins, existing, first_set, gcloud_logins

_MANAGED_MCP = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code",
    "managed-mcp.json",
)

HEADLESS = (
    *("-p", "--output-format", "stream-json", "--verbose"),
    # Where an administrator manages MCP servers it refuses the flag, so their tools are denied.
    *(("--disallowedTools", "mcp__*") if _MANAGED_MCP.exists() else ("--strict-mcp-config",)),
    *("--setting-sources", "", "--no-session-persistence"),
)

QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}

_VARIABLES = (
    *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_MAX_RETRIES", "API_TIMEOUT_MS"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    *("CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"),
)

_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": (
        *("CLOUD_ML_REGION", "VERTEX_REGION_*", "GCLOUD_PROJECT"),
        *("GOOGLE_CLOUD_*", "GOOGLE_APPLICATION_CREDENTIALS"),
    ),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}

_CLOUD_HOSTS: dict[str, tuple[str, ...]] = {
    "CLAUDE_CODE_USE_BEDROCK": AWS_HOSTS,
    "CLAUDE_CODE_USE_VERTEX": VERTEX_HOSTS,
    "CLAUDE_CODE_USE_FOUNDRY": ("*.services.ai.azure.com", "login.microsoftonline.com"),
}

_STATE = ".claude.json"

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")

_SYNTHETIC = "<synthetic>"
"""The model of a message that the CLI wrote itself, such as the text of an API error."""

_NO_APPROVALS = "bypassPermissions"
_SUBAGENT_FAILED = "Agent terminated early due to an API error"

_LIMITS = {"error_max_turns": Ending.TURNS, "error_max_budget_usd": Ending.BUDGET}


class Claude(Agent):
    name = "claude"
    how_to_install = "Install Claude Code: `npm install -g @anthropic-ai/claude-code`."
    how_to_log_in = (
        "Set ANTHROPIC_API_KEY, run `claude` and log in, or set CLAUDE_CODE_OAUTH_TOKEN from "
        "`claude setup-token`, which a subscription on macOS needs."
    )
    takes = frozenset({"model", "budget", "plugin_dirs", "append_system_prompt", "effort"})
    reports_cost = True
    efforts = ("low", "medium", "high", "xhigh", "max")
    retry_notice = re.compile(rb'"type":"system","subtype":"api_retry"')

    def program(self, command: tuple[str, ...]) -> Program:
        return with_interpreter(self.find(self.name))

    def access(self, environ: Environ) -> Access:
        home = user_home(environ)
        moved = environ.get("CLAUDE_CONFIG_DIR")
        folder = Path(moved or home / ".claude")
        # Gateways and clouds are often set up in this file. Nothing else of it is used.
        saved = user_settings(folder / "settings.json", "env")
        environ = {**{name: str(value) for name, value in saved.items()}, **environ}
        cloud = first_set(environ, *_CLOUDS)
        login = cloud or first_set(environ, *_KEYS)
        logins = {}
        if cloud == "CLAUDE_CODE_USE_BEDROCK":
            logins = aws_logins(home)
        elif cloud == "CLAUDE_CODE_USE_VERTEX":
            logins = gcloud_logins(home, environ)
        elif login is None:
            logins = existing(folder, ".claude", ".credentials.json")
            login = "subscription" if logins else None
        if not login and (key := user_settings(Path(moved or home, _STATE)).get("primaryApiKey")):
            environ["ANTHROPIC_API_KEY"], login = key, "Console account"
        variables = allowed(environ, (*_VARIABLES, *_CLOUDS.get(cloud or "", ())))
        hosts = _CLOUD_HOSTS[cloud] if cloud else ()
        if login in ("subscription", "CLAUDE_CODE_OAUTH_TOKEN"):
            hosts = ("api.anthropic.com", "platform.claude.com")
        elif not cloud and not variables.get("ANTHROPIC_BASE_URL"):
            hosts = ("api.anthropic.com",)
        endpoints = (*base_urls(variables), *https(*hosts))
        return Access(variables, logins, login=login, endpoints=endpoints)

    def stand_in(self, url: str) -> Access:
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": STAND_IN_KEY}
        return self.access({**NO_HOME, **variables, "CLAUDE_CODE_MAX_RETRIES": "0"})

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        condition = request.condition
        # A copy, since a skill may write to its own folder, if only with `chmod +x`.
        plugins = {
            f".claude/added/{number}/{folder_name(folder)}": folder
            for number, folder in enumerate(condition.plugin_dirs)
        }
        options = (
            ("--model", request.model),
            ("--effort", condition.effort),
            ("--max-budget-usd", request.budget),
            ("--append-system-prompt", condition.append_system_prompt),
            *(("--plugin-dir", home / place) for place in plugins),
        )
        words = [str(word) for option in options if option[1] for word in option]
        keys = [n for n in access.variables if n.startswith("ANTHROPIC_") and is_credential(n)]
        return Launch(
            arguments=(*HEADLESS, "--dangerously-skip-permissions", *words),
            stdin=request.prompt,
            # Without IS_SANDBOX, root may not skip permissions.
            env={**QUIET, "IS_SANDBOX": "1", "CLAUDE_ENV_FILE": str(home / ".claude/shell.sh")},
            home_files={".claude/shell.sh": "".join(f"unset {key}\n" for key in keys), **plugins},
        )

    def read(self, output: Output) -> Session:
        stream = list(events(output.stdout, DECODER))
        results = [event for event in stream if event.type == "result"]
        # Cost and usage are cumulative over results. Turns and time are not.
        last = results[-1] if results else Event()
        steps, models = _conversation(stream)
        ending, detail = _ending(stream, last, output, models)
        closing = last.result if ending is Ending.ANSWERED else None
        turn_ends = (result.result for result in results if result.result)
        duration = sum(result.duration_ms or 0 for result in results) / 1000
        pauses = sum(event.retry_delay_ms for event in stream) / 1000

        def tokens(*kinds: str) -> int | None:
            if last.model_usage is None:
                return None
            return sum(getattr(used, kind) for used in last.model_usage.values() for kind in kinds)

        cached, written = "cache_read_input_tokens", "cache_creation_input_tokens"
        session = Session(
            transcript=Transcript.of_steps(with_skill_reads(steps), closing or "", turn_ends),
            ending=ending,
            detail=detail,
            turns=sum(result.num_turns or 0 for result in results) or None,
            input_tokens=tokens("input_tokens", cached, written),
            cached_input_tokens=tokens(cached),
            cache_write_tokens=tokens(written),
            output_tokens=tokens("output_tokens"),
            cost_usd=last.total_cost_usd,
            duration_s=duration or None,
            # Subagents may pause at the same time.
            api_wait_s=min(pauses, duration) if duration else pauses,
            retry_after_s=_retry_after(stream),
            cli_version=next(
                (e.claude_code_version for e in stream if e.claude_code_version), None
            ),
            model=models[-1] if models else None,
            awaiting_model=output.timed_out and not results and not _tool_running(stream),
        )
        failed = (e.summary or "" for e in stream if e.status == "failed")
        return faults.checked(
            session, (text for text in failed if text.startswith(_SUBAGENT_FAILED))
        )


AGENT = Claude()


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
    retry_delay_ms: float = 0
    rate_limit_info: dict[str, Any] = {}
    summary: str | None = None
    status: str | None = None
    timestamp: str | None = None
    permission_mode: str | None = msgspec.field(name="permissionMode", default=None)
    permission_denials: list[Any] = []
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


def _conversation(stream: list[Event]) -> tuple[list[Step], list[str]]:
    """The main agent's texts with all calls (subagents' too), and the model of each main reply."""
    steps: list[str | tuple[_Block, Event]] = []
    models, results = [], {}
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
                steps.append((block, event))
            elif block.type == "tool_result":
                results[block.tool_use_id] = block, event
            elif speaks and block.type == "text":
                steps.append(block.text)
    return [s if isinstance(s, str) else _call(*s, results.get(s[0].id)) for s in steps], models


def _retry_after(stream: list[Event]) -> float | None:
    """The time until a subscription's limit ends, or else the pause before an unfinished retry."""
    limit = next((e.rate_limit_info for e in reversed(stream) if e.rate_limit_info), {})
    if limit.get("status") == "rejected" and isinstance(limit.get("resetsAt"), int | float):
        now = seconds(next((e.timestamp for e in reversed(stream) if e.timestamp), None))
        return now and max(0, float(limit["resetsAt"]) - now)
    for event in reversed(stream):
        if event.subtype == "api_retry":
            return event.retry_delay_ms / 1000
        if isinstance(event.message, _Message) and event.message.model not in (None, _SYNTHETIC):
            break
    return None


def _tool_running(stream: list[Event]) -> bool:
    """Whether a tool has not returned yet. A subagent counts only by its own tools."""
    messages = (event.message for event in stream if isinstance(event.message, _Message))
    blocks = [b for m in messages if not isinstance(m.content, str) for b in m.content]
    started = {b.id for b in blocks if b.type == "tool_use" and b.name not in ("Agent", "Task")}
    return bool(started - {block.tool_use_id for block in blocks})


def _call(use: _Block, asked: Event, answer: tuple[_Block, Event] | None) -> ToolCall:
    arguments = use.input if isinstance(use.input, dict) else {}
    result, answered = answer or (_Block(), Event())
    text = result.content
    if isinstance(text, list):
        text = "\n".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    return ToolCall(
        use.name,
        arguments,
        str(text or ""),
        bool(result.is_error),
        by_subagent=asked.parent_tool_use_id is not None,
        started=seconds(asked.timestamp),
        ended=seconds(answered.timestamp),
    )


def _ending(stream: list[Event], last: Event, output: Output, models: list[str]) -> faults.Fault:
    for event in stream:
        if event.plugin_errors:
            return Ending.MISSING, f"a plugin did not load: {event.plugin_errors[0]}"
    switch = next((event for event in stream if event.fallback_model), None)
    failed = last.is_error and last.subtype not in _LIMITS
    if failed and (last.terminal_reason == "api_error" or not output.timed_out):
        ending, detail = _failure(last, bool(models))
        if not (switch and ending.is_scored):
            return ending, detail
    if switch:
        return Ending.MODEL_SWITCH, f"from {switch.original_model} to {switch.fallback_model}"
    mode = next((event.permission_mode for event in stream if event.permission_mode), _NO_APPROVALS)
    if (
        last.permission_denials and mode != _NO_APPROVALS
    ):  # A policy or a variable overrode the flag.
        return Ending.BROKEN_SHELL, f"its tools needed approval, in the permission mode {mode}"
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
