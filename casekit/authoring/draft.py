"""A case that is derived and not yet written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casekit.errors import CasekitError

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
    remarks: tuple[str, ...] = field(default=())
    """What the author may want to act on."""


def staged_name(stem: str, trace: Path) -> str:
    """Of the trace's own name, which may give the answer away, only a known extension is kept."""
    kept: list[str] = []
    for suffix in reversed(trace.name.lower().split(".")[1:]):
        if suffix not in _EXTENSIONS:
            break
        kept.insert(0, suffix)
    if not kept or kept == ["gz"]:
        kept.insert(0, "trace")
    return ".".join([stem, *kept])
