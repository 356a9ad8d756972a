"""Each command, on the usual size of it and on ten times that."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks.bench import Bench, regrading, running, validating
from benchmarks.goals import trying
from benchmarks.judge import scripted_judge
from benchmarks.suites import empty_suite
from benchmarks.tables import Row, duration, goal, size
from benchmarks.timing import Job, casekit, in_turns, runner
from casekit.files import write_atomic
from casekit.synth import SCENARIOS, synthesize

HEADING = ("command", "usual input", "takes", "time at 10×", "memory at 10×")

Jobs = Iterator[tuple[str, str, Job]]
"""Commands, each with its input in words and its job."""

_QUERY = "SELECT name, count(*) AS n, sum(dur) FROM slice GROUP BY name ORDER BY n DESC"
_GRADING = """
import casekit, sys
for n in range(int(sys.argv[2])):
    assert casekit.grade(sys.argv[1], f"It took {n} ms.").verdicts
print("Graded")
"""


def growth(bench: Bench) -> Iterator[Row]:
    for kind in _KINDS:
        for (command, usual, job), (_, _, larger) in zip(
            kind(bench, 1), kind(bench, 10), strict=True
        ):
            small, large = in_turns([job, larger], bench.sizes.rounds)
            time, memory = large.wall / small.wall, large.peak_mib / small.peak_mib
            ratios = (goal(f"{ratio:.1f}×", ratio <= 10) for ratio in (time, memory))
            yield f"`{command}`", usual, duration(small.wall), *ratios


def _on_a_trace(bench: Bench, times: int) -> Jobs:
    length = bench.sizes.large_trace * times // 25
    trace, usual = bench.long_trace(length), size(length)
    query = Job([casekit("query", trace, _QUERY)], bench.folder, r"sum\(dur\)", bench.forget)
    yield "query", usual, query
    yield "inspect", usual, replace(query, commands=[casekit("inspect", trace)], prints="startup")
    yield "new", usual, bench.authoring([casekit("new", "top-slices", "--trace", trace)], "Wrote")


def _on_traces(bench: Bench, times: int) -> Jobs:
    folder, scenarios = (
        bench.folder / f"traces-{times}",
        list(SCENARIOS)[: bench.sizes.cases // 50 or 1],
    )
    for scenario in scenarios:
        for seed in range(times):
            write_atomic(folder / f"{scenario}-{seed}.pftrace", synthesize(scenario, seed).data)
    job = bench.authoring([casekit("mine", folder)], f"from {len(scenarios) * times:,} trace")
    yield "mine", f"{len(scenarios)} synthetic traces", job


def _on_an_answer(bench: Bench, times: int) -> Jobs:
    yield "try", "3 KB", trying(bench, 3000 * times)


def _on_cases(bench: Bench, times: int) -> Jobs:
    suite = bench.suite if times > 1 else bench.small_suite
    cases, out = bench.sizes.cases * times // 10, bench.folder / "exported"
    usual = f"{cases} cases"
    yield "validate --no-cache", usual, validating(suite, "--no-cache")
    yield "validate", f"{cases} unchanged cases", validating(suite)
    yield "refresh", usual, Job([casekit("refresh")], suite, rf"\b{cases:,} case", bench.forget)
    export = Job(
        [casekit("export", out)],
        suite,
        rf"\b{cases:,} case",
        lambda: shutil.rmtree(out, ignore_errors=True),
    )
    yield "export", usual, export
    trials = 5 * cases
    yield "run", f"{trials} control trials", running(suite, trials, "--agent", "oracle")
    with scripted_judge() as judge:
        # It exits 1, since a judge that passes everything fails the audit.
        audit = Job([runner("audit", *judge)], suite, r"reader.* \d+ ?(/|of) ?\d+", exits=(1,))
        yield "audit", usual, audit
    case = bench.numeric[0].folder
    script = [sys.executable, "-c", _GRADING, str(case), str(trials)]
    yield "casekit.grade()", f"{trials} calls", Job([script], case.parents[1], "^Graded")


def _on_an_agent(bench: Bench, times: int) -> Jobs:
    """Control agents are never evidence, so a shell script fails each case in the sandbox."""
    cases = (bench.sizes.cases // 40 or 1) * times
    suite = empty_suite(bench.folder / f"calibrated-{times}")

    def before() -> None:
        empty_suite(suite)
        for number in range(cases):
            case = suite / f"cases/square-{number}"
            write_atomic(case / "prompt.md", f"---\nname: A square\n---\nWhat is {number}²?\n")
            grader = f"---\ntype: number\nexpected: {number**2}\nunit: count\n---\nThe square.\n"
            write_atomic(case / "graders/square.md", grader)

    job = Job(
        [runner("calibrate", "--agent", "command", "--agent-command", "echo No idea.")],
        suite,
        "informative",
        before,
        lambda: len(list(suite.glob("cases/*/baseline.json"))) == cases,
    )
    yield "calibrate", f"{cases} cases", job


def _on_results(bench: Bench, times: int) -> Jobs:
    results = bench.results if times > 1 else bench.small_results
    trials = bench.sizes.transcripts * times // 10
    usual, counted = f"{trials} trials", rf"scored trials \| {trials // 2}\b"
    yield "grade --skip-llm", usual, regrading(results)
    for command in ("report", "compare"):
        yield command, usual, Job([runner(command, results)], bench.folder, counted)
    yield "review", usual, Job([runner("review", results)], bench.folder, "no such table")
    label = runner("label", next(results.glob("*/*/run-*")), "queried", "pass", "--why", "It did.")
    yield "label", usual, Job([label], bench.folder, "-> pass")


_KINDS: tuple[Callable[[Bench, int], Jobs], ...] = (
    _on_a_trace,
    _on_traces,
    _on_an_answer,
    _on_cases,
    _on_an_agent,
    _on_results,
)
