"""What every agent's events are read into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from casekit.grading.transcript import Transcript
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
    output_tokens: int | None = None
    """With reasoning."""
    cost_usd: float | None = None
    duration_s: float | None = None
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
        mended = _HALF_A_PAIR.sub(lambda found: found[1] or rb"\ufffd", stdout)
        for line in mended.decode("utf-8", "replace").split("\n"):
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, RecursionError):
                continue
