"""`casekit refresh`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.errors import CasekitError
from casekit.text import counted, printable

if TYPE_CHECKING:
    from casekit.authoring.revision import Change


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
    from casekit.authoring.refresh import refresh_cases
    from casekit.files import shown
    from casekit.suite.load import load_suite

    suite = load_suite(suite_root)
    folders = []
    for name in names or [str(suite.cases_folder)]:
        within = [prompt.parent for prompt in sorted(Path(name).resolve().glob("*/prompt.md"))]
        folders += within or ([suite.find_case(name)] if names else [])
    if not folders:
        raise CasekitError(f"{shown(suite.cases_folder)} holds no case. Run `casekit new`.")
    jobs = refresh_cases(folders, suite, trace_processor)
    for job in jobs:
        if job.fault:
            click.echo(printable(f"{shown(job.folder)} is left as it was: {job.fault}"), err=True)
            continue
        changes = [change for change in job.revision.changes if change.keys[:1] != ("recipe",)]
        for path in dict.fromkeys(change.path for change in changes):
            click.echo(printable(shown(path)))
            for line in (line for c in changes if c.path == path for line in _lines(c)):
                click.echo(printable(f"  {line}"))
        if not dry_run:
            job.revision.write()
    changed = sum(bool(job.revision.texts) for job in jobs if not job.fault)
    advice = " Run `casekit validate` to see that the graders still agree." * bool(changed)
    verb = "would change" if dry_run else "changed"
    click.echo(f"{changed} of {counted(len(jobs), 'case')} {verb}.{'' if dry_run else advice}")
    if failed := sum(bool(job.fault) for job in jobs):
        raise CasekitError(f"{counted(failed, 'case')} could not be refreshed.")


def _lines(change: "Change") -> Iterator[str]:
    from difflib import ndiff

    from casekit.authoring.revision import MISSING
    from casekit.suite.edit import flow

    key = ".".join(map(str, change.keys))
    old, new = ("(none)" if v is MISSING else flow(v) for v in (change.old, change.new))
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
