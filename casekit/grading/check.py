"""What every type of grader takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from casekit.grading.transcript import Transcript


class GraderFault(Exception):
    """The grader could not decide. That is never a fail."""


@dataclass(frozen=True)
class Verdict:
    passed: bool | None
    """None when the grader was skipped or could not decide."""
    evidence: str
    spans: tuple[tuple[int, int], ...] = ()
    """Where in the final answer the evidence stands."""
    fault: bool = False


@dataclass(frozen=True)
class Question:
    """What a judge is asked."""

    criteria: str
    focus: str
    answer: str


Judge = Callable[[Question], Verdict]
"""Raises GraderFault when it gets no well-formed verdict."""


@dataclass(frozen=True)
class Work:
    """What a trial left to be graded."""

    transcript: Transcript
    workspace: Path | None = None
    """The files that the agent wrote. None when they were not kept."""


class Check(Protocol):
    @property
    def needs_only_text(self) -> bool:
        """Whether the text of an answer decides it, with no tool calls, files or judge."""

    def grade(self, work: Work, judge: Judge | None) -> Verdict: ...
