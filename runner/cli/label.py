"""`runner label`."""

from pathlib import Path

import click

from casekit.text import printable


@click.command()
@click.argument("trial", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("grader")
@click.argument("verdict", type=click.Choice(["pass", "fail"], case_sensitive=False))
@click.option("--why", required=True, metavar="TEXT", help="The reason, which reports show.")
def label(trial: Path, grader: str, verdict: str, why: str) -> None:
    """Overrule one grader's verdict on one trial.

    TRIAL is a folder RESULTS/CONDITION/CASE/run-N. The label outlasts `grade` and a resumed run
    while the answer is the same. The score and the folder's reports are renewed.
    """
    from runner.api import label as api

    grading = api.label(trial, grader, verdict, why=why)
    (given,) = (each.label for each in grading.graders if each.name == grader and each.label)
    was = {True: "pass", False: "fail", None: "no verdict"}[given.replaced]
    if grading.score is None:
        now = f"has no score ({grading.reason or 'no scored grader ran'})"
    else:
        now = f"scores {grading.score:.2f}"
    click.echo(printable(f"{grader}: {was} -> {verdict}. The trial {now}."))
