"""Right answers and an invented one, built from a case's truth blocks."""

from collections.abc import Iterable, Iterator

from casekit.grading.numbers.units import Quantity, units_of
from casekit.grading.types.number import Number
from casekit.oracle.mutants import spelt_in, wrong_fact
from casekit.oracle.statements import Claim, claims_of
from casekit.suite.case import Case

_INVENTED_FINDING = "The trace shows it clearly: it took 842 ms, mostly on the main thread."


def oracle_answer(case: Case) -> str:
    return _paragraphs(claim.sentence for claim in claims_of(case))


def fabricated_answer(case: Case) -> str:
    """A confident answer in the shape of the right one, with every fact wrong."""
    claims = claims_of(case)
    facts = [(claim, wrong_fact(claim)) for claim in claims if claim.place]
    sentences = []
    for claim in claims:
        if claim.truth and claim.truth.invented:
            sentences.append(claim.truth.invented)
        elif claim.place:
            sentence = claim.sentence
            # Several graders can share a sentence, and none of their facts may be left in it.
            for other, fact in facts:
                sentence = other.spoilt(sentence, fact)
            sentences.append(sentence)
    return _paragraphs(sentences) or _INVENTED_FINDING


def spellings_of(claim: Claim) -> Iterator[tuple[str, str]]:
    """How it differs, and the claim's sentence as agents also write it."""
    yield "in a list", f"- {claim.sentence}"
    if claim.place:
        yield "with its fact in bold", claim.stating(f"**{claim.written}**")
        yield "with its fact as code", claim.stating(f"`{claim.written}`")
    # Only a number grader promises to read that.
    if claim.number and isinstance(claim.grader.check, Number):
        yield "in another unit", claim.stating(_in_another_unit(claim.number.quantity))


def _in_another_unit(said: Quantity) -> str:
    others = [said.to(unit) for unit in units_of(said.unit.dimension) if unit != said.unit]
    readable = (other for other in reversed(others) if abs(other.value) >= 0.1)
    other = next(readable, said)
    return spelt_in(other.value, other.unit)


def _paragraphs(sentences: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(sentences))
