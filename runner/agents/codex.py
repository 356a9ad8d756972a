"""Codex: the command line of `codex exec --json`, and its events."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import msgspec

from casekit.errors import CasekitError
from casekit.grading.transcript import Step, ToolCall, Transcript
from runner.agents import faults
from runner.agents.base import (
    AWS_HOSTS,
    STAND_IN_KEY,
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    https,
    skills,
    user_home,
    with_interpreter,
)
from runner.agents.session import FACTS, Output, Session, events, with_skill_reads
from runner.outcome import Ending
from runner.sandbox.access import Access, allowed, aws_logins, existing, first_set
from runner.sandbox.process import STDOUT_BYTES
from runner.sandbox.workspace import read_regular

_HEADLESS = (
    *("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"),
    *("--disable", "plugins", "--disable", "unbounded_connection_retries"),
)

_PACKAGE = ("codex-package.json", "codex-path", "codex-resources")

_CONFIG = ".codex/config.toml"

_KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")

_PROVIDERS = {
    "amazon-bedrock": https(*AWS_HOSTS),
    "ollama": ("http://localhost:11434",),
    "lmstudio": ("http://localhost:1234",),
}
"""Where Codex's built-in providers are, other than OpenAI."""

_HOW_TO_CONNECT = ("model_provider", "openai_base_url", "chatgpt_base_url")
"""The keys taken from the user's config.toml. The rest would change how the agent behaves."""

_WRAPPER = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c (?:'([^']*)'|(.*))", re.DOTALL)
_DID_NOT_START = re.compile(
    r"ERROR codex_core::tools.*(?:[Ff]ailed to (?:create|spawn|start)|code.mode host).*"
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]+|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r'\\([$`"\\])')
_CHANGES = {"add": "Write", "update": "Edit", "delete": "Edit"}


class Codex(Agent):
    name = "codex"
    how_to_install = "Install Codex: `npm install -g @openai/codex`."
    how_to_log_in = "Set CODEX_API_KEY, or run `codex login` with the login stored in a file."
    takes = frozenset({"model", "plugin_dirs", "append_system_prompt", "effort"})
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    retry_notice = re.compile(rb'"type":"error","message":"Reconnecting')

    def program(self, command: tuple[str, ...]) -> Program:
        program = self.find(self.name)
        # Without the helpers that lie beside it, its tool calls fail and it still exits 0.
        helpers = [file for file in program.parent.glob("codex-*") if file.is_file()]
        if (program.parent.parent / _PACKAGE[0]).exists():
            helpers += (program.parent.parent / name for name in _PACKAGE)
        return with_interpreter(program, *helpers)

    def access(self, environ: Environ) -> Access:
        folder = Path(environ.get("CODEX_HOME") or user_home(environ) / ".codex")
        config = _connection(folder / "config.toml", environ)
        chosen = config.get("model_provider", "openai")
        provider = config.get("model_providers", {}).get(chosen, {})
        secret = (provider.get("env_key", ""), *provider.get("env_http_headers", {}).values())
        cloud = ("AWS_*",) if chosen == "amazon-bedrock" else ()
        variables = allowed(environ, (*_KEYS, "CODEX_CA_CERTIFICATE", *secret, *cloud))
        login = first_set(variables, *secret, *_KEYS)
        logins = aws_logins(user_home(environ)) if cloud else {}
        if not login and not cloud:
            logins = existing(folder, ".codex", "auth.json")
            login = "subscription" if logins else first_set(environ, "OPENAI_API_KEY")
            if login == "OPENAI_API_KEY":
                variables["CODEX_API_KEY"] = environ[login]
        if chosen != "openai" and not provider.get("env_key"):
            login = login or chosen
        text = "".join(f"{key} = {_toml(value)}\n" for key, value in config.items())
        urls = _PROVIDERS.get(chosen, [config.get("openai_base_url", "https://api.openai.com")])
        urls = [provider["base_url"]] if provider.get("base_url") else [*urls]
        if ".codex/auth.json" in logins or login == "CODEX_ACCESS_TOKEN":
            urls += (
                config.get("chatgpt_base_url", "https://chatgpt.com"),
                *https("auth.openai.com"),
            )
        server = urls[0] if chosen != "openai" or "openai_base_url" in config else ""
        return Access(variables, logins, {_CONFIG: text}, login, secret, tuple(urls), server)

    def stand_in(self, url: str) -> Access:
        provider = {"name": "none", "base_url": url, "env_key": _KEYS[0]}
        provider_toml = _toml({**provider, "request_max_retries": 0, "stream_max_retries": 0})
        config = f'model_provider = "none"\nmodel_providers.none = {provider_toml}\n'
        return Access({_KEYS[0]: STAND_IN_KEY}, {}, {_CONFIG: config}, endpoints=(url,))

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        condition = request.condition
        settings = {
            "analytics.enabled": False,
            "allow_login_shell": False,  # A login shell would set PATH anew.
            "shell_environment_policy.exclude": [*filter(None, (*_KEYS, *access.secret))],
            "model": request.model,
            "model_reasoning_effort": condition.effort,
            "developer_instructions": condition.append_system_prompt,
        }
        given = (f"{key}={_toml(value)}" for key, value in settings.items() if value is not None)
        return Launch(
            arguments=(*_HEADLESS, *(word for setting in given for word in ("-c", setting))),
            stdin=request.prompt,
            home_files={f".agents/skills/{name}": path for name, path in skills(condition).items()},
        )

    def transcript(self, stdout: bytes, home: Path, program: Program) -> bytes:
        """Add what only the logs tell: the version, the model, and all that subagents did."""
        logs = sorted(home.glob(".codex/sessions/*/*/*/*.jsonl"))
        if not logs:
            return stdout
        facts = _facts(read_regular(logs[0], 1 << 20) or b"")
        subagents = [_subagent(read_regular(log, STDOUT_BYTES) or b"") for log in logs[1:]]
        return msgspec.json.encode({**facts, "subagents": subagents}) + b"\n" + stdout

    def read(self, output: Output) -> Session:
        stream = list(events(output.stdout, _DECODER))
        items = _items(stream)
        known = next((event for event in stream if event.type == FACTS), _Event())
        delegated = (
            ToolCall("Bash", {"command": command}, text, failed, by_subagent=True)
            for subagent in known.subagents
            for command, text, failed in subagent.commands
        )
        steps = chain(delegated, *map(_steps, items))
        transcript = Transcript.of_steps(with_skill_reads(steps))
        ending, detail = _ending(stream, items, output)
        if ending is Ending.ANSWERED and not any(item.command for item in items):
            ending, detail = _refused(output.stderr) or (ending, detail)
        usage = next((event.usage for event in reversed(stream) if event.usage), {})
        used = [usage, *(subagent.usage for subagent in known.subagents)]

        def tokens(kind: str) -> int | None:
            return sum(counts.get(kind) or 0 for counts in used) if usage else None

        retried = any(event.message.startswith("Reconnecting") for event in stream)
        session = Session(
            transcript=transcript,
            ending=ending,
            detail=detail,
            turns=sum(item.type not in ("error", "reasoning") for item in items),
            input_tokens=tokens("input_tokens"),
            cached_input_tokens=tokens("cached_input_tokens"),
            cache_write_tokens=tokens("cache_write_input_tokens"),
            output_tokens=tokens("output_tokens"),
            api_wait_s=None if retried else 0,  # It does not say for how long it pauses.
            cli_version=known.cli_version,
            model=known.model if transcript.steps else None,
            awaiting_model=not any(item.status == "in_progress" for item in items),
        )
        return faults.checked(session, filter(None, (each.error for each in known.subagents)))


