"""`casekit try`."""

import re
from pathlib import Path
from typing import BinaryIO

import click

from casekit.cli.base import suite_option
from casekit.errors import CasekitError
from casekit.text import printable

_LONG_PATTERN = re.compile(r"(?<= /).{80,}/(?= in |,|$| it gives)")
"""A generated pattern says little on a terminal."""


@click.command("try")
@click.argument("case_name", metavar="CASE")
@click.argument("file", type=click.File("rb"), default="-")
@suite_option
def try_answer(case_name: str, file: BinaryIO, suite_root: Path) -> None:
    """Grade the text of an answer.

    CASE is an id or a folder. The answer comes from FILE, or from standard input. Exits 0 if
    every scored grader that needs only the text passes, 1 if one fails, and 2 if there is none
    or a grader has a lint error.
    """
    from casekit.checks.lint import load_gradable
    from casekit.grading.score import grade_text
    from casekit.suite.load import load_suite

    suite = load_suite(suite_root)
    case = load_gradable(suite.find_case(case_name), suite.variables)
    try:
        answer = file.read().decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        name = getattr(file, "name", "The answer")
        raise CasekitError(f"{name}: not UTF-8 text. Save it as UTF-8.") from error
    verdicts = grade_text(case.graders, answer)
    width = max((len(grader.name) for grader in case.graders), default=0)
    for grader in case.graders:
        if verdict := verdicts.get(grader.name):
            word = {True: "pass", False: "FAIL", None: "ERROR"}[verdict.passed]
            why = _LONG_PATTERN.sub("…/", verdict.evidence)
            if verdict.passed is False and grader.truth and grader.truth[0].says:
                why += f'. A right answer: "{grader.truth[0].says}"'
        else:
            word = "not tried"
            why = "needs a judge" if grader.type == "llm" else "needs a trial's tool calls or files"
        unscored = "" if grader.scored else " (unscored)"
        click.echo(printable(f"{word:9}  {grader.name:{width}}  {why}{unscored}"))
    tried = [verdicts[g.name] for g in case.graders if g.scored and g.name in verdicts]
    if not tried:
        raise CasekitError(f"{case.id} has no scored grader that needs only the text.")
    if any(verdict.fault for verdict in tried):
        raise CasekitError(f"A grader of {case.id} could not decide. Run `casekit validate`.")
    raise SystemExit(0 if all(verdict.passed for verdict in tried) else 1)
