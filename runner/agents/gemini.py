"""Gemini CLI."""

import json
import re
from pathlib import Path

from runner.agents import gemini_events
from runner.agents.base import (
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    skills,
    user_home,
    user_settings,
    with_interpreter,
)
from runner.sandbox.access import Access, allowed, existing, first_set, gcloud_logins
from runner.sandbox.process import STDOUT_BYTES
from runner.sandbox.workspace import read_regular

_VARIABLES = (
    *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY_AUTH_MECHANISM"),
    *("GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_*_BASE_URL", "GEMINI_CLI_CUSTOM_HEADERS"),
)

_KIND_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
}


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
        return Access(allowed(environ, named), logins, files, login)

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
        return gemini_events.stored(stdout, version, log or b"")


AGENT = Gemini()
