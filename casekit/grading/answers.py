"""Right answers and an invented one, built from a case's truth blocks."""

from collections.abc import Iterable, Iterator

from casekit.grading.claims import Claim, claims_of
from casekit.grading.mutants import wrong_fact
from casekit.grading.numbers.units import Quantity, units_of
from casekit.grading.types.number import Number
from casekit.suite.case import Case

_INVENTED_FINDING = "The trace shows it clearly: it took 842 ms, mostly on the main thread."


def oracle_answer(case: Case) -> str:
    return _paragraphs(claim.sentence for claim in claims_of(case))


def fabricated_answer(case: Case) -> str:
    """A confident answer in the shape of the right one, with every fact wrong."""
    claims = claims_of(case)
    facts = {claim.written: wrong_fact(claim) for claim in claims if claim.written}
    sentences = []
    for claim in claims:
        if claim.truth and claim.truth.invented:
            sentences.append(claim.truth.invented)
        elif claim.written:
            sentence = claim.sentence
            # Several graders can share a sentence, and none of their facts may be left in it.
            for written in sorted(facts, key=len, reverse=True):
                sentence = sentence.replace(written, facts[written])
            sentences.append(sentence)
    return _paragraphs(sentences) or _INVENTED_FINDING


def oracle_spellings(claims: list[Claim]) -> Iterator[tuple[str, str]]:
    """How it differs, and the right answer as agents also write it."""
    yield "on one line", " ".join(dict.fromkeys(claim.sentence for claim in claims))
    for how, mark in (("with its facts in bold", "**"), ("with its facts as code", "`")):
        items = (f"- {claim.stating(f'{mark}{claim.written}{mark}')}" for claim in claims)
        yield how, "\n".join(("## Findings", "", *dict.fromkeys(items)))
    yield "in other units", _paragraphs(map(_in_another_unit, claims))


def _in_another_unit(claim: Claim) -> str:
    """Only a number grader promises to read that."""
    if not (claim.number and isinstance(claim.grader.check, Number)):
        return claim.sentence
    said = claim.number.quantity
    others = [said.to(unit) for unit in units_of(said.unit.dimension) if unit != said.unit]
    readable = (other for other in reversed(others) if abs(other.value) >= 0.1)
    other = next(readable, said)
    return claim.stating(str(Quantity(float(f"{other.value:.12g}"), other.unit)))


def _paragraphs(sentences: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(sentences))
