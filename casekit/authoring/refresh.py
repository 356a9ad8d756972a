"""Deriving cases again, without losing what their authors changed."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from casekit.authoring.derive import derive
from casekit.authoring.draft import Draft, Page
from casekit.authoring.recipe import Catalog
from casekit.authoring.request import Request
from casekit.authoring.store import BODY, PROMPT, mark, parts, prompt_page, record, was_written
from casekit.engine.errors import EngineError
from casekit.engine.evaluate import (
    CachedTrace,
    QueryResult,
    evaluate,
    queries_of,
    routes_of,
    staged_as,
)
from casekit.engine.pool import map_traces
from casekit.engine.tracefile import absence
from casekit.engine.values import exact_value_of, same_value, value_of
from casekit.errors import CasekitError
from casekit.files import shown, write_atomic
from casekit.hashing import file_sha256
from casekit.suite.case import Case, InputFile, Truth
from casekit.suite.document import (
    LINE_END,
    Document,
    Keys,
    parse_yaml,
    read_text,
    split_markdown,
)
from casekit.suite.edit import block, markdown, set_value
from casekit.suite.load import Suite, grader_files, parse_grader, parse_prompt

_OF_ANY_TYPE = {"weight", "scored", "ignore", "examples", "target", "truth", BODY}


MISSING: Any = object()
"""In the place of a value: there is no such key."""


@dataclass(frozen=True)
class Change:
    path: Path
    keys: Keys
    """Empty where the whole file comes or goes."""
    old: Any
    new: Any
    kept: bool = False
    """The author's edit stays, although the recipe now writes `new`."""


@dataclass
class Revision:
    """Changes to a case's files, made in memory and in place, so that all else stays as typed."""

    texts: dict[Path, str | None] = field(default_factory=dict)
    """None for a file that goes."""
    changes: list[Change] = field(default_factory=list)

    def document(self, path: Path) -> Document:
        return parse_yaml(split_markdown(path, self.texts.get(path) or read_text(path)))

    def add(self, path: Path, page: Page) -> None:
        self.texts[path] = markdown(page.settings, page.body)
        self.changes.append(Change(path, (), MISSING, page.body))

    def remove(self, path: Path) -> None:
        self.changes.append(Change(path, (), self.document(path).body, MISSING))
        self.texts[path] = None

    def put(self, path: Path, keys: Keys, old: Any, new: Any) -> None:
        """Changes the smallest values under `keys` that differ."""
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            for key in {**new, **old}:
                self.put(path, (*keys, key), old.get(key, MISSING), new.get(key, MISSING))
        elif _are_blocks(old) and _are_blocks(new) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                self.put(path, (*keys, index), *pair)
        elif old != new:
            self.texts[path] = _text_with(self.document(path), keys, new)
            self.changes.append(Change(path, keys, old, new))

    def order(self, path: Path, page: Page) -> None:
        """Puts a changed file's keys in the order of `page`, if nobody has laid it out by hand."""
        before, after = parse_yaml(split_markdown(path, read_text(path))), self.document(path)
        if self.texts.get(path) and read_text(path) == markdown(before.data, before.body):
            keys = [key for key in {**page.settings, **after.data} if key in after.data]
            self.texts[path] = markdown({key: after.data[key] for key in keys}, after.body)

    def write(self) -> None:
        # The prompt comes last: its hashes vouch for the rest.
        for path in sorted(self.texts, key=lambda path: path.parent.name != "graders"):
            if (text := self.texts[path]) is None:
                path.unlink()
            else:
                write_atomic(path, text)


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, Mapping) for item in value)


def _text_with(document: Document, keys: Keys, value: Any) -> str:
    source = document.source
    line_end = "\r\n" if "\r\n" in source.text else "\n"
    if keys == (BODY,):
        fence = LINE_END.split(source.text[source.end :])[0]
        return source.text[: source.end] + f"{fence}\n{value}\n".replace("\n", line_end)
    *above, last = keys
    parent = document.node_at(*above)
    assert parent is not None
    written = "" if value is MISSING else f"{last}:{block(str(last), value)}"
    if not isinstance(parent, yaml.MappingNode) or parent.flow_style:
        return _text_with_in_flow_style(document, keys, value)
    if written and "\n" not in written and document.node_at(*keys):
        return set_value(document.path, source.text, keys, value)
    column = parent.value[0][0].start_mark.column
    start, end = _span(source.head, parent, str(last), column)
    indented = textwrap.indent(written and written + "\n", " " * column)
    # The first key of a list's item shares its line with the dash.
    lead = source.head[start : start + column] if start < end and written else indented[:column]
    return source.spliced(start, end, (lead + indented[column:]).replace("\n", line_end)).text


def _text_with_in_flow_style(document: Document, keys: Keys, value: Any) -> str:
    if value is MISSING:
        parent = document.data
        for key in keys[:-1]:
            parent = parent[key]
        keys, value = keys[:-1], {k: v for k, v in parent.items() if k != keys[-1]}
    return set_value(document.path, document.source.text, keys, value)


