"""Gemini CLI: its command line, and its `stream-json` events."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from casekit.grading.transcript import Step, ToolCall, Transcript
from runner.agents import faults
from runner.agents.base import (
    GOOGLE_LOGIN_HOSTS,
    NO_HOME,
    STAND_IN_KEY,
    VERTEX_HOSTS,
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    base_urls,
    https,
    skills,
    user_home,
    user_settings,
    with_interpreter,
)
from runner.agents.session import FACTS, Output, Session, events, seconds, with_skill_reads
from runner.outcome import Ending
from runner.sandbox.access import Access, allowed, existing, first_set, gcloud_logins
from runner.sandbox.process import STDOUT_BYTES
from runner.sandbox.workspace import read_regular

_VARIABLES = (
    *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY_AUTH_MECHANISM"),
    *("GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_*_BASE_URL", "GEMINI_CLI_CUSTOM_HEADERS"),
)

_HOSTS_BY_KIND = {
    "oauth-personal": ("cloudcode-pa.googleapis.com", *GOOGLE_LOGIN_HOSTS),
    "vertex-ai": VERTEX_HOSTS,
}

_KIND_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
}

_TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "run_shell_command": ("Bash", {}),
    "activate_skill": ("Skill", {"name": "skill"}),
    "read_file": ("Read", {"absolute_path": "file_path"}),
    "write_file": ("Write", {}),
    "replace": ("Edit", {}),
    "glob": ("Glob", {"dir_path": "path"}),
    "grep_search": ("Grep", {"dir_path": "path"}),
    "invoke_agent": ("Agent", {}),
    "web_fetch": ("WebFetch", {}),
    "google_web_search": ("WebSearch", {}),
}
"""Claude Code's name for each tool, and for the parameters that differ."""

_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 403, 404, 429, 500, 502, 503)}
_NO_LOGIN_EXIT_CODE = 41
_URL = re.compile(r"https?://[^\s\"'<>]+")
_RETRY = re.compile(r"Attempt \d+ failed.*")
_PAUSE = re.compile(r"Retrying after (\d+)ms")
_SUBAGENT_FAILED = re.compile(
    r"(?m)^Subagent '.*?' failed: (\w*(?:Api|Quota|Gaxios|ModelNotFound)Error.*|.*fetch failed.*)"
)
_SAID_NOTHING = re.compile(r"model returned (an empty|reasoning)|(malformed|unexpected) \w+ call")
_SHELL_FAILED = "Command exited with code: "


