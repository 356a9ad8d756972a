"""The facts that a right answer states, each with its place in its sentence."""

import re
from dataclasses import dataclass

from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import Quantity, Unit, units_of
from casekit.grading.types.number import Number
from casekit.suite.case import Case, Grader, Truth


@dataclass(frozen=True)
class Claim:
    grader: Grader
    sentence: str
    truth: Truth | None
    number: Literal | None = None
    """The number in the sentence that is the fact."""
    name: str | None = None
    """The name in the sentence that is the fact."""

    @property
    def written(self) -> str | None:
        """The fact as the sentence spells it."""
        return self.sentence[self.number.start : self.number.end] if self.number else self.name

    def stating(self, fact: str) -> str:
        """The sentence with `fact` in the place of its own."""
        if self.number:
            return self.sentence[: self.number.start] + fact + self.sentence[self.number.end :]
        return renamed(self.sentence, self.name, fact) if self.name else self.sentence


def claims_of(case: Case) -> list[Claim]:
    """Each grader's first reading, or else its first passing example."""
    claims = []
    for grader in case.graders:
        if truth := next((truth for truth in grader.truth if truth.says), None):
            claims.append(_locate(grader, truth.says, truth))
        elif grader.passing_examples:
            claims.append(_locate(grader, grader.passing_examples[0], None))
    return claims


def renamed(text: str, name: str, other: str) -> str:
    """`name` is replaced where it stands whole."""
    return re.sub(rf"(?<![\w.]){re.escape(name)}(?!\w|[.:]\w)", lambda _: other, text)


def could_state(said: Literal, value: float) -> bool:
    """Whether `said` is about a query's `value`, in some unit."""
    loosely = Tolerance(share=0.05)
    return any(
        agrees(said, reading, loosely, digits=1) for reading in in_any_unit(value, said.unit)
    )


def in_any_unit(value: float, like: Unit) -> list[Quantity]:
    """SQL gives a number with no unit, a fall with either sign, and a share of 1 or of 100."""
    readings = [Quantity(abs(value), unit) for unit in units_of(like.dimension)]
    return [*readings, Quantity(abs(value) * 100, like)] if like.dimension == "share" else readings


def _locate(grader: Grader, sentence: str, truth: Truth | None) -> Claim:
    value = truth.value if truth else None
    if isinstance(grader.check, Number):
        numbers = filter(grader.check.accepts, find_literals(sentence))
        return Claim(grader, sentence, truth, number=next(numbers, None))
    if isinstance(value, int | float):
        stated = [said for said in find_literals(sentence) if could_state(said, value)]
        closest = min(stated, key=lambda said: abs(said.value - value), default=None)
        return Claim(grader, sentence, truth, number=closest)
    if isinstance(value, str) and value and renamed(sentence, value, "") != sentence:
        return Claim(grader, sentence, truth, name=value)
    return Claim(grader, sentence, truth)