def _span(head: str, mapping: yaml.MappingNode, key: str, column: int) -> tuple[int, int]:
    """The whole lines of an entry, or the empty place after the last entry."""
    found = next((name for name, _ in mapping.value if name.value == key), None)
    start = (found or mapping.value[-1][0]).start_mark.index - column
    deeper = rf"(?:[ \t\r]*\n)* {{{column}}}(?: +\S|- ).*\n"
    entry = re.compile(rf".*\n(?:{deeper})*").match(head, start)
    end = entry.end() if entry else len(head)
    return (start if found else end), end


@dataclass
class Job:
    """The refresh of one case. With a fault, nothing of it is written."""

    folder: Path
    revision: Revision = field(default_factory=Revision)
    fault: str = ""
    fresh: set[Path] = field(default_factory=set)
    """The graders whose truth has just come from the recipe."""

    def case(self, suite: Suite) -> Case:
        """As it stands with the revision."""
        texts = self.revision.texts
        paths = {*grader_files(self.folder), *texts} - {self.folder / "prompt.md"}
        kept = sorted(path for path in paths if texts.get(path, "") is not None)
        case = parse_prompt(self.revision.document(self.folder / "prompt.md"), suite.variables)
        return replace(case, graders=tuple(parse_grader(self.revision.document(p)) for p in kept))


def refresh_cases(folders: Sequence[Path], suite: Suite, native: Path | None) -> list[Job]:
    """Derives the cases again, in memory. Each job holds the changes to be written."""
    jobs = {folder: Job(folder) for folder in folders}
    cases = {}
    for job in jobs.values():
        try:
            _name_the_only_trace(job, suite)
            cases[job.folder] = job.case(suite)
        except CasekitError as error:
            job.fault = error.message
    for case, draft in _drafts(list(filter(_recorded_marks, cases.values())), suite, native):
        if isinstance(draft, Draft):
            _merge_case(jobs[case.folder], case, draft)
            cases[case.folder] = jobs[case.folder].case(suite)
        else:
            jobs[case.folder].fault = draft
    _fill([(jobs[folder], c) for folder, c in cases.items() if not jobs[folder].fault], native)
    return list(jobs.values())


def _name_the_only_trace(job: Job, suite: Suite) -> None:
    """Sets `trace` in each truth block that has only `sql`, if the case stages one file."""
    files = parse_prompt(job.revision.document(job.folder / "prompt.md"), suite.variables).files
    for path in grader_files(job.folder) if len(files) == 1 else ():
        for keys, truth in _blocks(job, path):
            if "sql" in truth and not {"trace", "tables"} & truth.keys():
                job.revision.put(path, (*keys, "trace"), MISSING, files[0].dst)


def _blocks(job: Job, path: Path) -> list[tuple[Keys, Mapping[str, object]]]:
    data = job.revision.document(path).data
    truth = data.get("truth") if isinstance(data, dict) else None
    if isinstance(truth, list):
        return [(("truth", i), each) for i, each in enumerate(truth) if isinstance(each, dict)]
    return [(("truth",), truth)] if isinstance(truth, dict) else []


def _recorded_marks(case: Case) -> Mapping[str, object]:
    """The marks of each page that a recipe wrote. Without any, the case is hand-written."""
    wrote = (case.recipe or {}).get("wrote")
    return wrote if isinstance(wrote, dict) else {}


def _traces(case: Case) -> list[InputFile]:
    """The files that truth blocks read."""
    blocks = [route for g in case.graders for truth in g.truth for route in routes_of(truth)]
    read = {staged_as(case, query.trace) for truth in blocks for query in queries_of(truth)}
    return [file for file in case.files if file in read]


def _drafts(
    cases: Sequence[Case], suite: Suite, native: Path | None
) -> Iterator[tuple[Case, Draft | str]]:
    """For each case, what its recipe writes today, or why nothing. A trace is loaded once."""
    catalog = Catalog.of_suite(suite.root)
    groups: defaultdict[tuple[str, ...], list[Case]] = defaultdict(list)
    for case in cases:
        files = _traces(case)
        if absent := [f"{shown(f.path)}: {why}" for f in files if (why := absence(f.path))]:
            yield case, absent[0]
        elif files:
            groups[tuple(file_sha256(file.path) for file in files)].append(case)
    by_path: defaultdict[Path, list[list[Case]]] = defaultdict(list)
    for group in groups.values():
        by_path[_traces(group[0])[-1].path].append(group)

    def work(path: Path) -> list[tuple[Case, Draft | str]]:
        return [pair for group in by_path[path] for pair in _draft_group(group, catalog, native)]

    for _, pairs in map_traces(work, by_path):
        yield from pairs


def _draft_group(
    cases: Sequence[Case], catalog: Catalog, native: Path | None
) -> Iterator[tuple[Case, Draft | str]]:
    with ExitStack() as stack:
        try:
            traces = [stack.enter_context(CachedTrace(f.path, native)) for f in _traces(cases[0])]
        except EngineError as error:
            yield from [(case, error.message) for case in cases]
            return
        for case in cases:
            try:
                request = Request.recorded(case.recipe or {}, catalog)
                staged = tuple(file.dst for file in _traces(case))
                yield case, derive(replace(request, staged=staged), traces)
            except CasekitError as error:
                yield case, error.message


