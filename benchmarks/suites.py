"""Suites to time commands on: the cases that `mine` writes, and as many more as are asked for."""

import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from benchmarks.timing import Job, Word, casekit
from casekit import cache
from casekit.authoring.contents import read_contents
from casekit.authoring.derive import derive
from casekit.authoring.draft import Draft
from casekit.authoring.own_query import OwnQuery
from casekit.authoring.recipe import Catalog
from casekit.authoring.request import Request
from casekit.authoring.store import save
from casekit.engine.evaluate import CachedTrace, routes_of
from casekit.engine.table import Table
from casekit.errors import CasekitError
from casekit.suite.case import Case
from casekit.suite.load import load_case, load_suite

# SQL that lists things in a trace, and the question and the query of a case about one of them.
_QUESTIONS = (
    (
        "SELECT name FROM slice WHERE dur > 1e5 AND name GLOB '[A-Za-z]*' AND length(name) < 60 "
        "AND name NOT GLOB '*[''{}]*' GROUP BY name ORDER BY sum(dur) DESC, name",
        "How long do the slices named {} take in all?",
        "SELECT round(sum(dur) / 1e6, 3) AS total_ms FROM slice WHERE name = '{}' AND dur > 0",
    ),
    (
        "SELECT tid FROM sched JOIN thread USING (utid) WHERE tid > 0 "
        "GROUP BY tid HAVING sum(dur) > 1e5 ORDER BY sum(dur) DESC, tid",
        "For how long was the thread with tid {} on a CPU?",
        "SELECT round(sum(dur) / 1e6, 3) AS running_ms\n"
        "FROM sched JOIN thread USING (utid) WHERE tid = {} AND dur > 0",
    ),
    (
        "INCLUDE PERFETTO MODULE slices.with_context; SELECT tid FROM thread_slice WHERE tid > 0 "
        "GROUP BY tid HAVING max(dur) > 1e5 ORDER BY count(*) DESC, tid",
        "Which is the longest slice of the thread with tid {}, and how long is it?",
        "INCLUDE PERFETTO MODULE slices.with_context;\n"
        "SELECT name, round(dur / 1e6, 3) AS duration_ms\n"
        "FROM thread_slice WHERE tid = {} ORDER BY dur DESC, id LIMIT 1",
    ),
)


def cases_of(suite: Path) -> list[Case]:
    loaded = load_suite(suite)
    return [load_case(folder, loaded.variables) for folder in loaded.case_folders()]


def trace_of(case: Case) -> Path:
    return case.files[0].path


def empty_suite(root: Path) -> Path:
    """A repository of its own, so that `{repo}` is the same wherever the scratch folder lies."""
    shutil.rmtree(root, ignore_errors=True)
    subprocess.run(["git", "init", "--quiet", root], check=True)
    return root


def mined_suite(root: Path, traces: Path) -> Path:
    empty_suite(root)
    shutil.copytree(traces, root / "traces", copy_function=shutil.copyfile)
    (root / "traces").chmod(0o755)
    Job([casekit("mine", "traces")], root, r"wrote \d+").run()
    return root


def richest_traces(cases: Sequence[Case], number: int) -> list[Path]:
    """Those that gave the most cases, and of equals the larger."""
    counts = Counter(map(trace_of, cases))
    return sorted(counts, key=lambda trace: (-counts[trace], -trace.stat().st_size))[:number]


def filled_suite(root: Path, mined: Sequence[Case], traces: Sequence[Path], size: int) -> Path:
    """The mined cases of `traces`, and up to `size` cases that each have a query of their own."""
    empty_suite(root)
    (root / "traces").mkdir()
    copies = [shutil.copyfile(trace, root / "traces" / trace.name) for trace in traces]
    kept = [case for case in mined if trace_of(case) in traces][: size // 2]
    for case in kept:
        shutil.copytree(case.folder, root / "cases" / case.id)
    suite = load_suite(root)
    with ExitStack() as stack:
        opened = [stack.enter_context(CachedTrace(copy)) for copy in copies]
        asked = zip_longest(*(_asked(trace, *each) for each in _QUESTIONS for trace in opened))
        own = list(islice(filter(None, chain.from_iterable(asked)), size - len(kept)))
        if len(kept) + len(own) < size:
            raise CasekitError(f"The traces hold too little for {size} cases. Give larger ones.")
        for number, draft in enumerate(own):
            save(draft, suite.cases_folder / f"own-{number:04}", suite, force=False)
    return root


def _asked(trace: CachedTrace, things: str, question: str, sql: str) -> Iterator[Draft]:
    for (thing,) in trace.query(things).rows:
        with suppress(CasekitError):  # Not every name makes a sound case.
            query = OwnQuery(sql.format(thing) + "\n")
            yield derive(Request(query, question=question.format(thing)), [trace])


def part_of(suite: Path, root: Path, size: int) -> Path:
    """Evenly spaced cases, so that the part has the mix of the whole."""
    shutil.copytree(suite / "traces", empty_suite(root) / "traces")
    folders = load_suite(suite).case_folders()
    for folder in folders[:: -(len(folders) // size)][:size]:
        shutil.copytree(folder, root / "cases" / folder.name)
    return root


def spoil_a_query(case: Case) -> None:
    """After this, only running the query shows that its recorded value is wrong."""
    for grader in case.graders:
        grader.path.write_text(grader.path.read_text("utf-8").replace("/ 1e6", "/ 2e6"), "utf-8")


def truth_queries(case: Case) -> list[str]:
    blocks = (route for g in case.graders for truth in g.truth for route in routes_of(truth))
    return list(dict.fromkeys(block.sql for block in blocks))


@dataclass(frozen=True)
class Origin:
    """What a mined case was made from."""

    id: str
    trace: Path
    recipe: str
    process: str | None
    trap: bool

    @classmethod
    def of(cls, case: Case, traces: Path) -> "Origin":
        record = case.recipe or {}
        trace = traces / trace_of(case).relative_to(case.folder.parents[1] / "traces")
        process = str(record["process"]) if "process" in record else None
        return cls(case.id, trace, record["name"], process, "trap" in record)

    @property
    def new(self) -> list[Word]:
        command = casekit("new", self.id, "--trace", self.trace, "--recipe", self.recipe)
        return (
            command + (["--process", self.process] if self.process else []) + ["--trap"] * self.trap
        )

    def recipe_queries(self, suite: Path) -> list[str]:
        """The recipe's own SQL, with its placeholders filled in."""
        request = Request(Catalog.of_suite(suite).load(self.recipe), self.process)
        with cache.bypassed(), _Overheard(self.trace) as trace:
            read_contents(trace)
            before = set(trace.queries)
            derive(request, [trace])
        return [sql for sql in dict.fromkeys(trace.queries) if sql not in before]


class _Overheard(CachedTrace):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.queries: list[str] = []

    def _result(self, sql: str) -> Table:
        self.queries.append(sql)
        return super()._result(sql)
