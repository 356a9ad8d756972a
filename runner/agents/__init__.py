"""The agents: one module for each CLI, with its command line and the reader of its events."""

import importlib
from functools import cache
from typing import TYPE_CHECKING

from casekit.errors import CasekitError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from runner.agents.base import Agent
    from runner.agents.session import Session

ENTRY_POINTS = "casekit.agents"

# Command help lists these names, so an agent's module is imported only when it is used.
CLIS = ("claude", "codex", "gemini")
_CONTROLS = ("oracle", "nop", "fabricator")
AGENT_NAMES = (*CLIS, "command", *_CONTROLS)
"""The built-in agents."""


@cache
def _installed() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def is_agent(name: str) -> bool:
    """Whether an agent is built in, or added by an installed package."""
    return name in AGENT_NAMES or name in _installed().names


def require_agent(name: str) -> None:
    if not is_agent(name):
        known = ", ".join(dict.fromkeys((*AGENT_NAMES, *sorted(_installed().names))))
        raise CasekitError(f"{name}: no such agent. Use one of {known}, or install its package.")


@cache
def load_agent(name: str) -> "Agent":
    """Return an agent by name. A control has no program, and is read as `command` is."""
    from runner.agents.base import Agent

    require_agent(name)
    if name in AGENT_NAMES:
        module = "command" if name in _CONTROLS else name
        built_in: Agent = importlib.import_module(f"{__name__}.{module}").AGENT
        return built_in
    point = _installed()[name]
    try:
        loaded = point.load()
        agent = loaded() if isinstance(loaded, type) else loaded
    except Exception as error:
        raise CasekitError(f"Agent {name}: {point.value} does not load: {error!r}") from error
    if not isinstance(agent, Agent):
        raise CasekitError(f"Agent {name}: {point.value} is no runner.agents.base.Agent.")
    agent.name = name
    return agent


def default_model(agent: str, suite_model: str | None) -> str | None:
    """The top-level model of conditions.json is Claude's. Other CLIs choose their own."""
    return (suite_model or "opus") if agent == "claude" else None


def read_session(
    agent: str, transcript: bytes, stderr: str, exit_code: int | None, timed_out: bool
) -> "Session":
    """Read what a trial stored, here or in Perfetto's runner."""
    from runner.agents.session import Output

    return load_agent(agent).read(Output(transcript, stderr, exit_code, timed_out))
