"""Synthetic Claude Code transcripts, each different, and a results folder that holds them."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

from msgspec import structs

from benchmarks.suites import cases_of
from benchmarks.timing import Job, runner
from casekit.oracle.answers import fabricated_answer, oracle_answer
from casekit.results.folder import read_meta, trial_folders, write_record
from casekit.suite.case import Case

BYTES = 130_000
CALLS = 25

_MODEL = "claude-opus-4-1"
_SLICES = ("Choreographer#doFrame", "binder transaction", "inflate", "DrawFrame", "traversal")
_THREADS = ("RenderThread", "surfaceflinger", "HeapTaskDaemon", "Jit thread pool", "binder:612_2")
_TABLES = ("slice", "thread_slice", "sched", "thread_state", "android_startups", "counter")
_REMARKS = (
    "Let me look at what the trace holds first.",
    "That table is missing, so I will include the module and try again.",
    "The main thread stands out here. Next I will break its time down by state.",
    "I want to check this against the scheduling data before I rely on it.",
)
_ASIDES = (
    "`{slice}` on {thread} ran {count} times and took {ms} ms in all, {share}% of the window.",
    "For context, {thread} was runnable for {ms} ms, which is too little to matter here.",
    "I also saw {count} `{slice}` slices; the slowest was {ms} ms and the median {share} ms.",
    "Moving `{slice}` off {thread} might save roughly {share} ms, but that is an estimate.",
)


def answer(case: Case, random: Random, size: int = 1500) -> str:
    """Markdown of about `size` characters. Most have the right facts, all among other numbers."""
    facts = oracle_answer(case) if random.random() < 0.7 else fabricated_answer(case)
    text = f"## Summary\n\n{facts}\n"
    while len(text) < size:
        text += "\n## Details\n\n| Slice | Thread | Count | Total (ms) |\n|---|---|---:|---:|\n"
        for _ in range(4):
            text += "| `{slice}` | {thread} | {count} | {ms} |\n".format(**_figures(random))
        text += "\n" + "".join(f"- {aside.format(**_figures(random))}\n" for aside in _ASIDES)
    return text


def _figures(random: Random) -> dict[str, object]:
    return {
        "slice": random.choice(_SLICES),
        "thread": random.choice(_THREADS),
        "count": random.randrange(2, 900),
        "ms": round(random.uniform(0.5, 400), 2),
        "share": round(random.uniform(1, 40), 1),
    }


class Transcripts:
    def __init__(self) -> None:
        self.random = random = Random(1)
        row = '{}, {},"{slice}","{thread}",{count},{ms}'
        self.rows = [
            row.format(number, random.randrange(10**14), **_figures(random))
            for number in range(20_000)
        ]

    def of(self, case: Case) -> str:
        final = answer(case, self.random)
        events = [
            {"type": "system", "subtype": "init", "model": _MODEL, "tools": ["Bash", "Read"]},
            *(event for _ in range(CALLS) for event in self._turn()),
            self._said({"type": "text", "text": final}),
            self._result(final),
        ]
        session = self._id()
        events = [{**event, "session_id": session, "uuid": self._id()} for event in events]
        lines = [_line(event) for event in events]
        outputs = [index for index, event in enumerate(events) if "tool_use_result" in event]
        room, shares = BYTES - sum(map(len, lines)), [self.random.expovariate(1) for _ in outputs]
        for index, share in zip(outputs, shares, strict=True):
            # The CLI writes each output twice.
            size = room * share / sum(shares) / 2
            lines[index] = lines[index].replace("@ROWS@", json.dumps(self._csv(size))[1:-1])
        return "".join(lines)

    def _turn(self) -> Iterator[dict[str, Any]]:
        random, call = self.random, f"toolu_{self.random.getrandbits(96):024x}"
        table, name = random.choice(_TABLES), random.choice(_SLICES)
        sql = (
            f"SELECT name, count(*) AS n, sum(dur) / 1e6 AS ms FROM {table} WHERE name GLOB "
            f"'{name}*' AND ts > {random.randrange(10**14)} GROUP BY 1 ORDER BY ms DESC LIMIT 50"
        )
        command = f'trace_processor query ./trace.pftrace "{sql}" 2>&1 | head -60'
        arguments = {"command": command, "description": f"Sum {name} in {table}"}
        if random.random() < 0.5:
            yield self._said({"type": "text", "text": random.choice(_REMARKS)})
        yield self._said({"type": "tool_use", "id": call, "name": "Bash", "input": arguments})
        failed = random.random() < 0.1
        output = f"Error: no such table: {table}\n" * failed + "@ROWS@"
        block = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": failed}
        yield {
            "type": "user",
            "message": {"role": "user", "content": [block]},
            "parent_tool_use_id": None,
            "tool_use_result": {"stdout": output, "stderr": "", "interrupted": False},
        }

    def _said(self, block: dict[str, Any]) -> dict[str, Any]:
        usage = {
            "input_tokens": self.random.randrange(9),
            "cache_creation_input_tokens": self.random.randrange(3000),
            "cache_read_input_tokens": self.random.randrange(90_000),
            "output_tokens": self.random.randrange(400),
            "service_tier": "standard",
        }
        message = {"id": f"msg_{self.random.getrandbits(96):024x}", "type": "message"}
        body = {"role": "assistant", "model": _MODEL, "content": [block], "stop_reason": None}
        return {
            "type": "assistant",
            "message": {**message, **body, "usage": usage},
            "parent_tool_use_id": None,
        }

    def _result(self, final: str) -> dict[str, Any]:
        tokens = {"inputTokens": self.random.randrange(10**6), "outputTokens": 6000}
        return {
            "type": "result",
            "subtype": "success",
            "is_error": False,
            "duration_ms": self.random.randrange(60_000, 400_000),
            "num_turns": CALLS + 1,
            "result": final,
            "total_cost_usd": self.random.uniform(0.3, 1.5),
            "modelUsage": {_MODEL: tokens},
        }

    def _csv(self, size: float) -> str:
        """About `size` bytes of a query's output, once its quotes and line ends are escaped."""
        count = round(size / 71)
        start = self.random.randrange(len(self.rows) - count)
        return "\n".join(self.rows[start : start + count])

    def _id(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))


