"""From files and folders of traces to a suite."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from casekit.authoring.contents import Contents, read_contents
from casekit.authoring.draft import Draft, trace_extensions
from casekit.authoring.queries import NOTHING
from casekit.authoring.recipe import Recipe
from casekit.authoring.store import recorded_prompt
from casekit.authoring.survey import Fit, find_signs, fit_traps, fit_worthwhile
from casekit.engine.errors import EngineError
from casekit.engine.evaluate import CachedTrace
from casekit.engine.pool import map_traces
from casekit.engine.tracefile import absence
from casekit.files import shown
from casekit.hashing import value_sha256
from casekit.suite.load import Suite
from casekit.text import counted

log = logging.getLogger(__name__)

CASES_PER_TRAP = 3

TRAP_CHOICES = 4
"""Traps drafted for each trace, of which the balanced share is then chosen."""

_EARLIER = r"before|old|base(?:line)?"
_ORDER_WORD = re.compile(rf"(?<![a-z])(?:({_EARLIER})|after|new|fixed)(?![a-z])", re.IGNORECASE)

_RECORDED_AT = "SELECT min(clock_value) FROM clock_snapshot WHERE clock_name = 'REALTIME'"

_ANY_FILE = {"txt", "html", "json", "data"}
"""Extensions of traces that many other files have too."""


@dataclass(frozen=True)
class Source:
    path: Path
    is_surely_a_trace: bool
    """If not, a file that cannot be loaded is passed over in silence."""


@dataclass(frozen=True)
class MinedTrace:
    """What one file gave, or one pair of traces."""

    path: Path
    sha256: str = ""
    cases: tuple[Draft, ...] = ()
    traps: tuple[Draft, ...] = ()
    faults: tuple[str, ...] = ()
    passed_over: tuple[tuple[str, str], ...] = ()
    """The recipes whose events the trace has but which gave no case, each with the reason."""
    app: str | None = None
    """What the recording is mainly of. Traces of one app are paired."""
    recorded_at: float = 0
    earlier: Path | None = None
    """The first trace of a pair."""

    @property
    def label(self) -> str:
        return " and ".join(map(shown, filter(None, (self.earlier, self.path))))


def find_sources(paths: Iterable[Path], suite: Suite) -> list[Source]:
    """The files given, and those in the folders given, apart from hidden ones and the cases."""
    sources: dict[Path, Source] = {}
    for path in paths:
        if not path.is_dir():
            sources[path.absolute()] = Source(path, True)
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not name.startswith(".") and Path(folder, name).resolve() != suite.cases_folder
            )
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                sources.setdefault(file.absolute(), Source(file, _is_named_as_trace(file)))
    return list(sources.values())


def _is_named_as_trace(file: Path) -> bool:
    if file.suffix == ".sha256" and not file.with_suffix("").exists():
        file = file.with_suffix("")
    extensions = trace_extensions(file)
    return len(extensions) > 1 or bool(set(extensions) - _ANY_FILE)


def mine_sources(
    sources: Sequence[Source], recipes: Sequence[Recipe], chosen: bool, native: Path | None
) -> list[MinedTrace]:
    """Drafts the cases of each source, and then of each pair of traces.

    Of files with one content, the first counts. `chosen` says that the user named the recipes.
    """
    by_path = {source.path: source for source in sources}
    single = [form for recipe in recipes if (form := recipe.for_traces(1))]
    found: dict[Path, MinedTrace] = {}
    for path, result in map_traces(lambda p: _mine(by_path[p], single, chosen, native), by_path):
        found[path] = result
        _report(result, f"[{len(found)}/{len(by_path)}] ")
    first: dict[str | Path, MinedTrace] = {}
    for path in by_path:
        first.setdefault(found[path].sha256 or path, found[path])
    mined = list(first.values())
    double = [form for recipe in recipes if (form := recipe.for_traces(2))]
    for earlier, later in _pairs(mined) if double else ():
        mined.append(_mine_pair(earlier, later, double, chosen, native))
        _report(mined[-1], "")
    return mined


def _report(found: MinedTrace, count: str) -> None:
    if found.sha256:
        log.info("%s%s: %s", count, found.label, counted(len(found.cases), "case"))
    for fault in found.faults:
        log.info("%sSkipped %s", count, fault)
    for name, reason in found.passed_over:
        log.info("    passed over %s: %s", name, reason)


def _mine(
    source: Source, recipes: Sequence[Recipe], chosen: bool, native: Path | None
) -> MinedTrace:
    path = source.path
    try:
        with CachedTrace(path, native) as trace:
            contents = read_contents(trace)
            fits = fit_worthwhile(find_signs(recipes, trace), [trace], chosen)
            choices = fit_traps(_plausible(fits, contents, trace.sha256), trace)
            found = _collected(path, trace.sha256, [*fits, *islice(choices, TRAP_CHOICES)])
            time = trace.query(_RECORDED_AT).rows[0][0]
            return replace(found, app=contents.main_app, recorded_at=float(time or 0))
    except EngineError as error:
        is_worth_saying = source.is_surely_a_trace or _starts_as_trace(path)
        return MinedTrace(path, faults=(error.message,) if is_worth_saying else ())


def _collected(path: Path, sha256: str, fits: Sequence[Fit]) -> MinedTrace:
    drafts = [draft for fit in fits for draft in fit.drafts]
    return MinedTrace(
        path,
        sha256,
        cases=tuple(draft for draft in drafts if "trap" not in draft.tags),
        traps=tuple(draft for draft in drafts if "trap" in draft.tags),
        faults=tuple(fit.fault for fit in fits if fit.fault),
        passed_over=tuple(
            (fit.recipe.name, fit.reason)
            for fit in fits
            if fit.reason not in ("", NOTHING) and "trap" not in fit.recipe.tags
        ),
    )


def _pairs(mined: Sequence[MinedTrace]) -> Iterator[tuple[MinedTrace, MinedTrace]]:
    """Of each app, the traces named as before and after, or else its first and its last."""
    by_app: defaultdict[str, list[MinedTrace]] = defaultdict(list)
    for found in mined:
        if found.app:
            by_app[found.app].append(found)
    for group in by_app.values():
        by_name: defaultdict[str, list[MinedTrace]] = defaultdict(list)
        for found in group:
            by_name[_ORDER_WORD.sub("", str(found.path))].append(found)
        for traces in [each for each in by_name.values() if len(each) > 1] or [group]:
            if len(traces) > 1:
                yield min(traces, key=_recording_order), max(traces, key=_recording_order)


def _recording_order(found: MinedTrace) -> tuple[int, float, Path]:
    words = [word for part in found.path.parts[-2:] for word in _ORDER_WORD.finditer(part)]
    return (-1 if words[-1][1] else 1) if words else 0, found.recorded_at, found.path


def _mine_pair(
    earlier: MinedTrace,
    later: MinedTrace,
    recipes: Sequence[Recipe],
    chosen: bool,
    native: Path | None,
) -> MinedTrace:
    try:
        with CachedTrace(earlier.path, native) as first, CachedTrace(later.path, native) as second:
            both = [fit.recipe for fit in find_signs(recipes, first) if fit.has_signs]
            fits = fit_worthwhile(find_signs(both, second), [first, second], chosen)
    except EngineError as error:
        return MinedTrace(later.path, faults=(error.message,), earlier=earlier.path)
    return replace(_collected(later.path, later.sha256, fits), earlier=earlier.path)


def _starts_as_trace(path: Path) -> bool:
    if absence(path):
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    is_proto = head.startswith(b"\n") and b"\0" in head
    signatures = (b"JAVA PROFILE", b"PERFILE2", b'"traceEvents"', b"# tracer:")
    return is_proto or any(signature in head for signature in signatures)


def _plausible(fits: Sequence[Fit], contents: Contents, sha256: str) -> list[Fit]:
    """The recipes whose question could fool someone about this trace, in an order of its own."""
    fitting = [fit for fit in fits if contents.is_android or "android" not in fit.recipe.tags]
    if contents.is_only_a_profile:
        topics = {tag for fit in fits if fit.drafts for tag in fit.recipe.tags} - {"android"}
        fitting = [fit for fit in fitting if topics.intersection(fit.recipe.tags)]
    return sorted(fitting, key=lambda fit: value_sha256([sha256, fit.recipe.name]))


def balanced_traps(mined: Sequence[MinedTrace]) -> Iterator[tuple[MinedTrace, Draft]]:
    """One trap for every few cases, spread over the recipes and the traces."""
    wanted = max(1, round(sum(len(found.cases) for found in mined) / CASES_PER_TRAP))
    choices = [(found, trap) for found in mined for trap in found.traps]
    used: Counter[str] = Counter()
    for _ in range(min(wanted, len(choices))):
        best = min(
            range(len(choices)),
            key=lambda i: (
                used[choices[i][0].sha256] + used[choices[i][1].parameters["name"]],
                "trap" in choices[i][1].parameters,  # A partial trap is the harder test.
                bool(choices[i][0].cases),
            ),
        )
        found, trap = choices.pop(best)
        used.update([found.sha256, trap.parameters["name"]])
        yield found, trap


def name_cases(mined: Sequence[MinedTrace], suite: Suite, chosen: bool) -> dict[Path, Draft]:
    """The drafts by folder. An id names recipe, trace and app, with a hash where two collide."""
    drafts = [(found, draft) for found in mined for draft in found.cases]
    partial = [(f, trap) for f in mined for trap in f.traps if "trap" not in trap.parameters]
    drafts += partial if chosen and partial else balanced_traps(mined)
    present = {folder.name: folder for folder in suite.case_folders()}
    plain = [_plain_id(found, draft) for found, draft in drafts]
    counts = Counter(plain)
    named = {}
    for case_id, (found, draft) in zip(plain, drafts, strict=True):
        hashed = f"{case_id}-{value_sha256([found.sha256, draft.parameters])[:6]}"
        holds = _is_about(present.get(case_id), found.sha256)
        is_free = holds is None and counts[case_id] == 1
        is_own = holds and case_id not in named
        keeps_plain = (is_free or is_own) and hashed not in present
        named[case_id if keeps_plain else hashed] = draft
    return {present.get(i, suite.cases_folder / i): named[i] for i in sorted(named)}


def _plain_id(found: MinedTrace, draft: Draft) -> str:
    extensions = trace_extensions(found.path)
    stem = found.path.name.rsplit(".", len(extensions))[0]
    app = str(draft.parameters.get("process", "")).rpartition(".")[2]
    words = [
        draft.parameters["name"],
        "pair" if found.earlier else "",
        _slug(stem) or "trace",
        _slug(app),
    ]
    return "-".join(filter(None, [*words, "trap" if "trap" in draft.parameters else ""]))


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:40].strip("-")


def _is_about(folder: Path | None, sha256: str) -> bool | None:
    """Whether the case in `folder` is about this trace. None if there is no case."""
    if folder is None:
        return None
    return sha256 in str(recorded_prompt(folder).get("files"))
