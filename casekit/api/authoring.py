"""Writing cases from traces: `new`, `mine`, `refresh`, `export`, `inspect` and `recipes`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from casekit.api import AnyPath, native_engine
from casekit.authoring.contents import read_contents
from casekit.authoring.derive import derive_first
from casekit.authoring.export import Export, export_suite
from casekit.authoring.mine import find_sources, mine_sources, name_cases
from casekit.authoring.own_query import OwnQuery
from casekit.authoring.recipe import Catalog, Recipe
from casekit.authoring.refresh import Change, refresh_cases
from casekit.authoring.request import Request
from casekit.authoring.store import Differs, case_folder, save
from casekit.authoring.survey import Fit, find_signs, fit_everything, fit_traps
from casekit.engine.archives import unpacked_size
from casekit.engine.evaluate import CachedTrace
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.suite.case_folder import find_cases
from casekit.suite.load import grader_files, load_suite

log = logging.getLogger(__name__)

LARGE_BYTES = 50_000_000
"""On a larger trace `inspect` derives no case, since that takes longer than loading it."""


@dataclass(frozen=True)
class Written:
    """One case that `new` or `mine` derived."""

    folder: Path
    status: Literal["wrote", "replaced", "unchanged", "kept"]
    """`kept`: the case that is there differs, and was left alone."""
    tags: tuple[str, ...]
    facts: tuple[str, ...]
    """What its graders expect, as sentences."""
    remarks: tuple[str, ...] = ()
    """What the author may want to act on."""


@dataclass(frozen=True)
class Mined:
    cases: tuple[Written, ...]
    traces: tuple[Path, ...]
    """Those that loaded. Copies of one trace count once."""
    bad_files: tuple[Path, ...]
    passed_over: Mapping[str, Mapping[str, str]]
    """By trace or pair of traces, and then by recipe: why it gave no case."""


@dataclass(frozen=True)
class Refreshed:
    folder: Path
    changed: bool
    changes: tuple[Change, ...]
    fault: str
    """Why the case was left as it was."""


@dataclass(frozen=True)
class Inspection:
    seconds: float
    engine: str
    is_android: bool
    is_synthetic: bool
    counts: Mapping[str, int]
    warnings: Sequence[str]
    apps: Sequence[str]
    """What the recording was made for."""
    fits: Sequence[Fit]
    """For each recipe, its cases or why there are none. Of a large trace, only `has_signs`."""
    traps: Sequence[Fit]


def _paths(given: AnyPath | Sequence[AnyPath]) -> list[Path]:
    return [Path(each) for each in given] if isinstance(given, list | tuple) else [Path(given)]  # type: ignore[arg-type]


@as_casekit_errors()
def new(
    case_id: str,
    *,
    trace: AnyPath | Sequence[AnyPath],
    recipe: str | None = None,
    process: str | int | None = None,
    trap: bool = False,
    sql: str | None = None,
    question: str | None = None,
    unit: str | None = None,
    force: bool = False,
    suite: AnyPath = ".",
    trace_processor: AnyPath | None = None,
) -> Written:
    """Write the case `case_id` from a trace, or from two that a recipe or `sql` compares.

    The recipe is the one named in the id, unless `recipe` or `sql` is given. Raises CasekitError,
    with nothing written, where it does not fit or the case exists and differs.
    """
    if sql is None and unit:
        raise CasekitError("--unit goes with --sql.")
    if sql is not None and (recipe or not sql.strip()):
        raise CasekitError("--sql needs a query, and takes the place of --recipe.")
    if not (paths := _paths(trace)):
        raise CasekitError("Give a trace with --trace.")
    loaded, native = load_suite(Path(suite)), native_engine(trace_processor)
    folder, catalog = case_folder(loaded, case_id), Catalog.of_suite(loaded.root)
    sources: Sequence[Recipe | OwnQuery]
    if sql is None:
        sources = catalog.variants(recipe or catalog.named_in(case_id))
    else:
        sources = [OwnQuery(sql.strip() + "\n", unit)]
    app, asked = None if process is None else str(process), (question or "").strip() or None
    with ExitStack() as stack:
        traces = [stack.enter_context(CachedTrace(path, native)) for path in paths]
        draft = derive_first([Request(source, app, trap, asked) for source in sources], traces)
    outcome = save(draft, folder, loaded, force)
    remarks = list(draft.remarks)
    if asked and sql is None and not trap:
        remarks.append("Check that your question asks for each of these facts.")
    own = [path.name for path in grader_files(folder) if path.stem not in draft.graders]
    if own and outcome == "replaced":
        remarks.append(f"Kept your own {', '.join(own)}. Check that they still fit.")
    return Written(folder, outcome, draft.tags, draft.summary, tuple(remarks))


@as_casekit_errors()
def mine(
    traces: AnyPath | Sequence[AnyPath],
    *,
    recipe: str | Sequence[str] = (),
    force: bool = False,
    suite: AnyPath = ".",
    trace_processor: AnyPath | None = None,
) -> Mined:
    """Write the cases worth asking about some trace files, or folders of them.

    A bad file does not stop the rest. Raises CasekitError only if no trace gives a case.
    """
    loaded, paths = load_suite(Path(suite)), _paths(traces)
    catalog = Catalog.of_suite(loaded.root)
    names = [recipe] if isinstance(recipe, str) else recipe
    chosen = {each.name: each for name in names for each in catalog.variants(name)}
    sources, native = find_sources(paths, loaded), native_engine(trace_processor)
    yields = mine_sources(sources, [*chosen.values()] or catalog.load_all(), bool(chosen), native)
    read = [found.path for found in yields if found.sha256 and not found.earlier]
    drafts = name_cases(yields, loaded, bool(chosen))
    if not drafts:
        cause = "no recipe fits" if read else "found no trace that loads"
        raise CasekitError(f"{', '.join(map(str, paths))}: {cause}. Try `casekit inspect` on one.")
    cases = []
    for folder, draft in drafts.items():
        try:
            outcome = save(draft, folder, loaded, force)
            cases.append(Written(folder, outcome, draft.tags, draft.summary))
        except Differs:
            cases.append(Written(folder, "kept", draft.tags, draft.summary))
    return Mined(
        cases=tuple(cases),
        traces=tuple(read),
        bad_files=tuple(found.path for found in yields if found.faults and not found.sha256),
        passed_over={found.label: dict(found.passed_over) for found in yields if found.passed_over},
    )


@as_casekit_errors()
def refresh(
    cases: AnyPath | Sequence[AnyPath] = (),
    *,
    dry_run: bool = False,
    suite: AnyPath = ".",
    trace_processor: AnyPath | None = None,
) -> list[Refreshed]:
    """Derive the values of some cases again (by default all), and keep their authors' edits.

    A case is given by its id, its folder, or a folder above it. One that cannot be refreshed is
    left as it was, and has a `fault`.
    """
    loaded, names = load_suite(Path(suite)), _paths(cases)
    folders = [] if names else loaded.case_folders()
    for name in names:
        folders += find_cases(name.resolve()) or [loaded.find_case(str(name))]
    if not folders:
        raise CasekitError(f"{shown(loaded.cases_folder)} holds no case. Run `casekit new`.")
    refreshed = []
    for job in refresh_cases(folders, loaded, native_engine(trace_processor)):
        changed = bool(job.revision.texts) and not job.fault
        if changed and not dry_run:
            job.revision.write()
        changes = (change for change in job.revision.changes if change.keys[:1] != ("recipe",))
        refreshed.append(
            Refreshed(job.folder, changed, () if job.fault else (*changes,), job.fault)
        )
    return refreshed


@as_casekit_errors()
def export(out: AnyPath, *, suite: AnyPath = ".") -> Export:
    """Write a copy of the suite that Perfetto's runner reads. Nothing in `out` is overwritten."""
    return export_suite(load_suite(Path(suite)), Path(out))


