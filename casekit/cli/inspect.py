"""`casekit inspect`."""

from collections.abc import Iterable
from pathlib import Path

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.text import aligned, printable


@click.command()
@click.argument("path", metavar="TRACE", type=click.Path(path_type=Path))
@suite_option
@trace_processor_option
def inspect(path: Path, suite_root: Path, trace_processor: Path | None) -> None:
    """Show what a trace holds and which recipes fit.

    Lists the trace's contents, its health, the cases that `new` would write with their answers,
    and the traps that it can prove. Of a trace over 50 MB, it only names the recipes whose events
    are there. Writes nothing.
    """
    from casekit.api import authoring
    from casekit.files import shown

    found = authoring.inspect(path, suite=suite_root, trace_processor=trace_processor)
    fits, traps = found.fits, found.traps
    kinds = ["Android"] * found.is_android + ["synthetic"] * found.is_synthetic
    kinds += [f"made for {' and '.join(found.apps)}"] * bool(found.apps)
    about = ", ".join([f"{found.seconds:.2f} s", *kinds, f"trace processor {found.engine}"])
    click.echo(printable(f"{shown(path)}: {about}"))
    _section("Holds", aligned((what, f"{n:,}") for what, n in found.counts.items() if n))
    _section("Health", found.warnings or ["no errors or losses"])
    cases = [
        f"{fit.recipe.name}{f' --process {app}' if app else ''}\n    {' '.join(draft.summary)}"
        for fit in fits
        for draft in fit.drafts
        for app in [draft.parameters.get("process")]
    ]
    untried = [f for f in fits if f.has_signs and not (f.drafts or f.reason or f.fault)]
    _section("Recipes that fit", cases)
    _section("Recipes that may fit", aligned((f.recipe.name, f.recipe.title) for f in untried))
    _section(
        "Traps that fit", aligned((f.recipe.name, d.summary[0]) for f in traps for d in f.drafts)
    )
    _section("Neither", aligned((fit.recipe.name, fit.reason) for fit in fits if fit.reason))
    _section("Faults", (fit.fault for fit in (*fits, *traps) if fit.fault))


def _section(title: str, lines: Iterable[str]) -> None:
    if body := "".join(f"\n  {line}" for line in lines):
        click.echo(printable(f"\n{title}{body}"))