AGENT = Codex()


def _connection(path: Path, environ: Environ) -> dict[str, Any]:
    try:
        user = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise CasekitError(f"{path}: {error}. Codex cannot read it either: correct it.") from error
    config = {key: user[key] for key in _HOW_TO_CONNECT if key in user}
    chosen = user.get("model_provider")
    if chosen in user.get("model_providers", {}):
        config["model_providers"] = {chosen: user["model_providers"][chosen]}
    elif url := environ.get("OPENAI_BASE_URL"):
        config.setdefault("openai_base_url", url)
    return config


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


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


class _Subagent(msgspec.Struct, gc=False):
    commands: list[tuple[str, str, bool]] = []
    """Each with its output, and whether it failed."""
    usage: dict[str, int] = {}
    error: str | None = None


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    item: _Item | None = None
    message: str = ""
    error: dict[str, Any] | None = None
    usage: dict[str, Any] = {}
    cli_version: str | None = None
    model: str | None = None
    subagents: list[_Subagent] = []


class _Entry(msgspec.Struct, gc=False):
    type: str = ""
    id: str | None = None
    thread_id: str | None = None
    cli_version: str | None = None
    model: str | None = None
    item: dict[str, Any] = {}
    info: dict[str, Any] | None = None
    error: dict[str, Any] | None = None


class _Logged(msgspec.Struct):
    payload: _Entry


_DECODER = msgspec.json.Decoder(_Event)
_LOG_DECODER = msgspec.json.Decoder(_Logged)


def _facts(log: bytes) -> dict[str, str | None]:
    entries = [entry.payload for entry in events(log, _LOG_DECODER)]
    version = next((entry.cli_version for entry in entries if entry.cli_version), None)
    model = next((entry.model for entry in entries if entry.model), None)
    return {"type": FACTS, "cli_version": version, "model": model}


def _subagent(log: bytes) -> _Subagent:
    """Read a subagent's log, which may begin with a copy of its parent's."""
    entries = [entry.payload for entry in events(log, _LOG_DECODER)]
    own = list(dropwhile(lambda entry: entry.thread_id != entries[0].id, entries))
    usage: Counter[str] = Counter()
    for entry in own:
        counts = (entry.info or {}).get("last_token_usage") or {}
        usage.update({kind: count for kind, count in counts.items() if isinstance(count, int)})
    commands = [
        (str(argv[-1]), str(item.get("aggregated_output", "")), item.get("status") == "failed")
        for item in (entry.item for entry in own)
        if item.get("type") == "CommandExecution" and (argv := item.get("command"))
    ]
    errors = (e.error.get("message") for e in own if e.type == "task_complete" and e.error)
    return _Subagent(commands, dict(usage), next(errors, None))


def _items(stream: list[_Event]) -> list[_Item]:
    """Each item as it ended. A command that succeeded is placed where its output arrived.

    So what was said while it ran comes before it. One that was left running never completes.
    """
    items: dict[str, _Item] = {}
    for event in stream:
        if item := event.item:
            if item.command and item.status == "completed":
                items.pop(item.id, None)
            items[item.id] = item
    return list(items.values())


def _steps(item: _Item) -> Iterator[Step]:
    call = ToolCall("", {}, item.aggregated_output or "", item.status == "failed")
    if item.type == "agent_message":
        yield item.text
    elif item.type == "collab_tool_call" and item.tool != "close_agent":
        yield replace(call, name="Agent", input={"action": item.tool})
    elif item.type == "command_execution":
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
    """Unquote a word. shlex is slow, and leaves the backslash of a double-quoted `\\$`."""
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
    """Find a command that could not be started, which gives no event, only a line in the log."""
    found = _DID_NOT_START.search(stderr)
    return (Ending.BROKEN_SHELL, found[0]) if found else None