class Gemini(Agent):
    name = "gemini"
    how_to_install = "Install Gemini CLI: `npm install -g @google/gemini-cli`."
    how_to_log_in = "Set GEMINI_API_KEY, or run `gemini` and log in."
    takes = frozenset({"model", "plugin_dirs", "append_system_prompt"})
    retry_notice = re.compile(rb"^Attempt \d+ failed", re.MULTILINE)

    def program(self, command: tuple[str, ...]) -> Program:
        return with_interpreter(self.find(self.name))

    def access(self, environ: Environ) -> Access:
        home = user_home(environ)
        folder = Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini"
        saved = folder / "settings.json"
        variable = first_set(environ, *_KIND_BY_VARIABLE)
        chosen = user_settings(saved, "security", "auth").get("selectedType")
        kind = _KIND_BY_VARIABLE.get(variable or "", chosen)
        logins, cloud = {}, kind not in (None, "gemini-api-key")
        if kind == "vertex-ai":
            logins = gcloud_logins(home, environ)
        elif kind in (None, "oauth-personal"):
            logins = existing(folder, ".gemini", "oauth_creds.json", "google_accounts.json")
            kind = "oauth-personal" if logins else kind
        retries = {k: v for k, v in user_settings(saved, "general").items() if k == "maxAttempts"}
        # Its filter for keys stays off, as it would also drop a condition's variables by name.
        settings = {
            "security": {"auth": {"selectedType": kind} if kind else {}},
            "general": {"enableAutoUpdate": False, **retries},
            "privacy": {"usageStatisticsEnabled": False},
        }
        named = (*_VARIABLES, *(["GOOGLE_APPLICATION_CREDENTIALS"] if cloud else []))
        files = {".gemini/settings.json": json.dumps(settings)}
        login = variable or (kind if logins or kind == "vertex-ai" else None)
        variables, hosts = allowed(environ, named), _HOSTS_BY_KIND.get(kind or "", ())
        if not hosts and not variables.get("GOOGLE_GEMINI_BASE_URL"):
            hosts = ("generativelanguage.googleapis.com",)
        endpoints = (*base_urls(variables), *https(*hosts))
        return Access(variables, logins, files, login, endpoints=endpoints)

    def stand_in(self, url: str) -> Access:
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": STAND_IN_KEY}
        return self.access({**NO_HOME, **variables})

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        condition = request.condition
        files: dict[str, str | Path] = {
            f".gemini/skills/{name}": folder for name, folder in skills(condition).items()
        }
        if condition.append_system_prompt:
            files[".gemini/GEMINI.md"] = condition.append_system_prompt
        model = ("--model", request.model) if request.model else ()
        return Launch(
            arguments=("--output-format", "stream-json", "--yolo", "--skip-trust", *model),
            stdin=request.prompt,
            env={"GEMINI_CLI_NO_RELAUNCH": "1"},
            home_files=files,
        )

    def transcript(self, stdout: bytes, home: Path, program: Program) -> bytes:
        manifests = (folder / "package.json" for folder in Path(program.argv[-1]).parents[:2])
        manifest = next(filter(Path.is_file, manifests), None)
        version = json.loads(manifest.read_bytes()).get("version") if manifest else None
        logs = sorted(home.glob(".gemini/tmp/*/chats/session-*.jsonl"))
        log = read_regular(logs[0], STDOUT_BYTES) if logs else None
        return _stored(stdout, version, log or b"")

    def read(self, output: Output) -> Session:
        stream = list(events(output.stdout, _DECODER))
        results = {event.tool_id: event for event in stream if event.type == "tool_result"}
        uses = [event for event in stream if event.type == "tool_use"]
        transcript = Transcript.of_steps(with_skill_reads(_steps(stream, results)))
        facts, result = _last(stream, FACTS), _last(stream, "result")
        ending, detail = _ending(stream, result, output, bool(transcript.steps))
        if ending.is_scored:
            ending, detail = _switch(_last(stream, "init").model, facts.models) or (ending, detail)
        stats = result.stats
        busy = [name for name, used in (stats.models if stats else {}).items() if used.total_tokens]
        # It states a pause only where the API asked for one.
        pauses = [int(ms) / 1000 for ms in _PAUSE.findall(output.stderr)]
        all_stated = pauses and len(pauses) == len(_RETRY.findall(output.stderr))
        session = Session(
            transcript=transcript,
            ending=ending,
            detail=detail,
            turns=len(uses) + bool(transcript.texts),
            input_tokens=stats.input_tokens if stats else None,
            cached_input_tokens=stats.cached if stats else None,
            cache_write_tokens=0 if stats else None,
            # Thinking is counted only in the total.
            output_tokens=stats.total_tokens - stats.input_tokens if stats else None,
            duration_s=stats.duration_ms / 1000 or None if stats else None,
            api_wait_s=sum(pauses) if all_stated else None,
            cli_version=facts.cli_version,
            model=next(reversed(facts.models or busy), None),
            awaiting_model=all(use.tool_id in results for use in uses),
        )
        return faults.checked(session, _SUBAGENT_FAILED.findall(output.stderr))


AGENT = Gemini()


class _Stats(msgspec.Struct, gc=False):
    total_tokens: int = 0
    input_tokens: int = 0
    cached: int = 0
    duration_ms: float = 0
    models: dict[str, "_Stats"] = {}


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    role: str = ""
    content: str = ""
    message: str = ""
    timestamp: str | None = None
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


def _stored(stdout: bytes, version: str | None, log: bytes) -> bytes:
    """Add the version and the models that the session's log names, and join each message.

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


def _steps(stream: list[_Event], results: dict[str, _Event]) -> Iterator[Step]:
    for is_speech, run in groupby(stream, _is_speech):
        if is_speech:
            yield "".join(event.content for event in run)
        else:
            uses = (event for event in run if event.type == "tool_use")
            yield from (_call(use, results.get(use.tool_id, _Event())) for use in uses)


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
    started, ended = seconds(use.timestamp), seconds(result.timestamp)
    return ToolCall(name, arguments, text, failed, started=started, ended=ended)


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
    """Find a switch of model. An alias such as `auto` leaves the choice to the CLI."""
    if asked and asked.startswith("gemini-"):
        for model in models:
            if not model.startswith(asked):
                return Ending.MODEL_SWITCH, f"from {asked} to {model}"
    return None
