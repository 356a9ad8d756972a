"""Finding expected values that may be wrong: most trials of every arm agree on another one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casekit.results.gradings import GraderResult
from runner.reports.arms import Arm

SAME_NUMBER = 0.01
"""Answers round differently, so numbers this close count as one value."""


@dataclass(frozen=True)
class DoubtfulKey:
    case: str
    grader: str
    expected: str | None
    said: str
    agreeing: int
    trials: int
    naive: str | None
    """The naive method that gives the value said, which speaks for the key."""


def doubtful_keys(arms: Sequence[Arm], cases: Sequence[str]) -> Iterator[DoubtfulKey]:
    """Control agents are told what to say, so they have no vote."""
    for case in cases:
        cells = [arm.cell(case).scored for arm in arms if not arm.is_control]
        results = [[r for grading in cell for r in grading.graders] for cell in cells if cell]
        for name in sorted({r.name for own in results for r in own if _is_rejected_value(r)}):
            yield from _doubt(case, [[r for r in own if r.name == name] for own in results])


def _doubt(case: str, by_arm: Sequence[Sequence[GraderResult]]) -> Iterator[DoubtfulKey]:
    for candidate in {r.said: r for r in by_arm[0] if _is_rejected_value(r)}.values():
        counts = [sum(_agree(candidate, result) for result in own) for own in by_arm]
        if sum(counts) > 1 and all(2 * n > len(own) for n, own in zip(counts, by_arm, strict=True)):
            said, trials = candidate.said or "", sum(map(len, by_arm))
            yield DoubtfulKey(
                case, candidate.name, candidate.expected, said, sum(counts), trials, candidate.naive
            )
            return


def _is_rejected_value(result: GraderResult) -> bool:
    """A label means that a person has looked at it already."""
    return result.passed is False and result.said not in (None, "unknown") and not result.label


def _agree(candidate: GraderResult, result: GraderResult) -> bool:
    if not _is_rejected_value(result):
        return False
    if candidate.said_number is not None and result.said_number is not None:
        return math.isclose(candidate.said_number, result.said_number, rel_tol=SAME_NUMBER)
    return (candidate.said or "").casefold() == (result.said or "").casefold()
