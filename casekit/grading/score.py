"""From graders to verdicts, and from verdicts to a score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from casekit.grading.check import Check, GraderFault, Judge, Verdict, Work
from casekit.grading.claims import Reader, Request
from casekit.grading.facts import Fact
from casekit.grading.text import visible


class Weighted(Protocol):
    """The part of a grader, or of its stored result, that a score needs."""

    @property
    def scored(self) -> bool: ...
    @property
    def weight(self) -> float: ...


class Gradable(Protocol):
    """The part of a case's grader that a verdict needs."""

    @property
    def name(self) -> str: ...
    @property
    def check(self) -> Check: ...


@dataclass(frozen=True)
class Score:
    value: float | None
    """The weighted share of the scored graders that passed, among those that were run."""
    all_passed: bool | None
    partial: bool
    """A scored grader was skipped."""
    fault: bool
    """A scored grader could not decide, so there is no value."""


def grade(grader: Gradable, work: Work, judge: Judge | None = None) -> Verdict:
    """One grader's verdict, with no reader."""
    try:
        return grader.check.grade(work, judge)
    except GraderFault as fault:
        return _faulty(fault)


def grade_all(
    graders: Sequence[Gradable],
    work: Work,
    judge: Judge | None = None,
    reader: Reader | None = None,
) -> list[Verdict]:
    """Each grader's verdict. The reader gets all the asks about one text in one call."""
    read: dict[int, Verdict] = {}
    if reader:
        for facts in _by_call(graders):
            read |= _read(facts, work, reader)
    return [read.get(index) or grade(grader, work, judge) for index, grader in enumerate(graders)]


def _by_call(graders: Sequence[Gradable]) -> Iterable[Mapping[int, Fact]]:
    """Groups the facts by their text. A `near` that names another's value gets its own call."""
    facts = {i: g.check for i, g in enumerate(graders) if isinstance(g.check, Fact) and g.check.ask}
    calls: dict[object, dict[int, Fact]] = {}
    for index, fact in facts.items():
        near = None if fact.question else fact.subject_pattern
        reveals = near is not None and any(other.is_revealed_by(near) for other in facts.values())
        calls.setdefault((fact.target, reveals), {})[index] = fact
    return calls.values()


def _read(facts: Mapping[int, Fact], work: Work, reader: Reader) -> dict[int, Verdict]:
    asks = tuple(dict.fromkeys(fact.ask for fact in facts.values() if fact.ask))
    try:
        answer = next(iter(facts.values())).target.read(work)
        if not answer.strip():
            return {}
        request = Request(work.prompt, visible(answer).text, asks)
        claims = dict(zip(asks, reader(request), strict=True))
    except GraderFault as fault:
        return dict.fromkeys(facts, _faulty(fault))
    verdicts = {}
    for index, fact in facts.items():
        assert fact.ask
        try:
            verdicts[index] = fact.compare(claims[fact.ask], answer, work.prompt)
        except GraderFault as fault:
            verdicts[index] = _faulty(fault)
    return verdicts


def _faulty(fault: GraderFault) -> Verdict:
    return Verdict(None, str(fault), fault=True)


def grade_text(graders: Iterable[Gradable], answer: str, prompt: str = "") -> dict[str, Verdict]:
    """By name, the verdict of each grader that needs only the text."""
    work = Work.of_answer(answer, prompt)
    return {grader.name: grade(grader, work) for grader in graders if grader.check.needs_only_text}


def score(graders: Sequence[Weighted], verdicts: Sequence[Verdict]) -> Score:
    scored = [(g.weight, verdict) for g, verdict in zip(graders, verdicts, strict=True) if g.scored]
    if any(verdict.fault for _, verdict in scored):
        return Score(None, None, partial=False, fault=True)
    run = [(weight, verdict.passed) for weight, verdict in scored if verdict.passed is not None]
    partial = len(run) < len(scored)
    if not run:
        return Score(None, None, partial, fault=False)
    value = sum(weight for weight, passed in run if passed) / sum(weight for weight, _ in run)
    return Score(value, all(passed for _, passed in run), partial, fault=False)
