"""Nearly right answers: the oracle's, with one fact spoilt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from casekit.grading import patterns
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import Quantity, Unit, units_of
from casekit.grading.types.number import Number
from casekit.grading.types.text_pattern import TextPattern
from casekit.oracle.statements import Claim

_UNHEARD_OF = "org.sample.notes"
_OTHER_SUBJECTS = ("a thumbnail decoder accounts for", "the weather widget shows")


@dataclass(frozen=True)
class Mutant:
    kind: str
    changed: str
    """The part that is wrong. Empty where a fact is left out."""
    answer: str
    needs_reading: bool
    """A search for words or digits cannot be expected to reject it."""


def mutants_of(claim: Claim, claims: list[Claim]) -> Iterator[Mutant]:
    rest = list(dict.fromkeys(c.sentence for c in claims if c.sentence != claim.sentence))
    shared = sum(other.sentence == claim.sentence for other in claims) > 1

    def mutant(
        kind: str, fact: str, needs_reading: bool = False, changed: str | None = None
    ) -> Mutant:
        changed = claim.spoilt(claim.sentence, fact) if changed is None else changed
        # The other sentences may repeat the fact, and would then make the answer right again.
        others = [claim.spoilt(sentence, fact) for sentence in rest]
        return Mutant(kind, changed, "\n\n".join(filter(None, (changed, *others))), needs_reading)

    if claim.number:
        for kind, fact in _wrong_numbers(claim, claim.number):
            yield mutant(kind, fact, claim.is_evidence)
        near = claim.grader.check.near if isinstance(claim.grader.check, Number) else None
        fact = wrong_fact(claim)
        aside = f"Separately, {_other_subject(near)} {claim.written}."
        changed = f"{claim.spoilt(claim.sentence, fact)} {aside}"
        yield mutant("the right number said of something else", fact, not near, changed)
    elif claim.place:
        name, rivals = str(claim.value), _rivals(claim)
        yield mutant("the runner-up's name" if rivals else "another name", wrong_fact(claim))
        if re.search(r"(?<!\d)[1-9]\d*\Z", name) and f"{name}1" not in _readings(claim):
            yield mutant("a longer name", f"{claim.written}1")
        check = claim.grader.check
        if rivals and isinstance(check, TextPattern) and check.rivals:
            headline = f"{claim.stating(f'**{rivals[0]}**')} {name} comes second."
            yield mutant("the runner-up as its headline", rivals[0], False, headline)
        if rivals:
            *others, last = sorted([name, *rivals])
            listed = claim.stating(f"{', '.join(others)} or {last}")
            yield mutant("a list of every name", "one of them", True, listed)
    elif claim.truth and claim.truth.invented:
        yield mutant("the invented answer", "", bool(rest), claim.truth.invented)
    if claim.place or not shared:
        # Two facts can be alike, as two ANRs with one reason: the one left then stands for both.
        yield mutant("this fact left out", "something", bool(rest), None if shared else "")


def invented(claim: Claim) -> Iterator[Mutant]:
    """What a trap's judge is there to fail."""
    if claim.truth and claim.truth.is_absence and (answer := claim.truth.invented):
        yield Mutant("the invented answer", answer, answer, needs_reading=True)


def _other_subject(near: str | None) -> str:
    unrelated = (s for s in _OTHER_SUBJECTS if not (near and patterns.matches(near, s, "i")))
    return next(unrelated, _OTHER_SUBJECTS[0])


def wrong_fact(claim: Claim) -> str:
    """A plausible number or name that is no reading of the claim's fact."""
    if claim.number is None:
        return next(iter(_rivals(claim)), _UNHEARD_OF)
    said = claim.number
    values = (round(said.value * factor / said.place + 7) * said.place for factor in (2.3, 4.1, 17))
    spelt = [spelt_in(value, said.unit) for value in values]
    return next((fact for fact in spelt if _is_wrong(fact, claim)), spelt[-1])


def _wrong_numbers(claim: Claim, said: Literal) -> Iterator[tuple[str, str]]:
    written = claim.written or ""
    facts = {"the number times ten": spelt_in(said.value * 10, said.unit)}
    if written[0].isdigit():
        facts["an extra leading digit"] = f"1{written}"
    units = [unit for unit in units_of(said.unit.dimension) if not 0.01 < _ratio(unit, said) < 100]
    if units:
        nearest = min(units, key=lambda unit: max(_ratio(unit, said), 1 / _ratio(unit, said)))
        facts["the number in another unit"] = spelt_in(said.value, nearest)
    rivals = [r for r in (claim.truth.rivals if claim.truth else ()) if isinstance(r, int | float)]
    if rivals and claim.value and isinstance(claim.value, int | float):
        places = round(rivals[0] * said.value / claim.value / said.place)
        facts["the runner-up's number"] = spelt_in(places * said.place, said.unit)
    return ((kind, fact) for kind, fact in facts.items() if _is_wrong(fact, claim))


def _ratio(unit: Unit, said: Literal) -> float:
    return unit.factor / said.unit.factor


def _is_wrong(fact: str, claim: Claim) -> bool:
    """A spoilt number can happen to be right: ten times zero, or another reading of the fact."""
    right = [said for truth in claim.grader.truth for said in find_literals(truth.says)]
    right += find_literals(claim.sentence)
    loosely = Tolerance(share=0.05)
    return not any(agrees(a, b.quantity, loosely) for a in find_literals(fact) for b in right)


def spelt_in(value: float, unit: Unit) -> str:
    """Without the noise that arithmetic leaves in a float's last digits."""
    return str(Quantity(float(f"{value:.12g}"), unit))


def _rivals(claim: Claim) -> list[str]:
    rivals = claim.truth.rivals if claim.truth else ()
    return [str(rival) for rival in rivals if rival and rival not in _readings(claim)]


def _readings(claim: Claim) -> list[object]:
    return [truth.value for truth in claim.grader.truth]
