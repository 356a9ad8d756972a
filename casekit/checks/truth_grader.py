"""Whether a grader and its truth blocks say the same. This needs no trace."""

import json
import re
from collections.abc import Iterator

from casekit.checks import truth_rules as rules
from casekit.findings import Finding
from casekit.grading.check import Verdict
from casekit.grading.facts import is_finite
from casekit.grading.numbers.literals import find_literals
from casekit.grading.numbers.units import COUNT
from casekit.grading.offline.headline import overlaps
from casekit.oracle.statements import could_state, verdict_on
from casekit.suite.case import Grader, Truth, Value

_DOTTED_NAME = re.compile(r"(?<![\w.$])[a-zA-Z][\w$]*(?:\.[a-zA-Z][\w$]*){2,}")
_LONGEST_SHOWN = 160


def check_grader(grader: Grader) -> Iterator[Finding]:
    if gap := _unproven(grader):
        yield rules.NO_TRUTH.at(grader.path, grader.lines.get("type", 1), gap)
    for truth in grader.truth:
        verdict = verdict_on(grader, truth.says) if truth.says else None
        if verdict and verdict.fault:
            yield rules.UNCHECKED.at(
                grader.path, truth.lines["says"], f"`says`: {verdict.evidence}"
            )
        elif verdict and not verdict.passed:
            yield rules.SAYS_REJECTED.at(
                grader.path,
                truth.lines["says"],
                f"the grader fails its own `says`, {written(truth.says)}: "
                f"{verdict.evidence.rstrip('.')}. Correct the grader or the sentence.",
            )
        elif other := _in_place_of_value(grader, truth, verdict):
            yield rules.CONTRADICTED.at(
                grader.path,
                truth.lines["value"],
                f"`value` is {written(truth.value)}, but the grader looks for {other}. "
                "Bring the grader and `says` in line with the value.",
            )


def _unproven(grader: Grader) -> str | None:
    check, fact = grader.check, grader.fact
    if not (check.reads and check.reads.is_speech):
        return None
    if not grader.truth:
        return "no truth block, so nothing shows that the trace holds what this grader expects."
    has_sentence = (fact and fact.question) or any(truth.says for truth in grader.truth)
    if check.needs_only_text and not has_sentence:
        return "its truth has no `says`, so the grader is not tried on right and wrong answers."
    if fact and (lacking := fact.unproven([truth.value for truth in grader.truth])):
        return f"no truth block gives {lacking}, which this grader also accepts."
    return None


def written(value: Value) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _in_place_of_value(grader: Grader, truth: Truth, verdict: Verdict | None) -> str | None:
    """What the grader checks, where that is certainly not `value`.

    Rows are certain only for a list: another fact can follow from them without standing in them.
    """
    value = truth.value
    if fact := grader.fact:
        # The truth of what cannot be known is only evidence, such as a count of lost events.
        is_wrong = truth.has_value and not fact.is_unknown and fact.contradicts(value)
        return fact.expected_text if is_wrong else None
    spans = verdict.spans if verdict and verdict.passed else ()
    if is_finite(value):
        # A 0 or a 1 is often a no or a yes, about a number that `says` goes on to give.
        return None if value in (0, 1) else _other_number(value, truth.says, spans)
    if (
        not isinstance(value, str)
        or not spans
        or ((alone := verdict_on(grader, value)) and alone.passed)
    ):
        return None
    if value.lower() not in truth.says.lower():
        found = {truth.says[start:end] for start, end in spans}
        if rival := next((rival for rival in truth.rivals if rival in found), None):
            return str(rival)
    return _other_name(value, truth.says, spans) if _DOTTED_NAME.fullmatch(value) else None


def _other_number(value: float, says: str, spans: tuple[tuple[int, int], ...]) -> str | None:
    literals = find_literals(says)
    alike = [said for said in literals if said.unit != COUNT or isinstance(value, int)]
    matched = [said for said in alike if overlaps(said.span, spans)]
    if not matched or any(could_state(said, value) for said in literals):
        return None
    return says[matched[0].start : matched[0].end]


def _other_name(value: str, says: str, spans: tuple[tuple[int, int], ...]) -> str | None:
    if value.rpartition(".")[2].lower() in says.lower():
        return None
    names = (found[0] for found in _DOTTED_NAME.finditer(says) if overlaps(found.span(), spans))
    return next((name for name in names if name not in value), None)
