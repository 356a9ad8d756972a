"""Nearly right answers: the oracle's, with one fact spoilt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casekit.grading import patterns
from casekit.grading.claims import Claim, Item, Status
from casekit.grading.facts import Fact
from casekit.grading.names import UNHEARD_OF, a_member
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees
from casekit.grading.numbers.units import Quantity, Unit, units_of
from casekit.oracle.statements import Statement, claim_of, paragraphs, sentence_of
from casekit.suite.case import Value

_OTHER_SUBJECTS = ("a thumbnail decoder accounts for", "the weather widget shows")


@dataclass(frozen=True)
class Mutant:
    kind: str
    changed: str
    """The part that is wrong. Empty where a fact is left out."""
    answer: str
    needs_reading: bool
    """A search for words or digits cannot be expected to reject it."""
    claim: Claim | None = None
    """What a faultless reader finds in it, where that is one wrong value."""


def mutants_of(statement: Statement, statements: Sequence[Statement]) -> Iterator[Mutant]:
    fact = statement.grader.fact
    if fact and not fact.is_one_phrase:
        yield from _restated(fact)
        yield from invented(statement)
        return
    own = statement.sentence
    rest = list(dict.fromkeys(other.sentence for other in statements if other.sentence != own))
    is_shared = sum(other.sentence == own for other in statements) > 1

    def mutant(kind: str, wrong: str, needs_reading: bool, changed: str | None = None) -> Mutant:
        claim = None
        if changed is None:
            changed = statement.spoilt(own, wrong)
            claim = claim_of([Item(wrong, "")], changed) if fact and fact.ask else None
        # The other sentences may repeat the fact, and would then make the answer right again.
        others = [statement.spoilt(sentence, wrong) for sentence in rest]
        return Mutant(kind, changed, paragraphs((changed, *others)), needs_reading, claim)

    if statement.number:
        for kind, wrong in _wrong_numbers(statement, statement.number):
            yield mutant(kind, wrong, statement.is_evidence)
        near, wrong = fact.subject_pattern if fact else None, wrong_fact(statement)
        aside = f"Separately, {_other_subject(near)} {statement.written}."
        changed = f"{statement.spoilt(own, wrong)} {aside}"
        yield mutant("the right number said of something else", wrong, not near, changed)
    elif statement.place:
        for kind, wrong in _wrong_names(statement):
            yield mutant(kind, wrong, False)
        name, rivals = str(statement.value), _rivals(statement)
        if rivals and statement.grader.check.weighs_rivals:
            headline = f"{statement.stating(f'**{rivals[0]}**')} {name} comes second."
            yield mutant("the runner-up as its headline", rivals[0], False, headline)
        if rivals:
            *others, last = sorted([name, *rivals])
            listed = statement.stating(f"{', '.join(others)} or {last}")
            yield mutant("a list of every name", "one of them", True, listed)
    elif statement.truth and statement.truth.invented:
        yield mutant("the invented answer", "", bool(rest), statement.truth.invented)
    if statement.place or not is_shared:
        # Two facts can be alike, as two ANRs with one reason: the one left then stands for both.
        changed = statement.spoilt(own, "something") if is_shared else ""
        yield mutant("this fact left out", "something", bool(rest), changed)


def _restated(fact: Fact) -> Iterator[Mutant]:
    """For a fact that no phrase in a sentence stands for: its question, with a wrong answer."""
    naive = ((_naive(why), wrong.items) for why, wrong in fact.naive)
    for kind, items in (*fact.wrong_items(), *naive):
        if items != fact.items or fact.is_unknown:
            sentence = sentence_of(fact, items) if items else f"{fact.question} There are none."
            yield Mutant(kind, sentence, sentence, True, claim_of(items, sentence))
    if not fact.is_unknown:
        sentence = f"{fact.question} The trace cannot tell."
        claim = Claim(Status.UNKNOWN, quote=sentence)
        yield Mutant("that it cannot be known", sentence, sentence, True, claim)


def invented(statement: Statement) -> Iterator[Mutant]:
    """The answer that a trap is there to fail."""
    truth, fact = statement.truth, statement.grader.fact
    if truth and truth.invented and (truth.is_absence or (fact and fact.is_unknown)):
        yield Mutant("the invented answer", truth.invented, truth.invented, needs_reading=True)


def _naive(why: str) -> str:
    return f"a naive method's value ({why})"


def _naive_values(statement: Statement) -> Iterator[tuple[str, Value]]:
    methods = statement.truth.naive if statement.truth else ()
    return ((_naive(method.why), method.query.value) for method in methods)


def _other_subject(near: str | None) -> str:
    unrelated = (s for s in _OTHER_SUBJECTS if not (near and patterns.matches(near, s, "i")))
    return next(unrelated, _OTHER_SUBJECTS[0])


def wrong_fact(statement: Statement) -> str:
    """A plausible number or name that is no reading of the statement's fact."""
    said = statement.number
    if said is None:
        return next(iter(_rivals(statement)), UNHEARD_OF)
    values = (round(said.value * factor / said.place + 7) * said.place for factor in (2.3, 4.1, 17))
    spelt = [spelt_in(value, said.unit) for value in values]
    return next((fact for fact in spelt if _is_wrong(fact, statement)), spelt[-1])


