"""The facts that a right answer states, each with its place in its sentence."""

import re
from dataclasses import dataclass, replace

from casekit.grading.check import Target
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import Quantity, Unit, units_of
from casekit.grading.score import grade_text
from casekit.grading.types.number import Number
from casekit.grading.types.text_pattern import TextPattern
from casekit.suite.case import Case, Grader, Scalar, Truth

Span = tuple[int, int]


@dataclass(frozen=True)
class Claim:
    grader: Grader
    sentence: str
    truth: Truth | None
    place: Span | None = None
    """Where the sentence states the fact, if that is one number or one name."""
    value: Scalar = None
    """The cell of the query's result that the fact is."""
    number: Literal | None = None
    is_evidence: bool = False
    """The pattern looks for words, such as "GPU-bound", and the number only supports them."""

    @property
    def written(self) -> str | None:
        """The fact as the sentence spells it."""
        return self.sentence[slice(*self.place)] if self.place else None

    def stating(self, fact: str) -> str:
        """The sentence with `fact` in the place of its own."""
        return _replaced(self.sentence, [self.place] if self.place else [], fact)

    def spoilt(self, text: str, fact: str) -> str:
        """`text` with `fact` wherever it states the right one, also rounded or shortened."""
        if self.number:
            places = [said.span for said in find_literals(text) if _is_same(said, self.number)]
        else:
            places = _places_of_name(str(self.value), text) if self.place else []
        return _replaced(text, places, fact)


def claims_of(case: Case) -> list[Claim]:
    """Each grader's first reading, or else its first passing example."""
    claims = []
    for grader in case.graders:
        if truth := next((truth for truth in grader.truth if truth.says), None):
            claims.append(_locate(grader, truth.says, truth))
        elif grader.passing_examples:
            claims.append(_locate(grader, grader.passing_examples[0], None))
    return claims


def on_the_answer(grader: Grader) -> Grader:
    """The grader, reading the answer in place of a file or the commands."""
    if not isinstance(grader.check, TextPattern | Number):
        return grader
    return replace(grader, check=replace(grader.check, target=Target()))


def touches(span: Span, spans: tuple[Span, ...]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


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
    claim = Claim(grader, sentence, truth)
    value = truth.value if truth else None
    if isinstance(grader.check, Number):
        said = next(filter(grader.check.accepts, find_literals(sentence)), None)
        cell = None if isinstance(value, list) else value
        return replace(claim, place=said.span, value=cell, number=said) if said else claim
    verdict = grade_text([on_the_answer(grader)], sentence).get(grader.name)
    spans = verdict.spans if verdict else ()
    if not isinstance(value, list):
        return _about(claim, value, spans)
    # Of several cells, the fact is the one that the pattern finds.
    cells = (cell for row in value for cell in (row if isinstance(row, list) else [row]))
    stated = (_about(claim, cell, spans) for cell in cells if spans)
    found = {each.place: each for each in stated if each.place and touches(each.place, spans)}
    return found.popitem()[1] if len(found) == 1 else claim


def _about(claim: Claim, value: Scalar, spans: tuple[Span, ...]) -> Claim:
    if isinstance(value, int | float):
        stated = [said for said in find_literals(claim.sentence) if could_state(said, value)]
        sought = [said for said in stated if touches(said.span, spans)]
        said = min(sought or stated, key=lambda said: abs(said.value - value), default=None)
        place = said and said.span
        return replace(claim, place=place, value=value, number=said, is_evidence=not sought)
    places = _places_of_name(value, claim.sentence) if value else []
    longest = max(places, key=lambda place: place[1] - place[0], default=None)
    return replace(claim, place=longest, value=value)


def _places_of_name(name: str, text: str) -> list[Span]:
    """Where it stands whole, or without its first parts, as `app.Main` for `com.app.Main`."""
    tails = (name[dot.end() :] for dot in re.finditer(r"[./](?=.{4})", name))
    forms = "|".join(map(re.escape, (name, *tails)))
    bounded = rf"(?<![\w.])(?:{forms})(?!\w|[.:]\w)"
    flags = re.ASCII | (re.IGNORECASE if len(name) > 2 else 0)
    return [found.span() for found in re.finditer(bounded, text, flags)]


def _is_same(one: Literal, other: Literal) -> bool:
    exactly = Tolerance()
    return agrees(one, other.quantity, exactly) or agrees(other, one.quantity, exactly)


def _replaced(text: str, places: list[Span], fact: str) -> str:
    for start, end in reversed(places):
        text = text[:start] + fact + text[end:]
    return text
