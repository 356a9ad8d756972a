"""What every agent's events are read into."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

import msgspec

from casekit.grading.transcript import Step, ToolCall, Transcript
from runner.outcome import Ending

Event = TypeVar("Event")

FACTS = "runner.session"
"""The type of the event that the runner adds where a CLI's own lack its version or model."""


@dataclass(frozen=True)
class Output:
    """What a CLI's process left."""

    stdout: bytes
    stderr: str = ""
    exit_code: int | None = 0
    timed_out: bool = False


@dataclass(frozen=True)
class Session:
    """One run of an agent. What its CLI does not tell is None."""

    transcript: Transcript = field(default_factory=Transcript)
    ending: Ending = Ending.ANSWERED
    detail: str = ""
    """What the CLI said about a fault."""
    turns: int | None = None
    input_tokens: int | None = None
    """With cache reads and writes."""
    cached_input_tokens: int | None = None
    """The part of `input_tokens` that was read from the prompt cache."""
    cache_write_tokens: int | None = None
    """The part of `input_tokens` that was written to it."""
    output_tokens: int | None = None
    """With reasoning."""
    cost_usd: float | None = None
    duration_s: float | None = None
    api_wait_s: float | None = None
    """The pauses before the CLI's own retries, which are part of its duration."""
    retry_after_s: float | None = None
    """After a fault of the API, how long it asked to be left alone."""
    cli_version: str | None = None
    model: str | None = None
    """The one that answered."""
    awaiting_model: bool = False
    """Where its time ran out: none of its tools was running."""


_HALF_A_PAIR = re.compile(
    rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", flags=re.IGNORECASE
)


def events(stdout: bytes, decoder: msgspec.json.Decoder[Event]) -> Iterator[Event]:
    """Every line that is an event of the decoder's shape."""
    try:
        yield from decoder.decode_lines(stdout)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # JavaScript cuts text inside a surrogate pair, and that must not cost a whole event.
        fixed = _HALF_A_PAIR.sub(lambda found: found[1] or rb"\ufffd", stdout)
        for line in fixed.decode("utf-8", "replace").split("\n"):
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, RecursionError):
                continue


def seconds(timestamp: str | None) -> float | None:
    """Return an event's time in seconds since the epoch, if it has one."""
    try:
        return datetime.fromisoformat(timestamp).timestamp() if timestamp else None
    except ValueError:
        return None


_SKILL_FILE = re.compile(r"/skills/([\w.-]+)(?:/|['\"]? *(?:&&|;)[^;&|]* )SKILL\.md")
_READS = re.compile(r"\b(?:cat|sed|head|tail|nl|awk|less|more|bat|rg|grep|open|read_text)\b")


def with_skill_reads(steps: Iterable[Step]) -> Iterator[Step]:
    """Put a `Skill` call before the first read of each skill, since some CLIs load one that way."""
    loaded = set()
    for step in steps:
        if isinstance(step, ToolCall):
            text = step.input.get("command" if step.name == "Bash" else "file_path")
            if isinstance(text, str) and "SKILL.md" in text and _has_read(step, text):
                for name in _SKILL_FILE.findall(text):
                    if name not in loaded:
                        loaded.add(name)
                        yield ToolCall(
                            "Skill", {"skill": name}, by_subagent=step.by_subagent, implied=True
                        )
            elif step.name == "Skill":
                loaded.add(str(step.input.get("skill")).rpartition(":")[2])
        yield step


def _has_read(call: ToolCall, text: str) -> bool:
    if call.name == "Bash":
        return bool(_READS.search(text) and call.output) and "SKILL.md: No such" not in call.output
    return call.name == "Read" and not call.is_error