def _wrong_names(statement: Statement) -> Iterator[tuple[str, str]]:
    right = _readings(statement)
    yield "the runner-up's name" if _rivals(statement) else "another name", wrong_fact(statement)
    name, fact = str(statement.value), statement.grader.fact
    is_family = fact and "*" in str(statement.grader.settings)
    if re.search(r"(?<!\d)[1-9]\d*\Z", name) and f"{name}1" not in right and not is_family:
        yield "a longer name", f"{statement.written}1"
    for kind, value in _naive_values(statement):
        if isinstance(value, str) and value.strip() and value not in right:
            yield kind, a_member(value)


def _wrong_numbers(statement: Statement, said: Literal) -> Iterator[tuple[str, str]]:
    written = statement.written or ""
    facts = [("the number times ten", spelt_in(said.value * 10, said.unit))]
    if written[0].isdigit():
        facts.append(("an extra leading digit", f"1{written}"))
    units = [unit for unit in units_of(said.unit.dimension) if not 0.01 < _ratio(unit, said) < 100]
    if units:
        nearest = min(units, key=lambda unit: max(_ratio(unit, said), 1 / _ratio(unit, said)))
        facts.append(("the number in another unit", spelt_in(said.value, nearest)))
    true = statement.value
    if true and isinstance(true, int | float):
        rivals = statement.truth.rivals if statement.truth else ()
        runner_up = [("the runner-up's number", r) for r in rivals if isinstance(r, int | float)]
        for kind, value in (*runner_up[:1], *_naive_values(statement)):
            if isinstance(value, int | float) and abs(value) < 1e300:
                places = round(value * said.value / true / said.place)
                facts.append((kind, spelt_in(places * said.place, said.unit)))
    return ((kind, fact) for kind, fact in facts if _is_wrong(fact, statement))


def _ratio(unit: Unit, said: Literal) -> float:
    return unit.factor / said.unit.factor


def _is_wrong(fact: str, statement: Statement) -> bool:
    """A spoilt number can happen to be right: ten times zero, or another reading of the fact."""
    grader = statement.grader
    sentences = [statement.sentence, *(truth.says for truth in grader.truth)]
    right = [said for sentence in sentences for said in find_literals(sentence)]
    if statement.number and statement.value and isinstance(statement.value, int | float):
        scale = statement.number.value / statement.value
        values = (truth.value for truth in grader.truth if not truth.says)
        numbers = (value * scale for value in values if isinstance(value, int | float))
        right += [statement.number._replace(value=number) for number in numbers]
    loosely = Tolerance(share=0.05)
    return not any(agrees(a, b.quantity, loosely) for a in find_literals(fact) for b in right)


def spelt_in(value: float, unit: Unit) -> str:
    """Without the noise that arithmetic leaves in a float's last digits."""
    return str(Quantity(float(f"{value:.12g}"), unit))


def _rivals(statement: Statement) -> list[str]:
    rivals = statement.truth.rivals if statement.truth else ()
    right = _readings(statement)
    return [a_member(str(rival)) for rival in rivals if rival and rival not in right]


def _readings(statement: Statement) -> list[object]:
    return [truth.value for truth in statement.grader.truth]
