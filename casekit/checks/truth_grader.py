"""Whether a grader and its truth blocks say the same. This needs no trace."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal

from casekit.checks import truth_rules as rules
from casekit.findings import Finding
from casekit.grading.check import Verdict
from casekit.grading.claims import could_state, in_any_unit
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import COUNT, Quantity
from casekit.grading.score import grade_text
from casekit.grading.target import Target
from casekit.grading.types.number import Number
from casekit.suite.case import Grader, Truth, Value

_DOTTED_NAME = re.compile(r"(?<![\w.$])[a-zA-Z][\w$]*(?:\.[a-zA-Z][\w$]*){2,}")
_ALL_DIGITS = 20
_LONGEST_SHOWN = 160


def check_grader(grader: Grader) -> Iterator[Finding]:
    target = getattr(grader.check, "target", None)
    if not grader.truth and isinstance(target, Target) and target.is_speech:
        yield rules.NO_TRUTH.at(
            grader.path,
            grader.lines.get("type", 1),
            "no truth block, so nothing shows that the trace holds what this grader expects.",
        )
    for truth in grader.truth:
        verdict = _verdict(grader, truth.says) if truth.says else None
        if verdict and verdict.fault:
            yield rules.UNCHECKED.at(grader.path, truth.line, f"`says`: {verdict.evidence}")
        elif verdict and not verdict.passed:
            yield rules.SAYS_REJECTED.at(
                grader.path,
                truth.line,
                f"the grader fails its own `says`, {written(truth.says)}: "
                f"{verdict.evidence.rstrip('.')}. Correct the grader or the sentence.",
            )
        if other := _in_place_of_value(grader, truth, verdict):
            yield rules.CONTRADICTED.at(
                grader.path,
                truth.line,
                f"`value` is {written(truth.value)}, but the grader looks for {other}. "
                "Bring the grader and `says` in line with the value.",
            )


def written(value: Value) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _verdict(grader: Grader, text: str) -> Verdict | None:
    return grade_text([grader], text).get(grader.name)


def _in_place_of_value(grader: Grader, truth: Truth, verdict: Verdict | None) -> str | None:
    """What the grader checks, where that is certainly not `value`.

    Rows are never certain: a fact can follow from them without standing in them.
    """
    value, check = truth.value, grader.check
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(check, Number):
        if not isinstance(value, int | float):
            return None
        fits = any(_could_be(value, expected, check.tolerance) for expected in check.expected)
        return None if fits else " or ".join(map(str, check.expected))
    spans = verdict.spans if verdict and verdict.passed else ()
    if isinstance(value, float):
        return _other_number(value, truth.says, spans)
    if isinstance(value, str) and _DOTTED_NAME.fullmatch(value):
        alone = _verdict(grader, value)
        return None if alone and alone.passed else _other_name(value, truth.says, spans)
    return None


def _other_number(value: float, says: str, spans: tuple[tuple[int, int], ...]) -> str | None:
    literals = find_literals(says)
    matched = [said for said in literals if said.unit != COUNT and _touches(said.span, spans)]
    if not matched or any(could_state(said, value) for said in literals):
        return None
    return says[matched[0].start : matched[0].end]


def _other_name(value: str, says: str, spans: tuple[tuple[int, int], ...]) -> str | None:
    if value.rpartition(".")[2].lower() in says.lower():
        return None
    names = (found[0] for found in _DOTTED_NAME.finditer(says) if _touches(found.span(), spans))
    return next((name for name in names if name not in value), None)


def _touches(span: tuple[int, int], spans: tuple[tuple[int, int], ...]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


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
