"""What every type of grader takes and returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from casekit.grading.transcript import Transcript

Span = tuple[int, int]

MOST_SPANS = 20
"""The most places in an answer that a verdict keeps."""


class GraderFault(Exception):
    """The grader could not decide. That is never a fail."""


@dataclass(frozen=True)
class Verdict:
    passed: bool | None
    """None when the grader was skipped or could not decide."""
    evidence: str
    spans: tuple[Span, ...] = ()
    """Where in the final answer the evidence stands."""
    fault: bool = False
    expected: str | None = None
    """The right value of a fact, as in `156.5 ms`."""
    said: str | None = None
    """The value that the answer claims, or `unknown`. None where it claims no single value."""
    said_number: float | None = None
    """`said` in the grader's unit, where it is one number."""
    naive: str | None = None
    """The `why` of the naive method that gives the value said."""
    unconfirmed: bool = False
    """Rules decided with no reader, and may have misread it, as where another value competes."""


@dataclass(frozen=True)
class Question:
    """What a judge is asked."""

    criteria: str
    focus: str
    answer: str
    prompt: str = ""
    """The case's question to the agent."""


Judge = Callable[[Question], Verdict]
"""Raises GraderFault when it gets no well-formed verdict."""


@dataclass(frozen=True)
class Work:
    """What a trial left to be graded."""

    transcript: Transcript
    workspace: Path | None = None
    """The files that the agent wrote. None when they were not kept."""
    prompt: str = ""
    """The case's question to the agent."""

    @classmethod
    def of_answer(cls, answer: str, prompt: str = "") -> "Work":
        return cls(Transcript.of_answer(answer), prompt=prompt)

    def kept_workspace(self) -> Path:
        if self.workspace is None:
            raise GraderFault("the trial's files were not kept")
        return self.workspace


@dataclass(frozen=True)
class Target:
    """The text that a grader reads."""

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
        if self.source == "transcript":
            return _with_tool_results(transcript)
        workspace = work.kept_workspace()
        file = workspace / self.path
        if not (is_inside(file, workspace) and file.is_file()):
            return ""
        return file.read_text("utf-8-sig", errors="replace")


def _with_tool_results(transcript: Transcript) -> str:
    parts = [
        f"[tool call {number}: {call.name}]\n{call.input_text}\n"
        f"[{'error' if call.is_error else 'result'} {number}]\n{call.output}"
        for number, call in enumerate(transcript.calls, 1)
    ]
    if transcript.final_answer:
        parts.append(f"[final answer]\n{transcript.final_answer}")
    return "\n\n".join(parts)


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays in `folder` once links are followed."""
    try:
        return path.resolve().is_relative_to(folder.resolve())
    except RuntimeError:  # A loop of links.
        return False


@dataclass(frozen=True)
class Search:
    """A pattern that decides a verdict."""

    pattern: str
    flags: str
    count: int | None
    """The exact number of matches that passes. None for one or more."""


class Check(ABC):
    """A type of grader. Other code asks it what it can do, and never which type it is."""

    @abstractmethod
    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        """Raises GraderFault where it cannot decide."""

    @property
    def reads(self) -> Target | None:
        """The text that it grades: its `target`. None where it looks at tool calls or files."""
        target = getattr(self, "target", None)
        return target if isinstance(target, Target) else None

    @property
    def needs_judge(self) -> bool:
        """Whether it is skipped without a judge."""
        return False

    @property
    def asks_model(self) -> bool:
        """Whether it uses the judge's model where there is one, as a judge or as the reader."""
        return self.needs_judge

    @property
    def needs_only_text(self) -> bool:
        """Whether the text of an answer can decide it, with no tool calls, files or judge."""
        return bool(self.reads and self.reads.is_speech) and not self.needs_judge

    @property
    def search(self) -> Search | None:
        """The author's pattern that it looks for in the text."""
        return None

    @property
    def weighs_rivals(self) -> bool:
        """Whether it promises to fail an answer that announces another name first."""
        return False

    @property
    def needed_calls(self) -> tuple[tuple[str, str], ...]:
        """The tool and `input_match` of each call without which it cannot pass."""
        return ()

    def on_the_answer(self) -> Self:
        """The check, reading the answer in place of a file or the commands."""
        if self.reads is None or self.reads.is_answer:
            return self
        return replace(self, target=Target())  # type: ignore[type-var]

    def for_perfetto(self) -> Mapping[str, Any] | None:
        """The keys of a grader that does its job in Perfetto's runner. None if that has it."""
        return None
