"""`casekit inspect`."""

from collections.abc import Sequence
from pathlib import Path

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.text import printable


@click.command()
@click.argument("path", metavar="TRACE", type=click.Path(path_type=Path))
@suite_option
@trace_processor_option
def inspect(path: Path, suite_root: Path, trace_processor: Path | None) -> None:
    """Show what a trace holds and which recipes fit.

    Lists the trace's contents, its health, the cases that `new` would write with their answers,
    and the traps that it can prove. Writes nothing.
    """
    from casekit.authoring.contents import read_contents
    from casekit.authoring.recipe import Catalog
    from casekit.authoring.survey import fit_recipes, fit_traps
    from casekit.engine.trace import open_trace
    from casekit.files import shown

    recipes = Catalog.of_suite(suite_root).load_all()
    with open_trace(path, trace_processor) as trace:
        contents = read_contents(trace)
        fits = fit_recipes(recipes, trace, contents)
        traps = list(fit_traps(fits, trace, contents))
    kinds = ["Android"] * contents.is_android + ["synthetic"] * contents.is_synthetic
    about = ", ".join([f"{contents.seconds:.2f} s", *kinds, f"trace processor {trace.version}"])
    click.echo(printable(f"{shown(path)}: {about}"))
    _section("Holds", [(what, f"{n:,}") for what, n in contents.counts.items() if n])
    _section("Health", [(line, "") for line in trace.health.warnings or ["no errors or losses"]])
    cases = [
        (f"{fit.recipe.name}{f' --process {app}' if app else ''}", " ".join(draft.summary))
        for fit in fits
        for draft in fit.drafts
        for app in [draft.parameters.get("process")]
    ]
    _section("Recipes that fit", cases, beside=False)
    _section("Traps that fit", [(f.recipe.name, d.summary[0]) for f in traps for d in f.drafts])
    _section("Neither", [(fit.recipe.name, fit.reason) for fit in fits if fit.reason])
    _section("Faults", [(fit.fault, "") for fit in (*fits, *traps) if fit.fault])


def _section(title: str, rows: Sequence[tuple[str, str]], beside: bool = True) -> None:
    if rows:
        click.echo(f"\n{title}")
    width = max((len(label) for label, _ in rows), default=0)
    for label, text in rows:
        line = f"  {label:{width}}  {text}" if beside else f"  {label}\n    {text}"
        click.echo(printable(line.rstrip()))
