"""Whether a grader and its truth blocks say the same. This needs no trace."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import TypeGuard

from casekit.checks import truth_rules as rules
from casekit.findings import Finding
from casekit.grading.check import Target, Verdict
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import COUNT, Quantity
from casekit.grading.score import grade_text
from casekit.grading.types.number import Number
from casekit.oracle.statements import could_state, in_any_unit, on_the_answer, touches
from casekit.suite.case import Grader, Truth, Value

_DOTTED_NAME = re.compile(r"(?<![\w.$])[a-zA-Z][\w$]*(?:\.[a-zA-Z][\w$]*){2,}")
_ALL_DIGITS = 20
_LONGEST_SHOWN = 160


def check_grader(grader: Grader) -> Iterator[Finding]:
    if gap := _unproven(grader):
        yield rules.NO_TRUTH.at(grader.path, grader.lines.get("type", 1), gap)
    for truth in grader.truth:
        verdict = _verdict(grader, truth.says) if truth.says else None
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
    check, target = grader.check, getattr(grader.check, "target", None)
    if not (isinstance(target, Target) and target.is_speech):
        return None
    if not grader.truth:
        return "no truth block, so nothing shows that the trace holds what this grader expects."
    if check.needs_only_text and not any(truth.says for truth in grader.truth):
        return "its truth has no `says`, so the grader is not tried on right and wrong answers."
    values = [truth.value for truth in grader.truth if _is_finite(truth.value)]
    if isinstance(check, Number) and len(check.expected) > 1 and len(values) == len(grader.truth):
        for expected in check.expected:
            if not any(_could_be(value, expected, check.tolerance) for value in values):
                return f"no truth block gives {expected}, which this grader also accepts."
    return None


def _is_finite(value: Value) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and math.isfinite(value)


def written(value: Value) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _verdict(grader: Grader, text: str) -> Verdict | None:
    return grade_text([on_the_answer(grader)], text).get(grader.name)


def _in_place_of_value(grader: Grader, truth: Truth, verdict: Verdict | None) -> str | None:
    """What the grader checks, where that is certainly not `value`.

    Rows are never certain: a fact can follow from them without standing in them.
    """
    value, check = truth.value, grader.check
    if isinstance(check, Number):
        if not _is_finite(value):
            return None
        fits = any(_could_be(value, expected, check.tolerance) for expected in check.expected)
        return None if fits else " or ".join(map(str, check.expected))
    spans = verdict.spans if verdict and verdict.passed else ()
    if _is_finite(value):
        # A 0 or a 1 is often a no or a yes, about a number that `says` goes on to give.
        return None if value in (0, 1) else _other_number(value, truth.says, spans)
    if (
        not isinstance(value, str)
        or not spans
        or ((alone := _verdict(grader, value)) and alone.passed)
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
    matched = [said for said in alike if touches(said.span, spans)]
    if not matched or any(could_state(said, value) for said in literals):
        return None
    return says[matched[0].start : matched[0].end]


def _other_name(value: str, says: str, spans: tuple[tuple[int, int], ...]) -> str | None:
    if value.rpartition(".")[2].lower() in says.lower():
        return None
    names = (found[0] for found in _DOTTED_NAME.finditer(says) if touches(found.span(), spans))
    return next((name for name in names if name not in value), None)


def _could_be(value: float, expected: Quantity, tolerance: Tolerance) -> bool:
    """Whether `expected` is near `value`, or a rounding of it, with `value` in any unit."""
    last_digit = int(Decimal(repr(expected.value)).normalize().as_tuple().exponent)
    exact = expected.unit == COUNT and isinstance(value, int)
    stated = Literal(0, 0, abs(expected.value), expected.unit, 10.0 ** min(last_digit, 0))
    margin = Tolerance(amount=Quantity(tolerance.around(expected), expected.unit))
    return any(
        agrees(stated, reading, margin, digits=_ALL_DIGITS if exact else 1)
        for reading in in_any_unit(value, expected.unit)
    )
