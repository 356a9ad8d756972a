"""From graders to verdicts, and from verdicts to a score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from casekit.grading.check import GraderFault, Judge, Verdict, Work
from casekit.grading.transcript import Transcript
from casekit.suite.case import Grader


@dataclass(frozen=True)
class Score:
    value: float | None
    """The weighted share of the scored graders that passed, among those that were run."""
    all_passed: bool | None
    partial: bool
    """A scored grader was skipped."""
    fault: bool
    """A scored grader could not decide, so there is no value."""


def grade(grader: Grader, work: Work, judge: Judge | None = None) -> Verdict:
    try:
        return grader.check.grade(work, judge)
    except GraderFault as fault:
        return Verdict(None, str(fault), fault=True)


def grade_text(graders: Iterable[Grader], answer: str) -> dict[str, Verdict]:
    """By name, the verdict of each grader that needs only the text."""
    work = Work(Transcript.of_answer(answer))
    return {grader.name: grade(grader, work) for grader in graders if grader.check.needs_only_text}


def score(graders: Sequence[Grader], verdicts: Sequence[Verdict]) -> Score:
    scored = [(g.weight, verdict) for g, verdict in zip(graders, verdicts, strict=True) if g.scored]
    if any(verdict.fault for _, verdict in scored):
        return Score(None, None, partial=False, fault=True)
    run = [(weight, verdict.passed) for weight, verdict in scored if verdict.passed is not None]
    partial = len(run) < len(scored)
    if not run:
        return Score(None, None, partial, fault=False)
    value = sum(weight for weight, passed in run if passed) / sum(weight for weight, _ in run)
    return Score(value, all(passed for _, passed in run), partial, fault=False)
