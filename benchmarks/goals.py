"""The goals of everyday commands, each against a baseline."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from benchmarks import suites, transcripts
from benchmarks.bench import Bench, regrading, running, validating
from benchmarks.tables import Row, at_most, faster, size
from benchmarks.timing import Job, casekit, in_turns, plain, runner
from casekit.files import write_atomic
from casekit.hashing import SETTLED_NS

_IMPORTS = "import click, yaml, jsonschema"
_PROMPT = "How large is ./trace.pftrace?"


def _against_imports(bench: Bench, goal: float, jobs: dict[str, Job]) -> Iterator[Row]:
    imports = Job([[sys.executable, "-c", _IMPORTS]], bench.folder, "^$")
    theirs, *timings = in_turns([imports, *jobs.values()], 5 * bench.sizes.rounds)
    for work, ours in zip(jobs, timings, strict=True):
        yield at_most(goal, work, ours, "imports", theirs)


def validate_uncached(bench: Bench) -> Iterator[Row]:
    """The suite has one wrong value, which has to be found."""
    suite = suites.part_of(bench.suite, bench.folder / "spoilt", bench.sizes.cases)
    suites.spoil_a_query(next(case for case in suites.cases_of(suite) if case.id == "own-0000"))
    cases = suites.cases_of(suite)
    found = rf"(?s)error\[wrong-value\].*\n{len(cases):,} cases: \d errors?, .* mutants killed"
    validate = replace(validating(suite, "--no-cache"), prints=found, exits=(1,))
    loads = [(suites.trace_of(case), suites.truth_queries(case)) for case in cases]
    every_result = rf"\A(\[.*\]\n){{{len(cases)}}}\Z"
    script = Job([bench.plain_queries("cases", loads)], bench.folder, every_result, once=True)
    ours, theirs = in_turns([validate, script], bench.sizes.rounds)
    work = f"`validate --no-cache`, {len(cases)} cases"
    yield faster(10, work, ours, "a load per case", theirs)


def validate_unchanged(bench: Bench) -> Iterator[Row]:
    work = f"`validate`, {bench.sizes.cases} unchanged cases"
    yield from _against_imports(bench, 3, {work: validating(bench.suite)})


def grade(bench: Bench) -> Iterator[Row]:
    count = bench.sizes.transcripts
    script = Job([plain("parse", bench.results)], bench.folder, f"Parsed {count} ")
    ours, theirs = in_turns([regrading(bench.results), script], bench.sizes.rounds)
    yield at_most(3, f"`grade`, {count:,} long transcripts", ours, "`json.loads`", theirs)


def start_up(bench: Bench) -> Iterator[Row]:
    jobs = {
        "`casekit --help`": Job([casekit("--help")], bench.folder, "Commands:"),
        "`runner --help`": Job([runner("--help")], bench.folder, "Commands:"),
        "`try`": trying(bench, 1500),
    }
    yield from _against_imports(bench, 1.5, jobs)


def trying(bench: Bench, characters: int) -> Job:
    case, file = bench.numeric[0], bench.folder / f"answer-{characters}.md"
    file.write_text(transcripts.answer(case, Random(1), characters), "utf-8")
    verdicts = r"(?s)(pass|FAIL).*(pass|FAIL)"
    return Job([casekit("try", case.id, file)], case.folder.parents[1], verdicts, exits=(0, 1))


def new(bench: Bench) -> Iterator[Row]:
    """One case from each of the four traces, by different recipes where they have them."""
    chosen: dict[Path, suites.Origin] = {}
    for case in bench.numeric:
        origin, used = suites.Origin.of(case, bench.traces), {o.recipe for o in chosen.values()}
        if suites.trace_of(case) in bench.four_traces and origin.recipe not in used:
            chosen.setdefault(origin.trace, origin)
    origins = list(chosen.values())
    scripts = [
        bench.plain_queries(each.id, [(each.trace, each.recipe_queries(bench.folder))])
        for each in origins
    ]
    script = Job(scripts, bench.folder, rf"\A(\[.*\(.*\]\n){{{len(origins)}}}\Z")
    commands = bench.authoring([each.new for each in origins], rf"(?s)(Wrote .*){{{len(origins)}}}")
    ours, theirs = in_turns([commands, script], bench.sizes.rounds)
    work = f"`new`, on {len(origins)} traces"
    yield at_most(1.5, work, ours, "load and SQL", theirs)


def mine(bench: Bench) -> Iterator[Row]:
    cases = len(bench.mined)
    news = [suites.Origin.of(case, bench.traces).new for case in bench.mined]
    one_by_one = replace(bench.authoring(news, rf"\A(Wrote .*\n(  .*\n)*){{{cases}}}\Z"), once=True)
    at_once = bench.authoring([casekit("mine", bench.traces)], rf": wrote {cases}\.")
    ours, theirs = in_turns([at_once, one_by_one], bench.sizes.rounds)
    yield faster(4, f"`mine`, {cases} cases", ours, "`new` for each", theirs)


def large_input(bench: Bench) -> Iterator[Row]:
    """The first round also hashes the input."""
    count, sizes = bench.sizes.cases // 4, (10**6, 10 * bench.sizes.large_trace)
    roots = [_measuring_suite(bench.folder / f"input-{each}", each) for each in sizes]
    time.sleep(SETTLED_NS / 1e9)  # The hash of a newer file is not remembered.
    options = "--agent", "command", "--agent-command", "sh agent.sh", "--jobs", 1
    small, large = in_turns([running(root, count, *options) for root in roots], bench.sizes.rounds)
    shutil.rmtree(roots[1])
    work = f"`run`, {count} sandboxed trials, {size(sizes[1])} input"
    # Two runs of one job differ by up to a tenth.
    yield at_most(1.1, work, large, f"{size(sizes[0])} input", small)


def _measuring_suite(root: Path, input_bytes: int) -> Path:
    """One case, whose agent passes only if it sees the whole input."""
    block, case = Random(1).randbytes(10**6), suites.empty_suite(root) / "cases/size"
    with (root / "trace.pftrace").open("wb") as trace:
        trace.writelines([block] * (input_bytes // len(block)))
        # Or else the disk would still be writing it while trials are timed.
        os.fsync(trace.fileno())
    write_atomic(root / "agent.sh", "read -r prompt\nwc -c < trace.pftrace\n")
    files = "files: [{src: '{repo}/trace.pftrace', dst: trace.pftrace}]"
    write_atomic(case / "prompt.md", f"---\n{files}\n---\n{_PROMPT}\n")
    grader = f"---\ntype: regex\npattern: '\\b{input_bytes}\\b'\n---\nThe size.\n"
    write_atomic(case / "graders/size.md", grader)
    return root
