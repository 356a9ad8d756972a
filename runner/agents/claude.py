"""Claude Code."""

import re
from pathlib import Path

from casekit.suite.secrets import is_credential
from runner.agents.base import (
    Agent,
    Environ,
    Launch,
    Program,
    Request,
    user_home,
    user_settings,
    with_interpreter,
)
from runner.sandbox.access import Access, allowed, aws_logins, existing, first_set, gcloud_logins

HEADLESS = (
    *("-p", "--output-format", "stream-json", "--verbose"),
    *("--setting-sources", "", "--strict-mcp-config", "--no-session-persistence"),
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

_STATE = ".claude.json"

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


class Claude(Agent):
    name = "claude"
    how_to_install = "Install Claude Code: `npm install -g @anthropic-ai/claude-code`."
    how_to_log_in = (
        "Set ANTHROPIC_API_KEY, run `claude` and log in, or set CLAUDE_CODE_OAUTH_TOKEN from "
        "`claude setup-token`, which a subscription on macOS needs."
    )
    takes = frozenset({"model", "budget", "plugin_dirs", "append_system_prompt", "effort"})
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
        return Access(variables, logins, login=login)

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        condition = request.condition
        options = (
            ("--model", request.model),
            ("--effort", condition.effort),
            ("--max-budget-usd", request.budget),
            ("--append-system-prompt", condition.append_system_prompt),
            *(("--plugin-dir", folder) for folder in condition.plugin_dirs),
        )
        words = [str(word) for option in options if option[1] for word in option]
        keys = [n for n in access.variables if n.startswith("ANTHROPIC_") and is_credential(n)]
        return Launch(
            arguments=(*HEADLESS, "--dangerously-skip-permissions", *words),
            stdin=request.prompt,
            # Without IS_SANDBOX, root may not skip permissions.
            env={**QUIET, "IS_SANDBOX": "1", "CLAUDE_ENV_FILE": str(home / ".claude/shell.sh")},
            home_files={".claude/shell.sh": "".join(f"unset {key}\n" for key in keys)},
        )


AGENT = Claude()
