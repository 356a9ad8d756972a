"""`casekit recipes`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import aligned, printable


@click.command()
@click.argument("name", required=False)
@suite_option
def recipes(name: str | None, suite_root: Path) -> None:
    """List the recipes, or print one.

    The list has the built-in recipes and the suite's own, from recipes/*.yaml. With NAME, prints
    that recipe's file, which is a good start for your own.
    """
    from casekit.api import authoring
    from casekit.authoring.recipe import Catalog

    if name is not None:
        click.echo(printable(Catalog.of_suite(suite_root).text(name)), nl=False)
        return
    rows = []
    for recipe in authoring.recipes(suite=suite_root):
        extras = {
            "--process": recipe.app_sql,
            "one trace or two": recipe.two_traces,
            "two traces": len(recipe.files) == 2,
            "--trap": recipe.trap,
            "this suite's": not recipe.is_built_in,
        }
        notes = ", ".join(note for note, applies in extras.items() if applies)
        rows.append((recipe.name, recipe.title + (f" ({notes})" if notes else "")))
    click.echo("\n".join(aligned(rows)))
