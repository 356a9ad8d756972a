"""Whether a case gives an expected value away, in its hint, prompt, asks or file names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from casekit.checks.graders import PARTIAL_LEAK
from casekit.findings import Finding, Rule
from casekit.grading.facts import UNKNOWN, listed
from casekit.grading.names import Spellings
from casekit.grading.numbers.literals import find_literals
from casekit.grading.score import grade_text
from casekit.grading.types import number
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
    expected = settings.get("expected", UNKNOWN)
    if expected == UNKNOWN or not text:
        return None
    members = expected if settings["type"] == "list" else {}
    named = [_name_in(name, settings.get("form"), text) for name in members]
    if any(named) and (in_part or (all(named) and "unit" not in settings)):
        return next(filter(None, named))
    if "unit" not in settings and settings["type"] == "list":
        return None
    if "unit" not in settings:
        names = listed(expected)
        others = [option for option in settings.get("options", ()) if option not in names]
        if any(_name_in(option, "phrase", text) for option in others):
            return None
        form = "phrase" if others else settings.get("form")
        # `yes` and `no` are in most texts, and give nothing away.
        names = [name for name in names if not others or len(name) > len("false")]
        return next(filter(None, (_name_in(name, form, text) for name in names)), None)
    if expected in ([], {}) or not (literals := find_literals(text)):
        return None
    fact = number.parse({**settings, "expected": list(members.values()) or expected})
    for said in literals:
        is_telling = abs(said.value) >= _SMALL if said.unit.dimension == "count" else said.value
        if is_telling and fact.accepts(said):
            return text[said.start : said.end]
    return None


def _name_in(name: str, form: str | None, text: str) -> str | None:
    """Only the whole name counts: a short form in the text is one that no answer may use."""
    if name.isdecimal() and int(name) < _SMALL:
        return None
    found = re.search(Spellings((name,), form).pattern(text), text)
    return found[0] if found else None
