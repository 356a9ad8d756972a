"""Answers whose right verdicts are known, to test a judge and a reader with."""

from collections.abc import Iterator
from dataclasses import dataclass

from casekit.oracle.answers import fabricated_answer
from casekit.oracle.mutants import invented, mutants_of
from casekit.oracle.statements import on_the_answer, paragraphs, statements_of, verdict_on
from casekit.suite.case import Case, Grader


@dataclass(frozen=True)
class Sample:
    grader: Grader
    """It reads `answer` as the final answer, whatever its own target is."""
    kind: str
    answer: str
    passes: bool


def samples_of(case: Case) -> list[Sample]:
    """For each grader that asks a model: its examples, the oracle's answer and wrong answers."""
    distinct: dict[tuple[str, str], Sample] = {}
    for sample in (*_examples(case), *_from_truth(case)):
        if sample.answer.strip():
            distinct.setdefault((sample.grader.name, sample.answer), sample)
    return list(distinct.values())


def _examples(case: Case) -> Iterator[Sample]:
    for grader in (on_the_answer(each) for each in case.graders if each.check.asks_model):
        yield from (Sample(grader, "an example", text, True) for text in grader.passing_examples)
        yield from (Sample(grader, "an example", text, False) for text in grader.failing_examples)


def _from_truth(case: Case) -> Iterator[Sample]:
    statements = statements_of(case)
    right = paragraphs(each.sentence for each in statements)
    # The oracle makes no tool call and writes no file, so only graders of its words are tried.
    asking = [g for g in case.graders if g.check.asks_model and _reads_speech(g)]
    judges = [grader for grader in asking if grader.check.needs_judge and grader.scored]
    stated = {each.grader.name for each in statements}
    for grader in asking:
        if grader.name in stated or grader in judges:
            yield Sample(grader, "the oracle's answer", right, True)
    # A truth block shows that a judge's criteria are about the facts.
    if any(each.truth for each in statements):
        wrong = fabricated_answer(case)
        yield from (Sample(j, "the fabricator's answer", wrong, False) for j in judges if j.truth)
    for statement in statements:
        grader = statement.grader
        if not (statement.truth and _reads_speech(grader)):
            continue
        # Another sentence may fairly be read as giving the fact that a mutant leaves out.
        mutants = (mutant for mutant in mutants_of(statement, statements) if mutant.changed)
        if grader.check.needs_judge:
            yield from (Sample(grader, m.kind, m.answer, False) for m in invented(statement))
        elif grader.check.asks_model:
            yield from (Sample(grader, m.kind, m.answer, False) for m in mutants)
        elif grader.scored and len(judges) == 1:  # Of several, any one may be there to fail it.
            for mutant in mutants:
                if _passes_by_rules(case, mutant.answer):
                    yield Sample(judges[0], f"{grader.name}, {mutant.kind}", mutant.answer, False)


def _reads_speech(grader: Grader) -> bool:
    return bool(grader.check.reads and grader.check.reads.is_speech)


def _passes_by_rules(case: Case, answer: str) -> bool:
    verdicts = (verdict_on(g, answer) for g in case.graders if g.scored and _reads_speech(g))
    return all(verdict.passed for verdict in verdicts if verdict)
