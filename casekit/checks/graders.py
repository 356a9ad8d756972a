"""The check `graders`: do they tell right answers from nearly right ones? It needs no model."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from casekit.checks import loose_number
from casekit.findings import Finding, Rule
from casekit.grading.check import GraderFault, Verdict, Work
from casekit.grading.transcript import Transcript
from casekit.oracle.answers import spellings_of
from casekit.oracle.mutants import Mutant, invented, mutants_of
from casekit.oracle.statements import Statement, on_the_answer, paragraphs, statements_of
from casekit.suite.case import Case, Grader
from casekit.text import clipped

ORACLE_FAILS = Rule(
    "oracle-fails",
    "error",
    "The oracle's answer, which is every grader's `says` in a row, fails this grader, or holds "
    "what it forbids. No agent can be expected to pass it.",
)
SPELLING_FAILS = Rule(
    "spelling-fails",
    "warning",
    "The right answer fails once it is written as agents write: on one line, in a list, with its "
    "fact in bold or as code, or in another unit. Match the fact, and not the sentence around it. "
    "Where `says` has no word of a name in `value`, the name itself must pass, since agents quote "
    "the trace.",
)
EMPTY_PASSES = Rule(
    "empty-passes",
    "error",
    "Every scored grader only forbids things, so an agent that does nothing gets full marks. Add a "
    "grader that asks for a fact.",
)
PROMPT_LEAKS = Rule(
    "prompt-leaks",
    "error",
    "The prompt and the words in the staged files' names, echoed back, pass the case. They give "
    "the answer away, or the graders ask for too little.",
)
PARTIAL_LEAK = Rule(
    "partial-leak",
    "warning",
    "The prompt or the name of a staged file passes this grader, or holds the value that it "
    "expects, so its share of the score is free. Reword the prompt, set another `dst`, or grade "
    "something else. Counts under 10 are not looked for, and an option counts only if no other is "
    "named.",
)
MUTANT_SURVIVES = Rule(
    "mutant-survives",
    "error",
    "A plainly wrong answer gets full marks. A mutant is the oracle's answer with one fact spoilt: "
    "the number times ten, with an extra leading digit, in another unit, or said of something else "
    "beside a wrong headline; the runner-up in `rivals`, alone or as the headline, a longer name, "
    "or a list of every name; the value of a `naive` method; another option; a list with a member "
    "too many or too few; `invented`, where the fact is no one name or number; or the fact left "
    "out.",
)
WEAK_GRADER = Rule(
    "weak-grader",
    "warning",
    "A mutant passes every grader that needs only the text. Either it is plainly wrong and only an "
    "`llm` grader is left to fail it, or it takes reading to reject and no model reads the "
    "answer.",
)
LEFT_TO_JUDGE = Rule(
    "left-to-judge",
    "note",
    "Mutants that take reading to reject, such as a list of every name or a trap's `invented`, "
    "pass the rules that `validate` has. The case relies on its `llm` grader or on the reader for "
    "them. The note shows each mutant, and `runner audit` tries them on a model.",
)
EXAMPLE_FAILS = Rule(
    "example-fails",
    "error",
    "An answer under `examples: {pass: […], fail: […]}` gets the other verdict from its grader, "
    "with no model. `runner audit` tries the examples on a model, also those of an `llm` grader.",
)
UNTESTED = Rule(
    "graders-untested",
    "error",
    "A pattern did not compile or ran out of time, so the case's graders could not be tested.",
)
RULES = (
    ORACLE_FAILS,
    SPELLING_FAILS,
    EMPTY_PASSES,
    PROMPT_LEAKS,
    PARTIAL_LEAK,
    MUTANT_SURVIVES,
    WEAK_GRADER,
    LEFT_TO_JUDGE,
    EXAMPLE_FAILS,
    UNTESTED,
    *loose_number.RULES,
)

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
        judges = [g for g in case.graders if g.scored and g.check.needs_judge]
        relied_on: list[tuple[Grader, str]] = []
        for statements, graders in _texts(case):
            failing = list(_oracle(statements, graders))
            test.findings += failing
            # Every mutant of an answer that fails would fail too, and show nothing.
            if not any(finding.rule == ORACLE_FAILS.id for finding in failing):
                relied_on += _try_mutants(statements, graders, bool(judges), test)
        if relied_on:
            at = judges[0] if judges else relied_on[0][0]
            lines = (f"{grader.name}, {mutant}" for grader, mutant in relied_on)
            message = "\n".join(
                ("only the judge's model can fail these, so try `runner audit`:", *lines)
            )
            test.findings.append(LEFT_TO_JUDGE.at(at.path, _line(at), message))
    except _Untestable as stopped:
        test.findings.append(stopped.finding)
    return test


def _examples(grader: Grader) -> Iterator[Finding]:
    if not _reads_text(grader):
        return
    for right, examples in ((True, grader.passing_examples), (False, grader.failing_examples)):
        for example in examples:
            verdict = _grade(on_the_answer(grader), example)
            if verdict.passed != right:
                what = "should pass, but fails" if right else "should fail, but passes"
                message = f"{_quoted(example)} {what}: {verdict.evidence}"
                yield EXAMPLE_FAILS.at(grader.path, grader.lines["examples"], message)


def _empty_and_echo(case: Case) -> Iterator[Finding]:
    scored = [grader for grader in case.graders if grader.scored]
    demanding = [grader for grader in scored if not _passes(grader, "")]
    if scored and not demanding:
        message = "an empty answer passes every scored grader. Add one that asks for a fact."
        yield EMPTY_PASSES.at(case.prompt_path, 1, message)
    echo = "\n".join((case.prompt, *(_as_read(file.dst) for file in case.files)))
    passed = [g for g in scored if g.check.needs_only_text and _passes(g, echo)]
    # `hints` looks for a fact's own value in the prompt.
    leaked = [grader for grader in passed if grader in demanding and not grader.fact]
    forbidding = [g for g in scored if g not in demanding and g.check.needs_only_text]
    is_whole = all(grader in passed for grader in (*demanding, *forbidding))
    rule = PROMPT_LEAKS if is_whole else PARTIAL_LEAK
    for grader in leaked:
        start, end = next(iter(_grade(grader, echo).spans), (0, 0))
        by = f" by {_quoted(echo[start:end])}" if end else ""
        where = "a staged file's name" if start >= len(case.prompt) else "the prompt"
        message = f"{where}, echoed back, passes this grader{by}. Change one of the two."
        yield rule.at(grader.path, _line(grader), message)


def _as_read(name: str) -> str:
    """An agent reads the words in `warm_start.pftrace`, though `\\b` finds no bound at `_`."""
    words = re.findall(r"[^\W\d_]+", PurePosixPath(name).name.partition(".")[0])
    return f"{name}\n{' '.join(words)}" if len(words) > 1 else name


def _texts(case: Case) -> Iterator[tuple[list[Statement], list[Grader]]]:
    """The statements of one text and its graders: the answer's, then a file's."""
    statements = statements_of(case)
    apart = [
        c for c in statements if c.truth and _reads_text(c.grader) and not _reads_answer(c.grader)
    ]
    spoken = [statement for statement in statements if statement not in apart]
    named = {statement.grader.name for statement in spoken}
    oracle = paragraphs(statement.sentence for statement in spoken)

    def is_due(grader: Grader) -> bool:
        # One that asks for a fact that no sentence states would fail all mutants, and show nothing.
        return grader.name in named or (
            grader.scored and bool(spoken) and (_passes(grader, "") or _passes(grader, oracle))
        )

    yield spoken, [grader for grader in case.graders if _reads_answer(grader) and is_due(grader)]
    yield from (([statement], [on_the_answer(statement.grader)]) for statement in apart)


def _oracle(statements: list[Statement], graders: list[Grader]) -> Iterator[Finding]:
    sentences = list(dict.fromkeys(statement.sentence for statement in statements))
    plain, own = (
        "\n\n".join(sentences),
        {statement.grader.name: statement for statement in statements},
    )
    for grader in graders:
        tries = [(ORACLE_FAILS, "the oracle's answer", plain, plain)]
        if (statement := own.get(grader.name)) and _reads_answer(statement.grader):
            tries += _spellings(statement, sentences)
        for rule, what, shown, answer in tries:
            if not (verdict := _grade(grader, answer)).passed:
                message = (
                    f"{what} fails: {_quoted(shown)}\n{clipped(verdict.evidence, _LONGEST_QUOTED)}"
                )
                yield rule.at(grader.path, _line(grader), message)
                break


def _spellings(statement: Statement, sentences: list[str]) -> Iterator[tuple[Rule, str, str, str]]:
    """The rule, what is tried, the part of the answer to show, and the answer."""
    line = " ".join(sentences)
    yield SPELLING_FAILS, "the right answer on one line", line, line
    for how, spelt in spellings_of(statement):
        answer = "\n\n".join(spelt if each == statement.sentence else each for each in sentences)
        yield SPELLING_FAILS, f"the right answer {how}", spelt, answer
    if _is_unmentioned(statement) and not _passes(statement.grader, ""):
        value = str(statement.value)
        yield SPELLING_FAILS, "`says` does not state `value`, which", value, value


def _is_unmentioned(statement: Statement) -> bool:
    """Whether the sentence has no word of a name: `cold` where the trace now says `warm`."""
    if statement.place or statement.grader.fact or not isinstance(statement.value, str):
        return False
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}", statement.value)
    return bool(words) and not any(word[:4].lower() in statement.sentence.lower() for word in words)


def _try_mutants(
    statements: list[Statement], graders: list[Grader], has_judge: bool, test: GraderTest
) -> list[tuple[Grader, str]]:
    """Returns the survivors that are fairly left to the judge or the reader, with their graders."""
    scored = [grader for grader in graders if grader.scored]
    relied_on = []
    for statement in (each for each in statements if each.truth and each.grader.scored):
        grader = statement.grader
        own = [each for each in scored if each.name == grader.name]
        if own and not _passes(own[0], ""):
            mutants = list(mutants_of(statement, statements))
        else:
            mutants = list(invented(statement)) if grader.check.needs_judge else []
        # A grader of a fact is tested alone, since its mutants may state no other fact.
        is_read = bool(grader.fact and grader.fact.ask)
        every = own if is_read else (*own, *scored)
        accepted = [m for m in mutants if _accepts_claim(grader, m)]
        others = (mutant for mutant in mutants if mutant not in accepted)
        survivors = [m for m in others if all(_passes(each, m.answer) for each in every)]
        left = [m for m in survivors if is_read or (has_judge and m.needs_reading)]
        test.mutants += len(mutants)
        test.killed += len(mutants) - len(survivors) - len(accepted)
        test.left_to_judge += len(survivors) * (has_judge or is_read)
        relied_on += [(grader, _shown(mutant)) for mutant in left]
        if faults := accepted or [m for m in survivors if m not in left]:
            test.findings.append(_weakness(statement, faults, has_judge and not accepted))
    return relied_on


def _accepts_claim(grader: Grader, mutant: Mutant) -> bool:
    """Whether the mutant passes even where the reader makes no mistake."""
    if not (grader.fact and mutant.claim):
        return False
    try:
        return bool(grader.fact.compare(mutant.claim, mutant.answer).passed)
    except GraderFault:  # The spoilt sentence does not hold the value, so it shows nothing.
        return False


def _weakness(statement: Statement, survivors: list[Mutant], judged: bool) -> Finding:
    rule, advice = WEAK_GRADER, "Use a grader of a fact, with an `ask`."
    if judged:
        advice = "Tighten the grader, so that the llm grader is not the only guard."
    elif any(mutant.claim or not mutant.needs_reading for mutant in survivors):
        rule, advice = MUTANT_SURVIVES, "Tighten the grader."
    count = len(survivors)
    what = "a wrong answer passes" if count == 1 else f"{count} wrong answers pass"
    lines = (f"{what}. {advice}", *map(_shown, survivors))
    return rule.at(statement.grader.path, _line(statement.grader), "\n".join(lines))


def _shown(mutant: Mutant) -> str:
    return f"{mutant.kind}: {_quoted(mutant.changed or mutant.answer)}"


def _reads_text(grader: Grader) -> bool:
    return grader.check.reads is not None and not grader.check.needs_judge


def _reads_answer(grader: Grader) -> bool:
    return grader.check.needs_only_text


def _grade(grader: Grader, answer: str) -> Verdict:
    try:
        return grader.check.grade(Work(Transcript.of_answer(answer), _EMPTY_WORKSPACE), None)
    except GraderFault as fault:
        raise _Untestable(UNTESTED.at(grader.path, _line(grader), str(fault))) from fault


def _passes(grader: Grader, answer: str) -> bool:
    return bool(_grade(grader, answer).passed)


def _line(grader: Grader) -> int:
    return grader.lines.get("pattern") or grader.lines.get("expected") or grader.lines["type"]


def _quoted(text: str) -> str:
    return f'"{clipped(" ".join(text.split()), _LONGEST_QUOTED)}"'
