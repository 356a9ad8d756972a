"""`casekit mine`."""

from pathlib import Path

import click

from casekit.cli.base import suite_option, trace_processor_option
from casekit.errors import CasekitError
from casekit.text import counted, printable


@click.command()
@click.argument("traces", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--recipe", "names", metavar="NAME", multiple=True, help="Use only this recipe. Repeatable."
)
@click.option("--force", is_flag=True, help="Replace cases that exist and differ.")
@suite_option
@trace_processor_option
def mine(
    traces: tuple[Path, ...],
    names: tuple[str, ...],
    force: bool,
    suite_root: Path,
    trace_processor: Path | None,
) -> None:
    """Write every case that fits some traces.

    TRACES are files or folders. About one case in four is a trap. A bad file is reported and the
    rest go on. Exits 2 only if no trace gives a case.
    """
    from collections import Counter

    from casekit.authoring.mine import Yield, find_sources, mine_sources, name_cases
    from casekit.authoring.recipe import Catalog
    from casekit.authoring.store import Differs, save
    from casekit.files import shown
    from casekit.suite.load import load_suite

    suite = load_suite(suite_root)
    catalog = Catalog.of_suite(suite.root)
    recipes = [catalog.load(name) for name in dict.fromkeys(names)] or catalog.load_all()
    sources = find_sources(traces, suite)
    done: list[Yield] = []

    def progress(found: Yield) -> None:
        done.append(found)
        lines = (
            [f"{shown(found.path)}: {counted(len(found.cases), 'case')}"] if found.sha256 else []
        )
        for line in (*lines, *(f"Skipped {fault}" for fault in found.faults)):
            click.echo(printable(f"[{len(done)}/{len(sources)}] {line}"), err=True)

    yields = mine_sources(sources, recipes, trace_processor, progress)
    drafts = name_cases(yields, suite)
    if not drafts:
        found = "no recipe fits" if yields else "found no trace that loads"
        raise CasekitError(f"{', '.join(map(str, traces))}: {found}. Try `casekit inspect` on one.")
    outcomes: Counter[str] = Counter()
    for case_id, draft in drafts.items():
        try:
            outcome: str = save(draft, suite.cases_folder / case_id, suite, force)
        except Differs:
            outcome = "kept"
        outcomes[outcome] += 1
        click.echo(printable(f"{outcome:9}  {shown(suite.cases_folder / case_id)}"))
    traps = sum("trap" in draft.parameters for draft in drafts.values())
    counts = ", ".join(f"{outcome} {count}" for outcome, count in outcomes.items())
    skipped = sum(bool(found.faults) and not found.sha256 for found in done)
    click.echo(
        f"{counted(len(drafts), 'case')}, {traps} of them traps, "
        f"from {counted(len(yields), 'trace')}: {counts}."
        + (f" Skipped {counted(skipped, 'bad file')}." if skipped else "")
    )
    if outcomes["kept"]:
        click.echo(
            "The kept cases differ from what the recipes write. Add --force to replace them, "
            "or run `casekit refresh`, which keeps your edits.",
            err=True,
        )
