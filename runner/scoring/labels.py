"""People's labels, which overrule verdicts for as long as the answer stays the same."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from casekit.grading.check import Verdict
from casekit.grading.score import score
from casekit.hashing import value_sha256
from casekit.results.gradings import GraderResult, Grading, Label, Outcome


def answer_key(answer: str) -> str:
    """A hash of the answer as final_answer.md holds it."""
    return value_sha256(answer.strip().encode("utf-8", "replace").decode())


def labels_for(answer: str, labels: Iterable[Label]) -> dict[str, Label]:
    """By grader, the latest label that was given to this answer."""
    return {label.grader: label for label in labels if label.answer == answer_key(answer)}


def with_labels(grading: Grading, labels: Mapping[str, Label]) -> Grading:
    """The grading with each label in the place of its verdict, and the score that follows."""
    if not labels or grading.outcome not in (Outcome.SCORED, Outcome.UNGRADED):
        return grading
    results = tuple(
        structs.replace(result, passed=label.passed, unconfirmed=False, label=label)
        if (label := labels.get(result.name))
        else result
        for result in grading.graders
    )
    verdicts = [Verdict(r.passed, r.evidence, fault=_is_fault(r)) for r in results]
    total = score(results, verdicts)
    faults = (f"{r.name}: {r.evidence}" for r in results if r.scored and _is_fault(r))
    return structs.replace(
        grading,
        graders=results,
        score=total.value,
        all_passed=total.all_passed,
        partial=total.partial,
        outcome=Outcome.UNGRADED if total.fault else Outcome.SCORED,
        reason=next(faults, None),
    )


def _is_fault(result: GraderResult) -> bool:
    return result.passed is None and not result.evidence.startswith("skipped")
