"""How a trial was graded, as typed values. `schemas/` defines the files."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

FORMAT_VERSION = 1

Limit = Literal["time", "turns", "budget", "tokens", "output"]


class Outcome(StrEnum):
    SCORED = "scored"
    INFRA_ERROR = "infra_error"
    UNGRADED = "ungraded"
    CONTAMINATED = "contaminated"


class GraderResult(Struct, frozen=True):
    name: str
    type: str
    scored: bool
    passed: bool | None
    evidence: str
    weight: float = 1
    spans: tuple[tuple[int, int], ...] = ()
    """Where in final_answer.md the evidence stands, in characters."""
    key: str | None = None
    """Of the grader, the answer and casekit's code, where the verdict depends on nothing else."""


class Grading(Struct, frozen=True, kw_only=True):
    """grading.json. It is written last, so a trial that has one is finished."""

    graders: tuple[GraderResult, ...]
    score: float | None
    all_passed: bool | None
    indicators: Mapping[str, Any]
    format_version: int | None = None
    """None in a file written by Perfetto's runner, which has none of the keys below."""
    outcome: Outcome = Outcome.SCORED
    reason: str | None = None
    """Why the trial has no score."""
    limit: Limit | None = None
    """What the agent used up, where it was scored on what it had said by then."""
    partial: bool = False
    """A scored grader was skipped."""
    agent: str | None = None
    """As it enters `trial_key`: for `--agent command`, with a hash of the command."""
    model: str | None = None
    """As asked for. meta.json has the one that answered."""
    judge: str | None = None
    total_cost_usd: float | None = None
    """With failed attempts and the judge. None where the agent's cost is unknown."""
    case_key: str | None = None
    condition_key: str | None = None
    trial_key: str | None = None
    grading_key: str | None = None


class StoredVerdict(Struct, frozen=True):
    """One time that a judge was asked."""

    question: str
    """A hash of the criteria, the focus and the answer."""
    judge: str
    passed: bool | None
    """None where the judge failed. Such an entry only records the cost."""
    evidence: str
    cost_usd: float | None


class Verdicts(Struct, frozen=True):
    """verdicts.json."""

    verdicts: tuple[StoredVerdict, ...]
    format_version: int = FORMAT_VERSION
