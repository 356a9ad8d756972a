"""From files and folders of traces to a suite."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from casekit.authoring.contents import Contents, read_contents
from casekit.authoring.draft import Draft, trace_extensions
from casekit.authoring.recipe import Recipe
from casekit.authoring.store import recorded_prompt
from casekit.authoring.survey import Fit, fit_recipes, fit_traps
from casekit.engine.errors import EngineError
from casekit.engine.pool import map_traces
from casekit.engine.trace import open_trace
from casekit.engine.tracefile import absence
from casekit.hashing import file_sha256, value_sha256
from casekit.suite.load import Suite

CASES_PER_TRAP = 3

TRAP_CHOICES = 4
"""Traps drafted for each trace, of which the balanced share is then chosen."""

_ANY_FILE = {"txt", "html", "json", "data"}
"""Extensions of traces that many other files have too."""


@dataclass(frozen=True)
class Source:
    path: Path
    is_surely_a_trace: bool
    """If not, a file that cannot be loaded is passed over in silence."""


@dataclass(frozen=True)
class Yield:
    """What one file gave."""

    path: Path
    sha256: str = ""
    cases: tuple[Draft, ...] = ()
    traps: tuple[Draft, ...] = ()
    faults: tuple[str, ...] = ()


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
    sources: Sequence[Source],
    recipes: Sequence[Recipe],
    native: Path | None,
    on_done: Callable[[Yield], None],
) -> list[Yield]:
    """In the order of `sources`. Of files with the same content, the first counts."""
    by_path = {source.path: source for source in sources}
    found = {}
    for path, result in map_traces(lambda path: _mine(by_path[path], recipes, native), by_path):
        found[path] = result
        on_done(result)
    first: dict[str, Yield] = {}
    for path in by_path:
        if found[path].sha256:
            first.setdefault(found[path].sha256, found[path])
    return list(first.values())


def _mine(source: Source, recipes: Sequence[Recipe], native: Path | None) -> Yield:
    path = source.path
    try:
        with open_trace(path, native) as trace:
            sha256, contents = file_sha256(path), read_contents(trace)
            fits = fit_recipes(recipes, trace, contents)
            choices = fit_traps(_plausible(fits, contents, sha256), trace, contents)
            traps = list(islice(choices, TRAP_CHOICES))
    except EngineError as error:
        is_worth_saying = source.is_surely_a_trace or _starts_as_trace(path)
        return Yield(path, faults=(error.message,) if is_worth_saying else ())
    return Yield(
        path,
        sha256,
        cases=tuple(draft for fit in fits for draft in fit.drafts),
        traps=tuple(draft for fit in traps for draft in fit.drafts),
        faults=tuple(fit.fault for fit in (*fits, *traps) if fit.fault),
    )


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


def balanced_traps(yields: Sequence[Yield]) -> Iterator[tuple[Yield, Draft]]:
    """One trap for every few cases, spread over the recipes and the traces."""
    wanted = max(1, round(sum(len(found.cases) for found in yields) / CASES_PER_TRAP))
    choices = [(found, trap) for found in yields for trap in found.traps]
    used: Counter[str] = Counter()
    for _ in range(min(wanted, len(choices))):
        best = min(
            range(len(choices)),
            key=lambda i: (
                used[choices[i][0].sha256] + used[choices[i][1].parameters["name"]],
                bool(choices[i][0].cases),
            ),
        )
        found, trap = choices.pop(best)
        used.update([found.sha256, trap.parameters["name"]])
        yield found, trap


def name_cases(yields: Sequence[Yield], suite: Suite) -> dict[str, Draft]:
    """By id: the recipe, the trace and the app, and a hash where those are not enough."""
    drafts = [(found, draft) for found in yields for draft in found.cases]
    drafts += balanced_traps(yields)
    plain = [_plain_id(found, draft) for found, draft in drafts]
    counts = Counter(plain)
    named = {}
    for case_id, (found, draft) in zip(plain, drafts, strict=True):
        hashed = f"{case_id}-{value_sha256([found.sha256, draft.parameters])[:6]}"
        holds = _holds(suite.cases_folder / case_id, found.sha256)
        is_free = holds is None and counts[case_id] == 1
        is_own = holds and case_id not in named
        keeps_plain = (is_free or is_own) and not (suite.cases_folder / hashed).exists()
        named[case_id if keeps_plain else hashed] = draft
    return dict(sorted(named.items()))


def _plain_id(found: Yield, draft: Draft) -> str:
    extensions = trace_extensions(found.path)
    stem = found.path.name.rsplit(".", len(extensions))[0]
    app = str(draft.parameters.get("process", "")).rpartition(".")[2]
    words = [draft.parameters["name"], _slug(stem) or "trace", _slug(app)]
    return "-".join(filter(None, [*words, "trap" if "trap" in draft.parameters else ""]))


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:40].strip("-")


def _holds(folder: Path, sha256: str) -> bool | None:
    """Whether the case in `folder` is about this trace. None if there is no case."""
    if not (folder / "prompt.md").exists():
        return None
    return sha256 in str(recorded_prompt(folder).get("files"))
