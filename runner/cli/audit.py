"""`runner audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casekit.cli.base import suite_option
from casekit.text import aligned, clipped, printable
from runner.cli.judge_options import call_options

if TYPE_CHECKING:
    from runner.api.audit import Agreement, Audit

_SIDES = {True: "right answers", False: "wrong answers"}
_WORDS = {True: "passed", False: "failed", None: "gave no verdict on"}


@click.command()
@click.argument("results", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@suite_option
@click.option("--cases", metavar="GLOB", help="Only cases whose id matches this pattern.")
@click.option(
    "--min-agreement",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="The share of right verdicts that is needed.  [default: 0.9]",
)
@call_options
def audit(results: tuple[Path, ...], suite_root: Path, **options: Any) -> None:
    """Test the judge and the reader on answers whose verdicts are known.

    The answers are the oracle's, their mutants, the graders' examples, and the labelled trials in
    the folders RESULTS. Exits 1 if the agreement is too low, on right answers or on wrong ones.
    """
    from runner.api import audit as api

    given = {name: value for name, value in options.items() if value is not None}
    found = api.audit(*results, suite=suite_root, **given)
    click.echo(printable("\n".join(_lines(found))))
    raise SystemExit(0 if found.passed else 1)


def _lines(found: "Audit") -> Iterator[str]:
    for miss in found.misses:
        answer = f"a {'right' if miss.should_pass else 'wrong'} answer ({miss.source})"
        yield f"{miss.case}/{miss.grader}: the {miss.role} {_WORDS[miss.passed]} {answer}"
        yield f"  answer: {clipped(miss.answer, 300)}"
        yield f"  {clipped(miss.evidence, 300)}\n"
    rows = [("", "on", "agrees", "", "95% interval"), *map(_row, found.agreements)]
    yield from aligned(rows, right=(2, 3), header=True)
    yield ""
    if found.untested:
        yield f"Lacking a right or a wrong answer, so add `examples`: {', '.join(found.untested)}."
    needed = f"{found.min_agreement * 100:g}% is needed"
    for low in found.shortfalls:
        why = f"agrees on {low.agreed} of {low.total}" if low.total else "was tested on no"
        yield f"The {low.role} {why} {_SIDES[low.should_pass]}, and {needed}."
    yield f"{found.judge} {'passes' if found.passed else 'fails'} the audit ({found.cost})."


def _row(each: "Agreement") -> tuple[str, ...]:
    low, high = each.interval
    rate = f"{each.agreed / each.total:.0%}" if each.total else "-"
    count, interval = f"{each.agreed} of {each.total}", f"{low:.0%} to {high:.0%}"
    return each.role, _SIDES[each.should_pass], count, rate, interval
