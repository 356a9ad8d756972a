"""Trials as Perfetto's runner stored them. It scores faults as answers, so they are undone here."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from casekit.results.gradings import GraderResult, Grading, Limit, Outcome
from casekit.results.records import Meta

_FAULTS = ("grader error:", "judge failed")
"""How the evidence of a grader starts where it gave no verdict."""

_LIMITS: dict[str, Limit] = {
    "error_max_turns": "turns",
    "error_max_budget_usd": "budget",
    "FatalTurnLimitedError": "turns",
    "prompt_too_long": "tokens",
    "blocking_limit": "tokens",
    "max_output_tokens": "tokens",
}
_ENDINGS = ("result", "turn.completed", "turn.failed")


class _Event(Struct, frozen=True):
    type: str
    subtype: str | None = None
    terminal_reason: Any = None
    stop_reason: Any = None
    api_error: Any = None
    is_error: bool = False
    status: Any = None
    result: Any = None
    error: Any = None

    def detail(self, key: str) -> str:
        return str(self.error.get(key) or "") if isinstance(self.error, dict) else ""

    @property
    def limit(self) -> Limit | None:
        names = map(str, (self.detail("type"), self.subtype, self.terminal_reason, self.api_error))
        return next(filter(None, map(_LIMITS.get, names)), None)


def with_outcome(grading: Grading, meta: Meta, folder: Path) -> Grading:
    """The grading with the outcome that it would have had here.

    The `contaminated` indicator takes no score away: it fires on a command that only names a
    checkout, which Perfetto's sandbox hides, and on a skill's own files.
    """
    graders = tuple(_without_fault(grader) for grader in grading.graders)
    grading = structs.replace(
        grading,
        graders=graders,
        agent=meta.agent,
        model=meta.model,
        total_cost_usd=grading.indicators.get("cost_usd"),
    )
    # Gemini CLI exits 0 after some errors, so its trials are always looked at.
    if (
        meta.exit_code
        or meta.timed_out
        or meta.agent == "gemini"
        or grading.indicators.get("is_error")
    ):
        grading = _as_ended(grading, meta, _events(folder / "transcript.jsonl"))
    broken = [grader for grader in graders if grader.scored and grader.passed is None]
    if broken and grading.outcome is Outcome.SCORED:
        return _unscored(grading, Outcome.UNGRADED, f"{broken[0].name}: {broken[0].evidence}")
    return grading


def _without_fault(grader: GraderResult) -> GraderResult:
    return structs.replace(grader, passed=None) if grader.evidence.startswith(_FAULTS) else grader


def _as_ended(grading: Grading, meta: Meta, events: Sequence[_Event]) -> Grading:
    if meta.timed_out:
        if events and (events[-1].subtype == "api_retry" or events[-1].type == "error"):
            return _unscored(grading, Outcome.INFRA_ERROR, "timed out waiting on API retries")
        return structs.replace(grading, limit="time")
    ending = next((event for event in reversed(events) if event.type in _ENDINGS), None)
    if ending is None:
        if not (events or meta.exit_code or grading.indicators.get("is_error")):
            return grading
        reason = f"the agent's CLI gave no result (exit code {meta.exit_code})"
    elif ending.limit or ending.stop_reason == "refusal":
        return structs.replace(grading, limit=ending.limit)
    elif meta.exit_code or ending.is_error or ending.status == "error" or ending.error:
        said = ending.detail("message") or (ending.is_error and ending.result)
        reason = str(said or f"the agent's CLI failed (exit code {meta.exit_code})")
    else:
        return grading
    return _unscored(grading, Outcome.INFRA_ERROR, reason)


def _unscored(grading: Grading, outcome: Outcome, reason: str) -> Grading:
    graders = grading.graders
    if outcome is Outcome.INFRA_ERROR:
        graders = tuple(structs.replace(g, passed=None, evidence="not run") for g in graders)
    return structs.replace(
        grading, graders=graders, score=None, all_passed=None, outcome=outcome, reason=reason
    )


def _events(transcript: Path) -> list[_Event]:
    events = []
    for line in transcript.read_bytes().splitlines() if transcript.exists() else ():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            events.append(msgspec.json.decode(line, type=_Event))
    return events
