"""`casekit recipes`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import printable


@click.command()
@click.argument("name", required=False)
@suite_option
def recipes(name: str | None, suite_root: Path) -> None:
    """List the recipes, or print one.

    The list has the built-in recipes and the suite's own, from recipes/*.yaml. With NAME, prints
    that recipe's file, which is a good start for your own.
    """
    from casekit.authoring.recipe import BUILT_IN, Catalog

    catalog = Catalog.of_suite(suite_root)
    if name is not None:
        catalog.load(name)
        click.echo(printable(catalog.paths[name].read_text("utf-8-sig")), nl=False)
        return
    width = max(map(len, catalog.paths))
    for recipe in catalog.load_all():
        extras = {
            "--process": recipe.app_sql,
            "one trace or two": recipe.two_traces,
            "no trap": not recipe.trap,
            "this suite's": catalog.paths[recipe.name].parent != BUILT_IN,
        }
        notes = ", ".join(note for note, applies in extras.items() if applies)
        line = f"{recipe.name:{width}}  {recipe.title}" + (f" ({notes})" if notes else "")
        click.echo(printable(line))
