"""`runner review`."""

from pathlib import Path

import click

from runner.cli.reporting import as_terminal_text

MOST_FINDINGS = 8


@click.command()
@click.argument(
    "results", metavar="RESULTS...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--conditions", default="", metavar="A,B", help="The conditions to review.  [default: all]"
)
@click.option(
    "--reference",
    metavar="CONDITION",
    help="The condition or version from which to show what changed, as in `compare`.",
)
@click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="Text has the most frequent findings, and JSON has all.",
)
def review(results: tuple[Path, ...], conditions: str, reference: str | None, format: str) -> None:
    """Show what to fix first: failures, SQL errors that recur, and where the effort went.

    With an older and a newer folder, it also shows what changed in a condition. Given one trial,
    RESULTS/CONDITION/CASE/run-N, it prints that trial's transcript. It asks no model.
    """
    import msgspec

    from runner.api import review as api
    from runner.reports import findings, trial

    found = api.review(*results, conditions=conditions, reference=reference)
    if format == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(found), indent=1))
    elif isinstance(found, trial.TrialReview):
        click.echo(as_terminal_text(trial.document(found)), nl=False)
    else:
        blocks = findings.document(found, MOST_FINDINGS, "--format json has all.")
        click.echo(as_terminal_text(blocks), nl=False)
