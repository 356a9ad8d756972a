"""From graders to verdicts, and from verdicts to a score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from casekit.grading.check import Check, GraderFault, Judge, Verdict, Work
from casekit.grading.claims import Reader, Reading, Request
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
    return _verdict(grader.check, None, work, judge)


def grade_all(
    graders: Sequence[Gradable],
    work: Work,
    judge: Judge | None = None,
    reader: Reader | None = None,
) -> list[Verdict]:
    """Each grader's verdict. The reader gets all the asks about one text in one call."""
    checks = [grader.check for grader in graders]
    facts = {index: check for index, check in enumerate(checks) if isinstance(check, Fact)}
    readings: dict[int, Reading] = {}
    if reader:
        for call in _by_call({index: fact for index, fact in facts.items() if fact.ask}):
            readings |= _read(call, work, reader)
    verdicts = [_verdict(check, readings.get(i), work, judge) for i, check in enumerate(checks)]
    # Of several right names and numbers, an answer must give a name with its own number.
    named = (verdicts[i] for i, fact in facts.items() if fact.ask and fact.ask.kind == "name")
    names = [verdict.said for verdict in named if verdict.passed and verdict.said]
    for index, fact in facts.items():
        if (narrowed := fact.about(names)) is not fact:
            verdicts[index] = _verdict(narrowed, readings.get(index), work, judge)
    return verdicts


def _verdict(check: Check, reading: Reading, work: Work, judge: Judge | None) -> Verdict:
    try:
        if isinstance(reading, GraderFault):
            raise reading
        if reading and isinstance(check, Fact):
            return check.compare(reading, check.target.read(work), work.prompt)
        return check.grade(work, judge)
    except GraderFault as fault:
        return Verdict(None, str(fault), fault=True)


def _by_call(facts: Mapping[int, Fact]) -> Iterable[Mapping[int, Fact]]:
    """Groups the facts by their text. A `near` that names another's value gets its own call."""
    calls: dict[object, dict[int, Fact]] = {}
    for index, fact in facts.items():
        near = None if fact.question else fact.subject_pattern
        reveals = near is not None and any(other.is_revealed_by(near) for other in facts.values())
        calls.setdefault((fact.target, reveals), {})[index] = fact
    return calls.values()


def _read(facts: Mapping[int, Fact], work: Work, reader: Reader) -> dict[int, Reading]:
    asks = tuple(dict.fromkeys(fact.ask for fact in facts.values() if fact.ask))
    try:
        answer = next(iter(facts.values())).target.read(work)
        if not answer.strip():
            return {}
        request = Request(work.prompt, visible(answer).text, asks)
        readings = dict(zip(asks, reader(request), strict=True))
    except GraderFault as fault:
        return dict.fromkeys(facts, fault)
    return {index: readings[fact.ask] for index, fact in facts.items() if fact.ask}


def grade_text(graders: Iterable[Gradable], answer: str, prompt: str = "") -> dict[str, Verdict]:
    """By name, the verdict of each grader that needs only the text."""
    chosen = [grader for grader in graders if grader.check.needs_only_text]
    verdicts = grade_all(chosen, Work.of_answer(answer, prompt))
    return {grader.name: verdict for grader, verdict in zip(chosen, verdicts, strict=True)}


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
