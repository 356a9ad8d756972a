"""A case that is derived and not yet written."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from casekit.errors import CasekitError
from casekit.suite.document import LINE_END

_EXTENSIONS = {
    *("pftrace", "perfetto-trace", "perfetto_trace", "pb", "trace", "ctrace", "json"),
    *("hprof", "txt", "html", "data", "gz", "zip", "tar"),
}


class Refusal(CasekitError):
    """The recipe does not fit the trace."""

    def __init__(self, trace: str, reason: str, advice: str = "") -> None:
        super().__init__(f"{trace}: {reason}. {advice}".strip())
        self.reason = reason


@dataclass(frozen=True)
class Page:
    """A Markdown file with frontmatter."""

    settings: Mapping[str, Any]
    body: str

    def __post_init__(self) -> None:
        # The body as it reads back, whatever a name from a trace has put in it.
        body = LINE_END.sub("\n", self.body).replace("\0", "\ufffd").strip()
        object.__setattr__(self, "body", body)


@dataclass(frozen=True)
class Draft:
    title: str
    tags: tuple[str, ...]
    question: str
    inputs: Mapping[str, Path]
    """By their names in the workspace."""
    graders: Mapping[str, Page]
    parameters: Mapping[str, Any]
    """What `refresh` needs to derive the case again."""
    summary: tuple[str, ...]
    """The facts, as sentences."""
    remarks: tuple[str, ...] = ()
    """What the author may want to act on."""
    hint: str = ""


def trace_extensions(trace: Path) -> list[str]:
    """The extensions at the end of a file's name that traces are known to have."""
    suffixes = trace.name.lower().split(".")[1:]
    return list(takewhile(_EXTENSIONS.__contains__, reversed(suffixes)))[::-1]


def staged_name(stem: str, trace: Path) -> str:
    """The trace's name in the workspace. Its own name may give the answer away."""
    kept = trace_extensions(trace)
    return ".".join([stem, *(["trace"] if kept in ([], ["gz"]) else []), *kept])
