"""The check `graders`: do they tell right answers from nearly right ones? It needs no model."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from casekit.checks import grader_rules as rules
from casekit.checks import loose_number
from casekit.findings import Finding
from casekit.grading.answers import oracle_answer, oracle_spellings
from casekit.grading.check import GraderFault, Verdict, Work
from casekit.grading.claims import Claim, claims_of
from casekit.grading.mutants import Mutant, mutants_of
from casekit.grading.target import Target
from casekit.grading.transcript import Transcript
from casekit.grading.types.number import Number
from casekit.grading.types.text_pattern import TextPattern
from casekit.suite.case import Case, Grader

RULES = (*rules.RULES, *loose_number.RULES)

_LONGEST_QUOTED = 200
_EMPTY_WORKSPACE = Path(os.devnull)  # No file lies under it.


@dataclass
class GraderTest:
    findings: list[Finding] = field(default_factory=list)
    mutants: int = 0
    killed: int = 0
    left_to_judge: int = 0


class _Untestable(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def check_graders(case: Case) -> GraderTest:
    test = GraderTest()
    try:
        for grader in case.graders:
            test.findings += _examples(grader)
            test.findings += loose_number.check_loose_number(grader)
        test.findings += _empty_and_echo(case)
        claims = claims_of(case)
        failing = list(_oracle(case, claims))
        test.findings += failing
        # Every mutant of an answer that fails would fail too, and show nothing.
        if not any(finding.rule == rules.ORACLE_FAILS.id for finding in failing):
            _try_mutants(case, claims, test)
    except _Untestable as stopped:
        test.findings.append(stopped.finding)
    return test


def _examples(grader: Grader) -> Iterator[Finding]:
    if not isinstance(grader.check, TextPattern | Number):
        return
    as_answer = replace(grader, check=replace(grader.check, target=Target()))
    for right, examples in ((True, grader.passing_examples), (False, grader.failing_examples)):
        for example in examples:
            verdict = _grade(as_answer, example)
            if verdict.passed != right:
                what = "should pass, but fails" if right else "should fail, but passes"
                message = f"{_quoted(example)} {what}: {verdict.evidence}"
                yield rules.EXAMPLE_FAILS.at(grader.path, grader.lines["examples"], message)


def _empty_and_echo(case: Case) -> Iterator[Finding]:
    scored = [grader for grader in case.graders if grader.scored]
    demanding = [grader for grader in scored if not _passes(grader, "")]
    if scored and not demanding:
        message = "an empty answer passes every scored grader. Add one that asks for a fact."
        yield rules.EMPTY_PASSES.at(case.prompt_path, 1, message)
    names = (file.dst for file in case.files if file.dst not in case.prompt)
    echo = "\n".join((case.prompt, *names))
    leaked = [g for g in demanding if g.check.needs_only_text and _passes(g, echo)]
    rule = rules.PROMPT_LEAKS if len(leaked) == len(demanding) else rules.PARTIAL_LEAK
    for grader in leaked:
        start, end = next(iter(_grade(grader, echo).spans), (0, 0))
        by = f" by {_quoted(echo[start:end])}" if end else ""
        where = "a staged file's name" if start >= len(case.prompt) else "the prompt"
        message = f"{where}, echoed back, passes this grader{by}. Change one of the two."
        yield rule.at(grader.path, _line(grader), message)


def _oracle(case: Case, claims: list[Claim]) -> Iterator[Finding]:
    plain, spellings = oracle_answer(case), list(oracle_spellings(claims))
    for claim in filter(_is_testable, claims):
        grader = claim.grader
        tries = [(rules.ORACLE_FAILS, "the oracle's answer", plain)]
        tries += [
            (rules.SPELLING_FAILS, f"the right answer {how}", text) for how, text in spellings
        ]
        for rule, what, answer in tries:
            if not (verdict := _grade(grader, answer)).passed:
                message = f"{what} fails, {_quoted(answer)}: {verdict.evidence}"
                yield rule.at(grader.path, _line(grader), message)
                break


def _try_mutants(case: Case, claims: list[Claim], test: GraderTest) -> None:
    judged = any(grader.scored and grader.type == "llm" for grader in case.graders)
    # A grader with no sentence in the oracle's answer fails every mutant, for the wrong reason.
    graders = [claim.grader for claim in claims if claim.grader.scored and _is_testable(claim)]
    for claim in claims:
        grader = claim.grader
        if not (claim.truth and grader in graders) or _passes(grader, ""):
            continue
        for mutant in mutants_of(claim, claims):
            test.mutants += 1
            if all(_passes(each, mutant.answer) for each in (grader, *graders)):
                test.left_to_judge += judged
                test.findings.append(_survivor(grader, mutant, judged))
            else:
                test.killed += 1


def _survivor(grader: Grader, mutant: Mutant, judged: bool) -> Finding:
    shown = f"an answer with {mutant.kind} passes: {_quoted(mutant.changed or mutant.answer)}"
    if judged and mutant.needs_reading:
        rule, advice = rules.LEFT_TO_JUDGE, "The llm grader is relied on for it, and not tested."
    elif judged:
        rule, advice = rules.WEAK_GRADER, "Only the llm grader is left to fail it."
    elif mutant.needs_reading:
        rule = rules.WEAK_GRADER
        advice = "Add an llm grader, or for a number use `type: number` with `near`."
    else:
        rule, advice = rules.MUTANT_SURVIVES, "Tighten the grader."
    return rule.at(grader.path, _line(grader), f"{shown}. {advice}")


def _is_testable(claim: Claim) -> bool:
    return claim.grader.check.needs_only_text


def _grade(grader: Grader, answer: str) -> Verdict:
    try:
        return grader.check.grade(Work(Transcript.of_answer(answer), _EMPTY_WORKSPACE), None)
    except GraderFault as fault:
        raise _Untestable(rules.UNTESTED.at(grader.path, _line(grader), str(fault))) from fault


def _passes(grader: Grader, answer: str) -> bool:
    return bool(_grade(grader, answer).passed)


def _line(grader: Grader) -> int:
    return grader.lines.get("pattern") or grader.lines.get("expected") or 1


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= _LONGEST_QUOTED else f'"{text[:_LONGEST_QUOTED]}…"'
