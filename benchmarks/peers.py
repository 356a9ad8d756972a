"""The runner's own cost for each trial, beside Inspect and promptfoo. These rows go by CPU time."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from pathlib import Path

from benchmarks.bench import Bench, running
from benchmarks.judge import scripted_judge
from benchmarks.suites import empty_suite
from benchmarks.tables import Row, duration, goal, spent
from benchmarks.timing import PLAIN, Job, Word, in_turns, runner
from casekit.files import write_atomic

_ANSWER = "**com.example.app** had a cold start of 812 ms, mostly in `bindApplication`.\n\n"
_ANSWER += "| slice | time | where |\n|---|---|---|\n"
_ANSWER += "".join(
    f"| slice_{n:02} | {n * 3.7:.1f} ms | main thread, running |\n" for n in range(41)
)
_CLAIMS = "com.example.app", "cold", "812 ms"
_RUNS = 5
_edits = count()

_QUIET = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}


def _write_work(root: Path, cases: int, kind: str, as_facts: bool = False) -> None:
    """One set of cases for all three tools. They pass if the `kind` of start is cold."""
    prompts = [f"Question {number}: which app started slowly?" for number in range(cases)]
    patterns = {"app": r"com\.example\.app", "kind": rf"\b{kind}\b", "time": r"\b812 ms"}
    graders = {name: f"type: regex\npattern: '{each}'" for name, each in patterns.items()}
    if as_facts:
        graders = {
            "app": "type: name\nask: Which app?\nexpected: com.example.app",
            "kind": f"type: choice\nask: Which kind?\noptions: [cold, warm]\nexpected: {kind}",
            "time": "type: number\nask: How long?\nexpected: 812\nunit: ms",
        }
    note = f"Edit {next(_edits)}."  # Never seen before, so that no lint result is cached.
    for number, prompt in enumerate(prompts):
        write_atomic(root / f"cases/c{number}/prompt.md", f"{prompt}\n")
        for name, text in graders.items():
            write_atomic(root / f"cases/c{number}/graders/{name}.md", f"---\n{text}\n---\n{note}\n")
    write_atomic(
        agent := root / "agent.sh", f"#!/bin/sh\ncat <<'END'\n{_ANSWER}END\necho Process $$.\n"
    )
    agent.chmod(0o755)
    work = {"agent": str(agent), "prompts": prompts, "graders": patterns}
    write_atomic(root / "work.json", json.dumps(work))
    shutil.copy(PLAIN / "inspect_task.py", root)
    promptfoo = {
        "prompts": ["{{prompt}}"],
        "providers": [f"exec: {agent}"],
        "defaultTest": {"assert": [{"type": "regex", "value": p} for p in patterns.values()]},
        "tests": [{"vars": {"prompt": prompt}} for prompt in prompts],
    }
    write_atomic(root / "promptfoo.json", json.dumps(promptfoo))


def _programs(bench: Bench) -> dict[str, str]:
    """The peers that are installed. Without bubblewrap they cannot be kept off the network."""
    path = os.pathsep.join([*map(str, bench.peers), os.environ["PATH"]])
    found = {name: shutil.which(name.lower(), path=path) for name in ("Inspect", "promptfoo")}
    return {name: program for name, program in found.items() if program and shutil.which("bwrap")}


def _peer(root: Path, prints: str, *command: Word) -> Job:
    """With a scratch home, a clean environment, and no network but its own loopback."""
    (root / "home").mkdir(exist_ok=True)
    variables = {**_QUIET, "PATH": os.environ["PATH"], "HOME": root / "home", "LANG": "C.UTF-8"}
    alone = [str(shutil.which("bwrap")), "--dev-bind", "/", "/", "--unshare-net", "env", "-i"]
    return Job([[*alone, *(f"{k}={v}" for k, v in variables.items()), *command]], root, prints)


def _runs(bench: Bench, cases: int) -> dict[str, Job]:
    """By tool, a job that runs each case five times, two trials at a time."""
    root, trials = empty_suite(bench.folder / f"peers-{cases}"), cases * _RUNS
    _write_work(root, cases, "cold")
    options = "--agent", "command", "--agent-command", root / "agent.sh", "--jobs", 2
    jobs = {
        "sandboxed": running(root, trials, *options, "--judge", "none"),
        "bare": running(root, trials, *options, "--judge", "none", "--no-sandbox"),
    }
    programs = _programs(bench)
    if program := programs.get("Inspect"):
        flags = f"--epochs {_RUNS} --model none --max-samples 2 --display none --log-dir logs"
        jobs["Inspect"] = replace(
            _peer(root, "", program, "eval", "inspect_task.py", *flags.split()),
            before=lambda: shutil.rmtree(root / "logs", ignore_errors=True),
            left_behind=partial(_inspect_scored, root, program, trials),
        )
    if program := programs.get("promptfoo"):
        flags = f"-c promptfoo.json -j 2 --repeat {_RUNS} --no-cache --no-table --no-progress-bar"
        jobs["promptfoo"] = _peer(root, rf"\b{trials:,} passed", program, "eval", *flags.split())
    return jobs


def _inspect_log(root: Path) -> Path:
    return next(root.glob("logs/*.eval"))


def _inspect_scored(root: Path, program: str, trials: int) -> bool:
    """Raises CasekitError unless the log has every trial, scored by today's patterns."""
    accuracy = int("cold" in json.loads((root / "work.json").read_bytes())["graders"]["kind"])
    header = (
        rf'(?s)"completed_samples": {trials},.*"name": "kind",[^}}]*}}[^}}]*"value": {accuracy}'
    )
    _peer(root, header, program, "log", "dump", "--header-only", _inspect_log(root)).run()
    return True


