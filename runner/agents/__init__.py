"""The agents: one file for each CLI's command line, and one for its events."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runner.agents.base import Agent
    from runner.agents.session import Session

# Command help lists these names, so an agent's modules are imported only when it is used.
_READERS = {
    "claude": "claude_events",
    "codex": "codex_events",
    "gemini": "gemini_events",
    "command": "plain",
    "oracle": "plain",
    "nop": "plain",
    "fabricator": "plain",
}

AGENT_NAMES = tuple(_READERS)


def load_agent(name: str) -> "Agent":
    """Any agent but a control, which has no program."""
    agent: Agent = importlib.import_module(f"{__name__}.{name}").AGENT
    return agent


def default_model(agent: str, suite_model: str | None) -> str | None:
    """The top-level model of conditions.json is Claude's. Other CLIs choose their own."""
    return (suite_model or "opus") if agent == "claude" else None


def read_session(
    agent: str, transcript: bytes, stderr: str, exit_code: int | None, timed_out: bool
) -> "Session":
    """From what a trial stored, here or in Perfetto's runner."""
    from runner.agents.session import Output

    reader = importlib.import_module(f"{__name__}.{_READERS[agent]}")
    session: Session = reader.read(Output(transcript, stderr, exit_code, timed_out))
    return session
