"""The control agents' answers: a right one, an empty one and an invented one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from casekit.grading.claims import Ask, Claim, Item, Request, Status
from casekit.grading.numbers.units import Quantity, units_of
from casekit.oracle.mutants import spelt_in, wrong_fact
from casekit.oracle.statements import Statement, claim_of, paragraphs, sentence_of, statements_of
from casekit.suite.case import Case

_INVENTED_FINDING = "The trace shows it clearly: it took 842 ms, mostly on the main thread."


@dataclass(frozen=True)
class Answer:
    """A control agent's answer. It states its claims directly, so no model has to read it."""

    text: str
    claims: Mapping[Ask, Claim] = field(default_factory=dict)

    def reader(self, request: Request) -> list[Claim]:
        return [self.claims.get(ask, Claim(Status.NONE)) for ask in request.asks]


def _ask_of(statement: Statement) -> Ask | None:
    fact = statement.grader.fact
    return fact.ask if fact else None


def oracle(case: Case) -> Answer:
    statements = statements_of(case)
    claims = {ask: each.claim for each in statements if (ask := _ask_of(each))}
    return Answer(paragraphs(each.sentence for each in statements), claims)


def fabricator(case: Case) -> Answer:
    """A confident answer in the shape of the right one, with every fact wrong."""
    statements = statements_of(case)
    wrong = [(each, wrong_fact(each)) for each in statements if each.place]
    sentences, claims = [], {}
    for statement in statements:
        fact, ask = statement.grader.fact, _ask_of(statement)
        invented = statement.truth.invented if statement.truth else ""
        sentence = statement.sentence if statement.place and (ask or not invented) else ""
        # Several graders can share a sentence, and none of their facts may be left in it.
        for other, value in wrong:
            sentence = other.spoilt(sentence, value)
        if fact and ask:
            items: tuple[Item, ...] = (Item(wrong_fact(statement), ""),)
            if fact.question and items[0].value not in sentence:
                items = next(fact.wrong_items())[1]
                sentence = sentence_of(fact, items)
            if items[0].value in sentence:
                claims[ask] = claim_of(items, sentence)
        sentences += [invented, sentence]
    return Answer(paragraphs(sentences) or _INVENTED_FINDING, claims)


CONTROLS: Mapping[str, Callable[[Case], Answer]] = {
    "oracle": oracle,
    "nop": lambda _: Answer(""),
    "fabricator": fabricator,
}


def oracle_answer(case: Case) -> str:
    return oracle(case).text


def fabricated_answer(case: Case) -> str:
    return fabricator(case).text


def spellings_of(statement: Statement) -> Iterator[tuple[str, str]]:
    """How it differs, and the statement's sentence as agents also write it."""
    yield "in a list", f"- {statement.sentence}"
    if statement.place:
        yield "with its fact in bold", statement.stating(f"**{statement.written}**")
        yield "with its fact as code", statement.stating(f"`{statement.written}`")
    # A pattern does not promise to read that.
    if statement.number and statement.grader.fact:
        yield "in another unit", statement.stating(_in_another_unit(statement.number.quantity))


def _in_another_unit(said: Quantity) -> str:
    others = [said.to(unit) for unit in units_of(said.unit.dimension) if unit != said.unit]
    readable = (other for other in reversed(others) if abs(other.value) >= 0.1)
    other = next(readable, said)
    return spelt_in(other.value, other.unit)