def _line(event: dict[str, Any]) -> str:
    return json.dumps(event, ensure_ascii=False, separators=(",", ":")) + "\n"


def set_bash_graders(suite: Path, least: int) -> None:
    """A trial reads `sched` about four times, so a change of `least` changes many verdicts."""
    grader = f"---\ntype: bash\npattern: 'FROM\\s+sched\\b'\nmin: {least}\n---\nIt read sched.\n"
    for graders in suite.glob("cases/*/graders"):
        (graders / "queried.md").write_text(grader)


def graded_results(suite: Path, name: str, trials: int) -> Path:
    """Control trials lay out the folder, and each then gets a transcript in place of its answer."""
    cases, results = {case.id: case for case in cases_of(suite)}, suite / name
    conditions = {"baseline": {}, "skill": {"env": {"SKILL": "1"}}}
    (suite / "conditions.json").write_text(json.dumps({"conditions": conditions}))
    set_bash_graders(suite, 3)
    shutil.rmtree(results, ignore_errors=True)
    runs = trials // (len(cases) * len(conditions))
    run = runner("run", "--agent", "oracle", "--runs", runs, "--out", name)
    Job([run], suite, rf"scored trials \| {trials // 2}\b").run()
    transcripts = Transcripts()
    for _, case, _, folder in trial_folders(results):
        (folder / "transcript.jsonl").write_text(transcripts.of(cases[case]), "utf-8")
        meta = structs.replace(read_meta(folder), agent="claude", agent_key=None, model=_MODEL)
        write_record(folder / "meta.json", meta)
    Job([runner("grade", name, "--skip-llm")], suite, f"Graded {trials:,} trials").run()
    return results
