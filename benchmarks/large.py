"""The goals on large traces, each against one load of the trace."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.tables import Row, at_most, duration, goal, size, spent
from benchmarks.timing import Job, casekit, in_turns
from casekit.engine.compiled import compiled_file
from casekit.engine.loading import NARROW_TRACE_BYTES

_LOAD = "one load"
_QUERIES = [
    f"SELECT name, count(*) AS n FROM slice WHERE depth = {n} GROUP BY 1 ORDER BY n DESC LIMIT 5;"
    for n in range(10)
]


def _loading(bench: Bench, length: int) -> Job:
    command = casekit("query", bench.long_trace(length), "SELECT 6 * 7")
    return Job([command], bench.folder, "42", bench.forget)


def _mining(bench: Bench, length: int) -> tuple[Job, Job]:
    """`mine`, and the `validate` that follows it."""
    mine = bench.authoring([casekit("mine", bench.long_trace(length))], r"wrote \d+\.")
    return mine, Job([casekit("validate")], mine.cwd, r"(\d+) of \1 mutants killed")


def large(bench: Bench) -> Iterator[Row]:
    length = bench.sizes.large_trace
    trace, load, words = bench.long_trace(length), _loading(bench, length), size(length)
    shell = replace(load, commands=[casekit("query", trace)], stdin="\n".join(_QUERIES))
    shell = replace(shell, prints=r"(?s)(name +n\n.*){10}")
    again = replace(load, before=lambda: None)
    jobs = [load, again, shell, *_mining(bench, length)]
    loaded, repeated, piped, _, validated = in_turns(jobs, bench.sizes.rounds)
    yield at_most(1.3, f"ten piped queries, {words}", piped, _LOAD, loaded)
    yield at_most(0.25, f"a repeated `query`, {words}", repeated, _LOAD, loaded)
    yield at_most(0.25, f"`validate` after `mine`, {words}", validated, _LOAD, loaded)


def largest(bench: Bench) -> Iterator[Row]:
    length = 5 * bench.sizes.large_trace
    trace, words = bench.long_trace(length), size(length)
    mine, validate = _mining(bench, length)
    compiled_file(wide=length > NARROW_TRACE_BYTES)
    loaded = _loading(bench, length).run()
    inspected = Job([casekit("inspect", trace)], bench.folder, "top-slices", bench.forget).run()
    yield at_most(1.5, f"`inspect`, {words}", inspected, _LOAD, loaded)
    mined = mine.run()
    yield at_most(3, f"`mine`, {words}", mined, _LOAD, loaded)
    checked = replace(validate, commands=[casekit("validate", "--no-cache")]).run()
    cases = len(list(mine.cwd.glob("cases/*")))
    yield at_most(1, f"`validate --no-cache`, its {cases} cases", checked, "that `mine`", mined)
    stored = sum(file.stat().st_size for file in mine.cwd.rglob("*") if file.is_file())
    copies = stored / trace.stat().st_size
    result = f"{copies:.2f}×", goal("one copy", copies < 2)
    yield "that suite on disk", size(stored), "the trace", *result
    shutil.rmtree(mine.cwd)


def first_query(bench: Bench) -> Iterator[Row]:
    """The CPU time includes the optimising compiler, which goes on in the background."""
    later = replace(_loading(bench, 0), env={"CASEKIT_ENGINE_DIR": str(bench.folder / "engine")})
    first, second = later.run(), later.run()
    against, ratio = f"the second: {duration(second.wall)}", f"{first.wall / second.wall:.1f}×"
    yield "the first `query` after installing", spent(first), against, ratio, ""