def trials(bench: Bench) -> Iterator[Row]:
    """The difference between a large run and a small one, so that starting up does not count."""
    few, many = 2, bench.sizes.cases // 2
    small, large = _runs(bench, few), _runs(bench, many)
    timings = in_turns([*small.values(), *large.values()], bench.sizes.rounds)
    each = {
        name: (more.cpu - less.cpu) / (many - few) / _RUNS
        for name, less, more in zip(small, timings, timings[len(small) :], strict=False)
    }
    bare, sandboxed = each.pop("bare"), each.pop("sandboxed")
    for name, theirs in each.items():
        result = f"{bare / theirs:.2f}×", goal("≤0.5×", bare <= theirs / 2)
        yield "each further trial, no sandbox", _cpu(bare), f"{name}: {_cpu(theirs)}", *result
    result = f"{sandboxed / bare:.2f}×", goal("≤30 ms", sandboxed <= 0.03)
    yield "each further trial, sandboxed", _cpu(sandboxed), f"no sandbox: {_cpu(bare)}", *result


def _cpu(seconds: float) -> str:
    return f"CPU {duration(seconds)}"


def regrade(bench: Bench) -> Iterator[Row]:
    """Before each timing, a grader of every case changes so that its verdict does."""
    cases, program = bench.sizes.cases // 2, _programs(bench).get("Inspect")
    total, jobs = cases * _RUNS, []
    for as_facts in (False, True):
        root = empty_suite(bench.folder / f"regraded-{as_facts}")
        _write_work(root, cases, "cold", as_facts)
        options = "--agent", "command", "--agent-command", root / "agent.sh", "--no-sandbox"
        with scripted_judge(_CLAIMS) as judge:
            running(root, total, *options, *judge).run()
        changed = re.escape(f"Graded {total:,} trials, and {total:,} verdicts changed")
        job = Job([runner("grade", "out", "--skip-llm")], root, changed)
        jobs.append(_after_a_change(job, cases, as_facts))
    if program:
        (run := _runs(bench, cases)["Inspect"]).run()
        flags = "--scorer inspect_task.py@patterns --action overwrite --overwrite --display none"
        job = _peer(run.cwd, "", program, "score", _inspect_log(run.cwd), *flags.split())
        jobs.append(_after_a_change(replace(job, left_behind=run.left_behind), cases, False))
    timings = in_turns(jobs, bench.sizes.rounds)
    for ours, graders in zip(timings, ("patterns", "stored claims"), strict=False):
        work = f"`grade`, {total} trials, {graders}"
        if program:
            ratio = timings[-1].cpu / ours.cpu
            result = f"{ratio:.1f}× faster", goal("≥5×", ratio >= 5)
            yield work, spent(ours), f"Inspect: {_cpu(timings[-1].cpu)}", *result
        else:
            yield work, spent(ours), "Inspect is not installed", "", ""


def _after_a_change(job: Job, cases: int, as_facts: bool) -> Job:
    kinds = cycle(("warm", "cold"))
    return replace(job, before=lambda: _write_work(job.cwd, cases, next(kinds), as_facts))
