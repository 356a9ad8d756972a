"""Codex."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from casekit.errors import CasekitError
from runner.agents import codex_events
from runner.agents.base import (
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    skills,
    user_home,
    with_interpreter,
)
from runner.sandbox.access import Access, allowed, aws_logins, existing, first_set
from runner.sandbox.workspace import read_regular

_HEADLESS = (
    *("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"),
    *("--disable", "plugins", "--disable", "unbounded_connection_retries"),
)

_PACKAGE = ("codex-package.json", "codex-path", "codex-resources")

_KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")

_HOW_TO_CONNECT = ("model_provider", "openai_base_url", "chatgpt_base_url")
"""The rest of the user's config.toml would change how the agent behaves."""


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
        return Access(variables, logins, {".codex/config.toml": text}, login, secret)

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
        """No event names the model or the version, but the session's own log does."""
        logs = sorted(home.glob(".codex/sessions/*/*/*/*.jsonl"))
        log = read_regular(logs[0], 1 << 20) if logs else None
        return codex_events.facts(log) + stdout if log else stdout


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


AGENT = Codex()
