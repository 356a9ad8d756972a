"""Gradings that Perfetto's runner wrote. It scores a fault as an answer, which is undone here."""

from collections.abc import Callable
from pathlib import Path

from msgspec import structs

from casekit.results.gradings import FORMAT_VERSION, GraderResult, Grading, Limit, Outcome
from casekit.results.records import CaseFacts, Meta, RunConfig

Convert = Callable[[Grading, Meta, Path], Grading]
"""Completes such a grading, given its trial's meta.json and folder."""

_FAULTS = ("grader error:", "judge failed")
"""How the evidence of a grader starts where it gave no verdict."""


def by_exit_code(grading: Grading, meta: Meta, folder: Path) -> Grading:
    """Convert without the transcript, which only the runner's agents can read.

    A trial that did not end well has no score, unless it worked until its time ran out.
    """
    if meta.timed_out and grading.indicators.get("bash_calls"):
        return with_outcome(grading, meta, Outcome.SCORED, None, "time")
    if meta.timed_out or meta.exit_code or grading.indicators.get("is_error"):
        reason = f"the agent's CLI failed (exit code {meta.exit_code})"
        return with_outcome(grading, meta, Outcome.INFRA_ERROR, reason, None)
    return with_outcome(grading, meta, Outcome.SCORED, None, None)


def with_outcome(
    grading: Grading, meta: Meta, outcome: Outcome, reason: str | None, limit: Limit | None
) -> Grading:
    """The grading in today's format, given how its attempt ended."""
    graders = tuple(map(_without_fault, grading.graders))
    broken = [grader for grader in graders if grader.scored and grader.passed is None]
    if outcome is not Outcome.SCORED:
        graders = tuple(structs.replace(g, passed=None, evidence="not run") for g in graders)
    elif broken:
        outcome, reason = Outcome.UNGRADED, f"{broken[0].name}: {broken[0].evidence}"
    scored = outcome is Outcome.SCORED
    return structs.replace(
        grading,
        graders=graders,
        score=grading.score if scored else None,
        all_passed=grading.all_passed if scored else None,
        format_version=FORMAT_VERSION,
        outcome=outcome,
        reason=None if scored else reason,
        limit=limit,
        agent=meta.agent,
        model=meta.model,
        total_cost_usd=grading.indicators.get("cost_usd"),
    )


def with_tags(config: RunConfig) -> RunConfig:
    """Add the one tag that Perfetto's reports go by. They store no tags, and know it by name."""
    if config.format_version:
        return config
    negative = CaseFacts("negative-python", "", ("negative",), (), {})
    return structs.replace(config, case_facts={negative.name: negative, **config.case_facts})


def _without_fault(grader: GraderResult) -> GraderResult:
    return structs.replace(grader, passed=None) if grader.evidence.startswith(_FAULTS) else grader