@as_casekit_errors()
def inspect(
    trace: AnyPath, *, suite: AnyPath = ".", trace_processor: AnyPath | None = None
) -> Inspection:
    """Find what a trace holds, and which recipes and traps fit it. Writes nothing."""
    catalog, path = Catalog.of_suite(Path(suite)), Path(trace)
    single = [form for each in catalog.load_all() if (form := each.for_traces(1))]
    with CachedTrace(path, native_engine(trace_processor)) as opened:
        if is_large := unpacked_size(path) > LARGE_BYTES:
            log.info("Loading %s.", shown(path))
        contents = read_contents(opened)
        if is_large:
            log.info("Looking for the events that each recipe needs.")
        fits = find_signs(single, opened)
        return Inspection(
            seconds=contents.seconds,
            engine=opened.version,
            is_android=contents.is_android,
            is_synthetic=contents.is_synthetic,
            counts=contents.counts,
            warnings=opened.health.warnings,
            apps=contents.targets,
            fits=fits if is_large else fit_everything(fits, opened),
            traps=[] if is_large else list(fit_traps(fits, opened)),
        )


@as_casekit_errors()
def recipes(*, suite: AnyPath = ".") -> list[Recipe]:
    """The built-in recipes, and the suite's own from recipes/*.yaml."""
    return Catalog.of_suite(Path(suite)).load_all()
