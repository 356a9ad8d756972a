"""`casekit try`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from casekit.cli.base import suite_option
from casekit.errors import CasekitError
from casekit.text import aligned

if TYPE_CHECKING:
    from casekit.grading.check import Verdict
    from casekit.suite.case import Grader

_LONG_PATTERN = re.compile(r"(?<= /).{80,}/(?= in |,|$| it gives)")
"""A generated pattern says little on a terminal."""

_UNCONFIRMED = (
    "Do not rely on an unconfirmed pass: another value competes with the right one. "
    "In a run with a judge, a model reads which of them the answer claims."
)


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
    from casekit.api.grade import grade

    try:
        answer = file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        name = getattr(file, "name", "The answer")
        raise CasekitError(f"{name}: not UTF-8 text. Save it as UTF-8.") from error
    graded = grade(case_name, answer, suite=suite_root)
    case, verdicts = graded.case, graded.verdicts
    for line in aligned(_row(grader, verdicts[grader.name]) for grader in case.graders):
        click.echo(line)
    if any(verdict.passed and verdict.unconfirmed for verdict in verdicts.values()):
        click.echo(_UNCONFIRMED)
    if any(verdicts[grader.name].fault for grader in case.graders if grader.scored):
        raise CasekitError(f"A grader of {case.id} could not decide. Run `casekit validate`.")
    if graded.passed is None:
        raise CasekitError(f"{case.id} has no scored grader that needs only the text.")
    raise SystemExit(0 if graded.passed else 1)


def _row(grader: "Grader", verdict: "Verdict") -> tuple[str, str, str]:
    undecided = "ERROR" if verdict.fault else "not tried"
    passed = "pass?" if verdict.unconfirmed else "pass"
    word = {True: passed, False: "FAIL", None: undecided}[verdict.passed]
    why = _LONG_PATTERN.sub("…/", verdict.evidence)
    why += " (unconfirmed)" * verdict.unconfirmed
    if verdict.passed is False and grader.truth and grader.truth[0].says:
        why += f'. A right answer: "{grader.truth[0].says}"'
    return word, grader.name, why + " (unscored)" * (not grader.scored)
