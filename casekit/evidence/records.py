"""What a results folder holds, as typed values. `schemas/` defines the files."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

FORMAT_VERSION = 1

CONTROL_AGENTS = ("oracle", "nop", "fabricator")
"""They answer without a model, so their trials prove a case and are never evidence."""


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
    limit: Literal["time", "turns", "budget"] | None = None
    """What the agent used up, where it was scored on what it had said by then."""
    partial: bool = False
    """A scored grader was skipped."""
    agent: str | None = None
    model: str | None = None
    """As asked for. meta.json has the one that answered."""
    judge: str | None = None
    total_cost_usd: float | None = None
    """With failed attempts and the judge. None where the agent's cost is unknown."""
    case_key: str | None = None
    condition_key: str | None = None
    trial_key: str | None = None
    grading_key: str | None = None


class CaseFacts(Struct, frozen=True):
    """What a report needs to know of a case, so that it does not need the suite."""

    name: str
    prompt: str
    tags: tuple[str, ...]
    inputs: tuple[str, ...]
    """Content hashes. Cases that share one are one cluster."""
    truth_sql: Mapping[str, tuple[str, ...]]
    """By grader."""


class RunConfig(Struct, frozen=True, kw_only=True):
    """run_config.json."""

    agent: str = "claude"
    model: str | None = None
    conditions: Mapping[str, Mapping[str, Any]] = {}
    cases: tuple[str, ...] = ()
    runs: int | None = None
    vars: Mapping[str, str] = {}
    timeout: float | None = None
    budget: float | None = None
    hidden: Mapping[str, tuple[str, ...]] = {}
    format_version: int | None = None
    case_facts: Mapping[str, CaseFacts] = {}


class Trial(Struct, frozen=True):
    """One `<condition>/<case>/run-<run>` folder."""

    folder: Path
    condition: str
    case: str
    run: int
    grading: Grading
