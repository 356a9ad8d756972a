"""`casekit refresh`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.errors import CasekitError
from casekit.text import clipped, counted, printable

if TYPE_CHECKING:
    from casekit.authoring.refresh import Change


@click.command()
@click.argument("names", metavar="[CASE]...", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Show the differences, and write nothing.")
@suite_option
@trace_processor_option
def refresh(
    names: tuple[str, ...], dry_run: bool, suite_root: Path, trace_processor: Path | None
) -> None:
    """Derive the cases' values again.

    For use after a trace, a recipe or the engine has changed. Shows the differences and keeps your
    edits. In a hand-written case, fills in value, engine and sha256 wherever there is truth.sql.
    CASE is an id or a folder; the default is all. Exits 2 if a case had to be left as it was.
    """
    from casekit.api import authoring
    from casekit.files import shown

    cases = authoring.refresh(
        names, dry_run=dry_run, suite=suite_root, trace_processor=trace_processor
    )
    for case in cases:
        if case.fault:
            click.echo(printable(f"{shown(case.folder)} is left as it was: {case.fault}"), err=True)
        for path in dict.fromkeys(change.path for change in case.changes):
            click.echo(printable(shown(path)))
            for line in (line for c in case.changes if c.path == path for line in _lines(c)):
                click.echo(printable(f"  {line}"))
    changed = sum(case.changed for case in cases)
    advice = " Run `casekit validate` to see that the graders still agree." * bool(changed)
    verb = "would change" if dry_run else "changed"
    click.echo(f"{changed} of {counted(len(cases), 'case')} {verb}.{'' if dry_run else advice}")
    if failed := sum(bool(case.fault) for case in cases):
        raise CasekitError(f"{counted(failed, 'case')} could not be refreshed.")


def _lines(change: "Change") -> Iterator[str]:
    from difflib import ndiff

    from casekit.authoring.refresh import MISSING
    from casekit.suite.edit import flow

    key = ".".join(map(str, change.keys))
    old, new = (
        "(none)" if v is MISSING else clipped(flow(v), 200) for v in (change.old, change.new)
    )
    if change.kept and not key:
        yield "kept, since you edited it, but the recipe no longer writes it"
    elif change.kept:
        yield f"{key}: kept your edit. The recipe now writes {new}"
    elif not key:
        yield f"removed: {old}" if change.new is MISSING else f"added: {new}"
    elif isinstance(change.old, str) and isinstance(change.new, str) and "\n" in change.old:
        yield f"{key}:"
        differences = ndiff(change.old.splitlines(), change.new.splitlines())
        yield from (f"  {line}" for line in differences if line[0] in "+-")
    elif len(old + new) > 80 and change.old is not MISSING:
        yield from (f"{key}:", f"  - {old}", f"  + {new}")
    else:
        yield f"{key}: {old} -> {new}"
