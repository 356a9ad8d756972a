"""The facts that a right answer states, each with its sentence and its place there."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from casekit.grading.check import Span, Verdict
from casekit.grading.claims import Claim, Item, Status
from casekit.grading.facts import Fact
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import Tolerance, agrees, in_any_unit, is_same
from casekit.grading.offline.headline import overlaps
from casekit.grading.score import grade_text
from casekit.suite.case import Case, Grader, Scalar, Truth


@dataclass(frozen=True)
class Statement:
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

    @property
    def claim(self) -> Claim:
        """What a faultless reader finds in the sentence."""
        fact = self.grader.fact
        if fact and fact.is_unknown:
            return Claim(Status.UNKNOWN, quote=self.sentence)
        if fact and not fact.is_one_phrase:
            return claim_of(fact.items, self.sentence)
        if self.written is None:
            return Claim(Status.NONE)
        is_fall = fact and fact.items[0].value.startswith("-") and self.written[0].isdigit()
        return claim_of([Item(f"-{self.written}" if is_fall else self.written, "")], self.sentence)

    def stating(self, fact: str) -> str:
        """The sentence with `fact` in the place of its own."""
        return _replaced(self.sentence, [self.place] if self.place else [], fact)

    def spoilt(self, text: str, fact: str) -> str:
        """`text` with `fact` wherever it states the right one, also rounded or shortened."""
        if self.number:
            places = [said.span for said in find_literals(text) if is_same(said, self.number)]
        elif self.place is None:
            places = []
        elif self.grader.fact:
            places = [said.span for said in self.grader.fact.find(text)]
        else:
            places = _places_of_name(str(self.value), text)
        return _replaced(text, places, fact)


def statements_of(case: Case) -> list[Statement]:
    """For each grader: its first `says`, its first passing example, or its own expected value."""
    statements = []
    for grader in case.graders:
        truth = next((truth for truth in grader.truth if truth.says), None)
        first, fact = next(iter(grader.truth), None), grader.fact
        if truth:
            statements.append(_locate(grader, truth.says, truth))
        elif fact and fact.question:
            statements.append(_locate(grader, sentence_of(fact, fact.items), first))
        elif grader.passing_examples:
            statements.append(_locate(grader, grader.passing_examples[0], None))
    return statements


def sentence_of(fact: Fact, items: Sequence[Item]) -> str:
    """The fact's question, with these items as its answer."""
    values = ", ".join(f"{item.value} {item.number}".strip() for item in items)
    nothing = "The trace cannot tell." if fact.is_unknown else "There are none."
    question = fact.question if fact.question.endswith(("?", "？")) else f"{fact.question}?"
    return f"{question} {f'{values}.' if items else nothing}"


def claim_of(items: Iterable[Item], sentence: str) -> Claim:
    """The claim of a sentence that states these items."""
    return Claim(Status.VALUE, tuple(replace(item, quote=sentence) for item in items), sentence)


def paragraphs(sentences: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, sentences)))


def on_the_answer(grader: Grader) -> Grader:
    """The grader, reading the answer in place of a file or the commands."""
    return replace(grader, check=grader.check.on_the_answer())


def verdict_on(grader: Grader, sentence: str) -> Verdict | None:
    """None where the text alone does not decide it."""
    return grade_text([on_the_answer(grader)], sentence).get(grader.name)


def could_state(said: Literal, value: float) -> bool:
    """Whether `said` is about a query's `value`, in some unit."""
    loosely = Tolerance(share=0.05)
    return any(
        agrees(said, reading, loosely, digits=1) for reading in in_any_unit(value, said.unit)
    )


def _locate(grader: Grader, sentence: str, truth: Truth | None) -> Statement:
    statement = Statement(grader, sentence, truth)
    value = truth.value if truth else None
    if fact := grader.fact:
        said = next(iter(fact.find(sentence)), None) if fact.is_one_phrase else None
        if said is None:
            return statement
        cell = said.name or (None if isinstance(value, list) else value)
        number = next(iter(said.numbers), None)
        return replace(statement, place=said.span, value=cell, number=number)
    # A pattern or criteria hold no typed value, so the query's value is looked for instead.
    verdict = verdict_on(grader, sentence)
    spans = verdict.spans if verdict else ()
    if not isinstance(value, list):
        return _about(statement, value, spans)
    # Of several cells, the fact is the one that the pattern finds.
    cells = (cell for row in value for cell in (row if isinstance(row, list) else [row]))
    stated = (_about(statement, cell, spans) for cell in cells if spans)
    found = {each.place: each for each in stated if each.place and overlaps(each.place, spans)}
    return found.popitem()[1] if len(found) == 1 else statement


def _about(statement: Statement, value: Scalar, spans: tuple[Span, ...]) -> Statement:
    if isinstance(value, int | float):
        stated = [said for said in find_literals(statement.sentence) if could_state(said, value)]
        sought = [said for said in stated if overlaps(said.span, spans)]
        said = min(sought or stated, key=lambda said: abs(said.value - value), default=None)
        place = said and said.span
        return replace(statement, place=place, value=value, number=said, is_evidence=not sought)
    places = _places_of_name(value, statement.sentence) if value else []
    longest = max(places, key=lambda place: place[1] - place[0], default=None)
    return replace(statement, place=longest, value=value)


def _places_of_name(name: str, text: str) -> list[Span]:
    """Where it stands whole, or without its first parts, as `app.Main` for `com.app.Main`."""
    tails = (name[dot.end() :] for dot in re.finditer(r"[./](?=.{4})", name))
    forms = "|".join(map(re.escape, (name, *tails)))
    bounded = rf"(?<![\w.])(?:{forms})(?!\w|[.:]\w)"
    flags = re.ASCII | (re.IGNORECASE if len(name) > 2 else 0)
    return [found.span() for found in re.finditer(bounded, text, flags)]


def _replaced(text: str, places: list[Span], fact: str) -> str:
    for start, end in reversed(places):
        text = text[:start] + fact + text[end:]
    return text
