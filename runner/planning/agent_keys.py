"""Who the agent is and what this machine gives it, as both enter a trial's key."""

import inspect
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from casekit.hashing import file_sha256, value_sha256
from casekit.results.records import CONTROL_AGENTS
from casekit.suite.secrets import may_be_secret
from runner.agents import AGENT_NAMES, load_agent
from runner.agents.base import shebang
from runner.planning.spec import AttemptSpec
from runner.planning.tools import native_binary, tool_identity
from runner.sandbox.access import extra_names, matching

_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_CHOOSES_THE_MODEL = ("*MODEL*", "*_BASE_URL", "*_TOKENS", "*_USE_*")
"""The variables of an agent's own that decide what it answers."""


def script_in(word: str) -> Path | None:
    """The script that a word of --agent-command names, if it names one."""
    path = Path(word)
    is_file = os.access(word, os.R_OK) and path.is_file()
    return path if is_file and (path.suffix in _SCRIPTS or shebang(path)) else None


def agent_key(agent: str, command: Sequence[str]) -> str:
    """The agent's name. A command has a hash of its words, with each script by its content."""
    words = [file_sha256(script) if (script := script_in(word)) else word for word in command]
    return f"{agent}:{value_sha256(words)[:12]}" if command else agent


def agent_files(command: Sequence[str]) -> list[Path]:
    """The program and the scripts of --agent-command."""
    return list(filter(None, (_program(command), *map(script_in, command))))


def setup_of(spec: AttemptSpec, tools: Sequence[str]) -> dict[str, str]:
    """Hash what else decides a result: a command's program, passed variables, supplied tools.

    A CLI's program is left out, since it differs between platforms. Its version is recorded.
    """
    if spec.agent in CONTROL_AGENTS:
        return {}
    access = spec.access()
    deciding = matching(access.variables, (*_CHOOSES_THE_MODEL, *extra_names(os.environ)))
    # No credential: a new one makes no new agent, and its hash could be guessed at.
    given = {
        f"${name}": value
        for name, value in deciding.items()
        if not may_be_secret(name) and name not in (*access.secret, *spec.condition.env)
    }
    given |= {"provider": access.provider, "--no-sandbox": "" if spec.sandbox.enabled else "yes"}
    hashes = {name: value_sha256(value) for name, value in given.items() if value}
    if program := _program(spec.command):
        hashes["program"] = file_sha256(program)
    for tool in tools:
        native = native_binary()
        hashes[tool] = file_sha256(native) if native else tool_identity(tool)
    if spec.agent not in AGENT_NAMES:
        hashes["code"] = file_sha256(Path(inspect.getfile(type(load_agent(spec.agent)))))
    return {name: digest[:12] for name, digest in hashes.items()}


def _program(command: Sequence[str]) -> Path | None:
    found = shutil.which(command[0]) if command else None
    return Path(found) if found and os.access(found, os.R_OK) else None
