"""From the facts of a recipe to graders."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from casekit.authoring import names
from casekit.authoring.draft import Page
from casekit.authoring.recipe import Fact, Reading
from casekit.authoring.results import Result
from casekit.authoring.template import Scope, spelt, tidy
from casekit.errors import CasekitError
from casekit.grading.headline import without_signature
from casekit.grading.numbers.units import unit_named
from casekit.suite.case import Scalar

RIVALS = 6
"""The most rivals that a grader lists."""


@dataclass(frozen=True)
class Answer:
    """One right value of a fact."""

    value: Scalar
    says: str
    scope: Scope
    truth: Mapping[str, Any]


@dataclass(frozen=True)
class Evidence:
    results: Mapping[str, Result]
    scope: Scope
    question: str
    graded_names: tuple[str, ...] = ()
    """What earlier facts ask an answer to say."""

    def result(self, query: str) -> Result:
        if query not in self.results:
            raise CasekitError(
                f"{self.scope.source}: there is no query {query}. "
                f"Use one of: {', '.join(self.results)}."
            )
        return self.results[query]


@dataclass(frozen=True)
class Graded:
    """A fact that the trace has, and its grader."""

    name: str
    answers: Sequence[Answer]
    page: Page


def grade_fact(fact: Fact, evidence: Evidence) -> Iterator[Graded]:
    """Nothing where the trace lacks the fact, or the question states it."""
    groups = _answers(fact, evidence)
    right = [answer.value for group in groups for answer in group]
    for number, answers in enumerate(groups, 1):
        if fact.unit:
            settings = _number(fact, answers)
        elif (text := _text(fact, answers, right, evidence)) is not None:
            settings = text
        else:
            continue
        name = f"{fact.name}-{number}" if len(groups) > 1 else fact.name
        others = "".join(f"\n\nAlso right: {answer.says}" for answer in answers[1:])
        yield Graded(name, answers, Page(settings, answers[0].says + others))


def _answers(fact: Fact, evidence: Evidence) -> list[list[Answer]]:
    """For each grader, the answers of which any passes."""
    main = fact.readings[0]
    if fact.every_row:
        rows = range(len(evidence.result(main.query).table.rows))
        return [[answer] for answer in _distinct([_answer(fact, main, r, evidence) for r in rows])]
    found = [
        (reading, _answer(fact, reading, row, evidence))
        for reading in fact.readings
        for row in range(evidence.result(reading.query).leaders)
    ]
    # An answer that follows a reading in which the name is missing cannot state it.
    lacking = any(a is None and (reading is main or not fact.unit) for reading, a in found)
    answers = _distinct([answer for _, answer in found])
    return [answers] if answers and not lacking else []


def _distinct(answers: Sequence[Answer | None]) -> list[Answer]:
    first: dict[str, Answer] = {}
    for answer in filter(None, answers):
        first.setdefault(spelt(answer.value), answer)
    return list(first.values())


def _answer(fact: Fact, reading: Reading, row: int, evidence: Evidence) -> Answer | None:
    result = evidence.result(reading.query)
    value = result.column(reading.column)[row]
    if value is None or not (value.strip() if isinstance(value, str) else math.isfinite(value)):
        return None
    if value == 0 and not fact.keep_zero:
        return None
    cells = result.rows[row]
    scope = evidence.scope.plus(cells, f"{reading.query}.").plus({**cells, "value": value})
    says = scope.first(reading.says)
    if not says:
        raise CasekitError(
            f"{scope.source}: every `says` of {reading.query}.{reading.column} has a placeholder "
            "with no value on this trace. Add one that needs only {value}."
        )
    return Answer(value, says, scope, result.truth_of_cell(reading.column, row))


def _truth(fact: Fact, answers: Sequence[Answer], rivals: Sequence[str] = ()) -> Any:
    blocks = [{**answer.truth, "says": answer.says} for answer in answers]
    if rivals:
        blocks[0]["rivals"] = list(rivals[:RIVALS])
    if invented := answers[0].scope.first(fact.invented):
        blocks[0]["invented"] = invented
    for block in blocks:
        block["engine"] = block.pop("engine")
    return blocks if len(blocks) > 1 else blocks[0]


def _number(fact: Fact, answers: Sequence[Answer]) -> dict[str, Any]:
    try:
        unit_named(fact.unit or "")
    except ValueError as error:
        raise CasekitError(
            f"{answers[0].scope.source}: the unit of {fact.name}: {error}"
        ) from error
    expected = []
    for answer in answers:
        if not isinstance(answer.value, int | float):
            raise CasekitError(
                f"{answer.scope.source}: the fact {fact.name} has a unit, but its value is text."
            )
        expected.append(tidy(answer.value))
    settings: dict[str, Any] = {
        "type": "number",
        "expected": expected if len(expected) > 1 else expected[0],
        "unit": fact.unit,
    }
    if tolerance := answers[0].scope.first(fact.tolerance):
        settings["tolerance"] = float(tolerance) if _is_number(tolerance) else tolerance
    elif fact.unit != "count":
        settings["tolerance"] = "2%"
    near = [
        pattern
        for answer in answers
        for pattern in answer.scope.every(fact.near, lambda cell: names.mention(spelt(cell)))
    ]
    if near:
        settings["near"] = "|".join(dict.fromkeys(near))
    return {**settings, "truth": _truth(fact, answers)}


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _text(
    fact: Fact, answers: Sequence[Answer], right: Sequence[Scalar], evidence: Evidence
) -> dict[str, Any] | None:
    query, column = fact.rivals
    held = [spelt(cell) for cell in (*evidence.result(query).column(column), *right) if cell]
    pattern = _pattern(fact, answers, list(dict.fromkeys(held)), evidence)
    if pattern is None:
        return None
    try:
        re.compile(pattern.pattern)
    except re.error as error:
        raise CasekitError(
            f"{evidence.scope.source}: the `phrases` of {fact.name} do not compile: {error.msg}."
        ) from error
    # What another grader of the fact asks for is no wrong answer, and nor is a synonym.
    rivals = [n for n in dict.fromkeys(held) if n not in right and not pattern.finds(n)]
    settings: dict[str, Any] = {"type": "regex", "pattern": pattern.pattern}
    if pattern.ignores_case:
        settings["flags"] = "i"
    if fact.not_after:
        settings["not_after"] = list(fact.not_after)
    if fact.every_row:  # Several names are right, so none is the headline.
        return {**settings, "truth": _truth(fact, answers, rivals)}
    # A right answer may begin with another name of the winner's row, such as the lock's holder.
    beside = {spelt(cell) for cell in evidence.result(fact.readings[0].query).table.rows[0] if cell}
    short = (name if len(name) <= names.LONG else without_signature(name) for name in rivals)
    kept = [name for name in dict.fromkeys(short) if name not in beside and not pattern.finds(name)]
    if kept:
        settings["rivals"] = kept[:RIVALS]
    return {**settings, "truth": _truth(fact, answers)}


def _pattern(
    fact: Fact, answers: Sequence[Answer], held: Sequence[str], evidence: Evidence
) -> names.NamePattern | None:
    """None where the question or another fact states the name, as a thread may its process's."""
    form = names.FORMS[fact.form]
    phrases = {spelt(answer.value): _phrases(fact, spelt(answer.value)) for answer in answers}
    choices = list(dict.fromkeys(phrase for found in phrases.values() for phrase in found))
    own = [value for value in phrases if fact.form != "phrase" or not phrases[value]]
    if not own:
        return names.NamePattern("|".join(choices), form.ignores_case)
    question = "\n".join((evidence.question, *evidence.graded_names))
    is_graded = any(short in evidence.graded_names for short in form.short_forms(own[0]))
    if is_graded or names.name_pattern(own, form, held, question).finds(question):
        return None
    also = [name for answer in answers for name in answer.scope.every(fact.also) if name.strip()]
    also = [name for name in also if name.casefold() not in question.casefold()]
    whole = names.name_pattern([*own, *also], form, held, question)
    return names.NamePattern("|".join([whole.pattern, *choices]), whole.ignores_case)


def _phrases(fact: Fact, value: str) -> list[str]:
    return [p for glob, p in fact.phrases.items() if value == glob or fnmatchcase(value, glob)]
