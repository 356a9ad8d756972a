"""`casekit mine`."""

from pathlib import Path
from typing import Any

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.text import counted, printable


@click.command()
@click.argument("traces", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--recipe", metavar="NAME", multiple=True, help="Use only this recipe. Repeatable.")
@click.option("--force", is_flag=True, help="Replace cases that exist and differ.")
@suite_option
@trace_processor_option
def mine(traces: tuple[Path, ...], suite_root: Path, **options: Any) -> None:
    """Write the cases worth asking about some traces.

    TRACES are files or folders. It asks about the app that each recording was made for, pairs the
    traces of one app, and says what it passed over. About one case in four is a trap. A bad file
    is reported and the rest go on. Exits 2 only if no trace gives a case.
    """
    from collections import Counter

    from casekit.api import authoring
    from casekit.files import shown

    mined = authoring.mine(traces, suite=suite_root, **options)
    for case in mined.cases:
        click.echo(printable(f"{case.status:9}  {shown(case.folder)}"))
    statuses = Counter(case.status for case in mined.cases)
    traps = sum("trap" in case.tags for case in mined.cases)
    counts = ", ".join(f"{outcome} {count}" for outcome, count in statuses.items())
    click.echo(
        f"{counted(len(mined.cases), 'case')}, {traps} of them traps, "
        f"from {counted(len(mined.traces), 'trace')}: {counts}."
        + (f" Skipped {counted(len(mined.bad_files), 'bad file')}." if mined.bad_files else "")
    )
    if statuses["kept"]:
        click.echo(
            "The kept cases differ from what the recipes write. Add --force to replace them, "
            "or run `casekit refresh`, which keeps your edits.",
            err=True,
        )
