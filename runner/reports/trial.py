"""One trial to read: its verdicts against what was expected, its steps, and its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casekit.results.gradings import Expectation, GraderResult, Grading, Outcome, QueryResult
from casekit.results.records import CaseFacts, Trial
from casekit.text import counted
from runner.reports.activities import Call, Step, read_answer, read_transcript, steps_in
from runner.reports.arms import Arm, TrialRef
from runner.reports.document import Code, Finding, Heading, Paragraph, ReviewBlock
from runner.reports.phrases import dollars, seconds, trial_marks, verdict_word
from runner.reports.review import expected_text
from runner.reports.skills import Skill

OUTPUT_LINES = 60

STANDINGS = {
    "failed": "failed",
    "infra_error": "infra error",
    "ungraded": "ungraded",
    "contaminated": "contaminated",
    "no_grader": "no score",
    "partial": "partial pass",
    "passed": "passed",
}
"""In words, with what most needs a look first."""


@dataclass(frozen=True)
class TrialReview:
    trial: TrialRef
    prompt: str | None
    grading: Grading
    expectations: dict[str, Expectation]
    steps: Sequence[Step] | None
    """Messages and calls in order, without the answer. None where calls were not recorded."""
    answer: str


def trial_review(arm: Arm, trial: Trial) -> TrialReview:
    facts = arm.facts(trial.case)
    return TrialReview(
        arm.ref(trial),
        facts.prompt if facts else None,
        trial.grading,
        expectations_in(facts),
        steps_in(arm, read_transcript(trial), Skill.of(arm)),
        read_answer(trial),
    )


def expectations_in(facts: CaseFacts | None) -> dict[str, Expectation]:
    """By grader. Older results hold only the truth's queries."""
    queries = facts.truth_sql.items() if facts else ()
    older = {
        n: Expectation("", truth=tuple(QueryResult(q, None) for q in own)) for n, own in queries
    }
    return {**older, **(facts.graders if facts else {})}


def standing(grading: Grading) -> str:
    """A key of STANDINGS: the outcome, with `scored` told apart."""
    if grading.outcome is not Outcome.SCORED:
        return grading.outcome.value
    if grading.all_passed:
        return "partial" if grading.partial else "passed"
    return "no_grader" if grading.all_passed is None else "failed"


def figures_of(grading: Grading) -> list[str]:
    return [
        "no score" if grading.score is None else f"score {grading.score:.2f}",
        f"cost {dollars(grading.indicators.get('cost_usd'))}",
        f"time {seconds(grading.indicators.get('duration_s'))}",
        *trial_marks(grading),
    ]


def failed_first(graders: Sequence[GraderResult]) -> list[GraderResult]:
    return sorted(graders, key=lambda g: (not g.scored, (False, None, True).index(g.passed)))


def grader_facts(result: GraderResult, expectation: Expectation | None) -> list[tuple[str, str]]:
    """What was expected against what was said. A label leaves the evidence as it was."""
    known = expectation or Expectation(result.type)
    lacks_value = bool(result.expected) and result.passed is False
    facts = {
        "asked": known.ask,
        "expected": result.expected or expected_text(known),
        "said": result.said or "no single value was read" * lacks_value,
        "naive method": result.naive,
        "evidence": ("(overruled by a label) " if result.label else "") + result.evidence,
    }
    return [(name, text) for name, text in facts.items() if text]


def document(review: TrialReview) -> Iterator[ReviewBlock]:
    grading = review.grading
    yield Heading(1, f"{review.trial.folder}: {STANDINGS[standing(grading)]}")
    yield Paragraph(", ".join(filter(None, (*figures_of(grading), grading.reason))))
    for result in failed_first(grading.graders):
        known = review.expectations.get(result.name)
        facts = grader_facts(result, known)
        if known and known.criteria and result.passed is False:
            facts.append(("criteria", known.criteria))
        title = (
            f"{result.name}: {verdict_word(result.passed)}{' (not scored)' * (not result.scored)}"
        )
        yield Finding(title, () if result.passed else tuple(facts))
    if review.prompt:
        yield Heading(2, "Prompt")
        yield Code(review.prompt)
    yield Heading(2, "Steps")
    if not review.steps:
        yield Paragraph(
            "Tool calls were not recorded." if review.steps is None else "No tool calls."
        )
    calls = 0
    for step in review.steps or ():
        if isinstance(step, Call):
            calls += 1
            yield from _call(calls, step)
        else:
            yield Code(step.strip(), "markdown")
    yield Heading(2, "Answer")
    yield Code(review.answer, "markdown") if review.answer.strip() else Paragraph("No answer.")


def call_notes(call: Call) -> list[str]:
    notes = call.activity.value, "loads the trace again" * call.loads_again
    return [*filter(None, (*notes, "by a subagent" * call.by_subagent))]


def _call(number: int, call: Call) -> Iterator[ReviewBlock]:
    notes = ", ".join((*call_notes(call), *["error"] * call.is_error))
    yield Paragraph(f"Call {number}: {call.tool} ({notes})", True, "red" * call.is_error)
    lines = call.output.rstrip().splitlines()
    if (rest := len(lines) - OUTPUT_LINES) > 0:
        lines[OUTPUT_LINES:] = [f"… {counted(rest, 'more line')}, which --format json has"]
    yield Code("\n".join((call.input, *(f"| {line}" for line in lines))))
