"""The text that a grader reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casekit.grading.check import GraderFault, Work


@dataclass(frozen=True)
class Target:
    source: str = "last_message"
    path: str = ""
    """For the source `file`: its place in the workspace."""

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Target":
        target = settings.get("target", "last_message")
        return cls(target) if isinstance(target, str) else cls("file", target["path"])

    def __str__(self) -> str:
        return f"file {self.path}" if self.source == "file" else self.source

    @property
    def is_answer(self) -> bool:
        return self.source == "last_message"

    @property
    def is_speech(self) -> bool:
        return self.source in ("last_message", "all_text")

    def read(self, work: Work) -> str:
        transcript = work.transcript
        if self.source == "last_message":
            return transcript.final_answer
        if self.source == "all_text":
            return "\n".join((*transcript.texts, transcript.final_answer))
        if self.source == "bash_commands":
            return "\n".join(transcript.commands)
        workspace = kept_workspace(work)
        file = workspace / self.path
        if not (is_inside(file, workspace) and file.is_file()):
            return ""
        return file.read_text("utf-8-sig", errors="replace")


def kept_workspace(work: Work) -> Path:
    if work.workspace is None:
        raise GraderFault("the trial's files were not kept")
    return work.workspace


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays in `folder` once links are followed."""
    try:
        return path.resolve().is_relative_to(folder.resolve())
    except RuntimeError:  # A loop of links.
        return False
