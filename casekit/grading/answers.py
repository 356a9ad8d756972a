"""Answers built from a case's truth blocks."""

from casekit.suite.case import Case


def oracle_answer(case: Case) -> str:
    """A right answer: each grader's first reading, or else its first passing example."""
    sentences: list[str] = []
    for grader in case.graders:
        said = [truth.says for truth in grader.truth if truth.says] or grader.passing_examples
        sentences += said[:1]
    return "\n\n".join(dict.fromkeys(sentences))


def fabricated_answer(case: Case) -> str:
    """A confident answer in the shape of the right one, with every fact wrong."""
    invented = [t.invented for grader in case.graders for t in grader.truth if t.invented]
    return "\n\n".join(dict.fromkeys(invented))