def _merge_case(job: Job, case: Case, draft: Draft) -> None:
    wrote = _recorded_marks(case)
    _merge(job, case.prompt_path, str(wrote.get(PROMPT)), prompt_page(draft))
    present = {grader.name: grader.path for grader in case.graders}
    for name, page in draft.graders.items():
        path = present.get(name, case.folder / "graders" / f"{name}.md")
        if name in present and name in wrote:
            _merge(job, path, str(wrote[name]), page)
        elif name not in present and name not in wrote:
            job.revision.add(path, page)
        if job.revision.texts.get(path) or name in present:
            is_fresh = job.revision.document(path).data.get("truth") == page.settings["truth"]
            job.fresh |= {path} if is_fresh else set()
    for name in (present.keys() & wrote.keys()) - draft.graders.keys():
        now = _parts(job, present[name])
        if {mark(key, value) for key, value in now.items()} == set(str(wrote[name]).split()):
            job.revision.remove(present[name])
        else:
            job.revision.changes.append(Change(present[name], (), now, MISSING, kept=True))
    # An author's own grader stays theirs, even where the recipe now has one of its name.
    new = record(draft)
    new["wrote"] = {n: m for n, m in new["wrote"].items() if n in wrote or n not in present}
    job.revision.put(case.prompt_path, ("recipe",), case.recipe, new)


def _parts(job: Job, path: Path) -> dict[str, object]:
    document = job.revision.document(path)
    return parts(Page(document.data, document.body))


def _merge(job: Job, path: Path, marks: str, page: Page) -> None:
    """Takes each part from `page`, unless the author has changed, added or deleted it."""
    now, derived = _parts(job, path), parts(page)
    edited = {key for key, value in now.items() if mark(key, value) not in marks}
    if now.get("type") != derived.get("type") and edited - _OF_ANY_TYPE:
        # The author's keys mean nothing to the other type, so the whole grader stays theirs.
        change = Change(path, ("type",), now.get("type"), derived.get("type"), kept=True)
        job.revision.changes.append(change)
        return
    for key in {**derived, **now}:
        old, new = now.get(key, MISSING), derived.get(key, MISSING)
        if not was_written(key, marks) if old is MISSING else mark(key, old) in marks:
            job.revision.put(path, (key,), old, new)
        elif new not in (old, MISSING) and mark(key, new) not in marks:
            job.revision.changes.append(Change(path, (key,), old, new, kept=True))
    if path.parent.name == "graders":
        job.revision.order(path, page)


def _fill(work: Sequence[tuple[Job, Case]], native: Path | None) -> None:
    """Puts `value`, `engine` and `sha256` wherever no recipe has."""
    blocks = [
        (job, case, grader, index)
        for job, case in work
        for grader in case.graders
        if grader.path not in job.fresh
        for index in range(len(grader.truth))
    ]
    routes = [
        (job, case, grader, truth, keys)
        for job, case, grader, index in blocks
        for own in [_blocks(job, grader.path)[index][0]]
        for truth, keys in (
            (grader.truth[index], own),
            *((n.query, (*own, "naive", i)) for i, n in enumerate(grader.truth[index].naive)),
        )
    ]
    outcomes = evaluate([(case, truth) for _, case, _, truth, _ in routes], native)
    for (job, _, grader, truth, keys), outcome in zip(routes, outcomes, strict=True):
        if fault := _fault(truth, outcome, is_naive="naive" in keys):
            job.fault = job.fault or f"{shown(grader.path)}:{truth.lines['sql']}: {fault}"
        else:
            _fill_block(job, grader.path, keys, truth, outcome)
    for job, case in work:
        for file in _traces(case) if not job.fault else ():
            index, sha256 = case.files.index(file), file_sha256(file.path)
            old = job.revision.document(case.prompt_path).data["files"][index]
            new = {**(old if isinstance(old, dict) else {"src": old}), "sha256": sha256}
            job.revision.put(case.prompt_path, ("files", index), old, new)


def _fault(truth: Truth, outcome: QueryResult, is_naive: bool) -> str:
    if isinstance(outcome, EngineError):
        return outcome.message
    if not outcome.table.columns:
        return "the SQL selects nothing. End it with a SELECT."
    if is_naive:
        return ""
    if truth.has_value and truth.is_absence and outcome.table.rows:
        return "the block proves an absence, and its SQL now returns rows. Choose another trace."
    if truth.has_value and not truth.is_absence and not outcome.table.rows:
        return "the SQL now returns no rows. Fix it, or delete `value` to record an absence."
    return ""


def _fill_block(job: Job, path: Path, keys: Keys, truth: Truth, outcome: QueryResult) -> None:
    assert not isinstance(outcome, EngineError)
    if not (truth.has_value and same_value(truth.value, exact_value_of(outcome.table))):
        old = truth.value if truth.has_value else MISSING
        job.revision.put(path, (*keys, "value"), old, value_of(outcome.table))
    if "naive" not in keys:
        job.revision.put(path, (*keys, "engine"), truth.engine or MISSING, outcome.version)
