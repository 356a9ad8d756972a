"""`casekit export`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import counted, printable


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@suite_option
def export(out: Path, suite_root: Path) -> None:
    """Write a copy of the suite that Perfetto's runner reads.

    OUT is the folder of run_evals.py, or a new one. It gets cases/, inputs/ and conditions.json.
    Facts become patterns or criteria, and what cannot be carried over is listed. Nothing is
    overwritten: if OUT holds a different file or case of the same name, nothing is written.
    """
    from casekit.api import authoring
    from casekit.files import shown

    exported = authoring.export(out, suite=suite_root)
    for loss, places in exported.losses.items():
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        click.echo(printable(f"{loss}\n  {', '.join(places[:3])}{more}"))
    click.echo(printable(f"Exported {counted(exported.cases, 'case')} to {shown(out)}."))
