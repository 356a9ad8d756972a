"""Whether a case gives an expected value away, in its hint, prompt, asks or file names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from casekit.checks.graders import PARTIAL_LEAK
from casekit.findings import Finding, Rule
from casekit.grading.facts import Fact, listed
from casekit.grading.names import Spellings
from casekit.grading.numbers.literals import find_literals
from casekit.grading.numbers.units import COUNT
from casekit.grading.score import grade_text
from casekit.grading.types import number, parse_check
from casekit.suite.case import Case, Grader
from casekit.suite.document import read_markdown

HINT_LEAK = Rule(
    "hint-leaks",
    "error",
    "The `hint` holds an expected value, so a guided trial can pass without using the method. "
    "Describe the method, and leave out the names and numbers that it finds.",
)
ASK_LEAK = Rule(
    "ask-leaks",
    "error",
    "An `ask` holds an expected value of the case. The reader must never see one, or it could "
    "find it in an answer that does not claim it. Say what is asked, and not what is right.",
)

RULES = (HINT_LEAK, ASK_LEAK)

_SMALL = 10
"""A count below this stands in too many texts by chance."""


def check_leaks(case: Case) -> Iterator[Finding]:
    for grader in case.graders:
        in_hint = _in_hint(grader, case.hint) if case.hint else None
        if in_hint:
            line = read_markdown(case.prompt_path).line_of("hint")
            yield HINT_LEAK.at(case.prompt_path, line, _message("the hint", in_hint, grader))
        if grader.fact is None or not grader.scored:
            continue
        if found := given_away(grader.settings, case.prompt):
            message = _message("the prompt", found, grader)
            yield PARTIAL_LEAK.at(grader.path, grader.lines["expected"], message)
        for file in case.files:
            if found := given_away(grader.settings, words_of_file(file.dst)):
                message = _message(f"the name {file.dst}", found, grader)
                yield PARTIAL_LEAK.at(case.prompt_path, file.line, message)
        for other in case.graders:
            if found := given_away(grader.settings, other.settings.get("ask", ""), True):
                yield ASK_LEAK.at(other.path, other.lines["ask"], _message("`ask`", found, grader))


def _message(where: str, found: str, grader: Grader) -> str:
    return f'{where} gives away "{found}", which the grader {grader.name} expects.'


def _in_hint(grader: Grader, hint: str) -> str | None:
    if grader.fact:
        return given_away(grader.settings, hint, in_part=True)
    if not any(truth.has_value and not truth.is_absence for truth in grader.truth):
        return None
    verdict = grade_text([grader], hint).get(grader.name)
    return hint[slice(*verdict.spans[0])] if verdict and verdict.passed and verdict.spans else None


def words_of_file(name: str) -> str:
    """A file's name without its extension, both whole and split into words."""
    stem = name.rpartition(".")[0] or name
    return f"{stem}\n{re.sub('[-_/]', ' ', stem)}"


def given_away(settings: Mapping[str, Any], text: str, in_part: bool = False) -> str | None:
    """The words of `text` that state what a fact's grader with these settings expects.

    With `in_part`, one member of a list is enough.
    """
    fact = parse_check(settings)
    if not isinstance(fact, Fact) or fact.is_unknown or not text:
        return None
    expected = settings.get("expected", [])
    is_paired = isinstance(expected, Mapping) and not fact.is_one_phrase
    if others := [name for name in settings.get("options", ()) if name not in listed(expected)]:
        # A short option such as `yes` is in most texts, and naming several gives none away.
        names = [name for name in listed(expected) if len(name) > len("false")]
        is_open = any(_name_in(option, "phrase", text) for option in others)
        return None if is_open else _first(_name_in(name, "phrase", text) for name in names)
    names = list(expected) if is_paired else [] if "unit" in settings else listed(expected)
    named = [_name_in(str(name), settings.get("form"), text) for name in names]
    if any(named) and (in_part or fact.is_one_phrase or (all(named) and not is_paired)):
        return _first(named)
    numbers = list(expected.values()) if is_paired else listed(expected)
    if "unit" not in settings or not numbers:
        return None
    amount = number.parse({**settings, "expected": numbers, "truth": []})
    telling = (
        said
        for said in find_literals(text)
        if (abs(said.value) >= _SMALL if said.unit == COUNT else said.value)
    )
    return _first(text[said.start : said.end] for said in telling if amount.accepts(said))


def _first(found: Iterable[str | None]) -> str | None:
    return next(filter(None, found), None)


def _name_in(name: str, form: str | None, text: str) -> str | None:
    """The whole name as `text` has it. A short form there is no leak: it would not pass."""
    if name.isdecimal() and int(name) < _SMALL:
        return None
    found = re.search(Spellings((name,), form).pattern(text), text)
    return found[0] if found else None
