"""What the benchmarks share: their sizes, and inputs that are made once."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import suites, transcripts
from benchmarks.long_trace import write_long_trace
from benchmarks.timing import Job, Word, casekit, plain, runner
from casekit.errors import CasekitError
from casekit.results.folder import read_trials
from casekit.suite.case import Case


@dataclass(frozen=True)
class Sizes:
    rounds: int
    cases: int
    transcripts: int
    large_trace: int
    fleet_trials: int


FULL = Sizes(3, 200, 1000, 100 * 10**6, 10_000)
TINY = Sizes(1, 10, 40, 10**6, 10)

_UNSET = "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "CASEKIT_TRACE_PROCESSOR", "OPENAI_API_KEY"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Also keeps the result cache and the bytecode, which a pip install would have compiled."""
    with TemporaryDirectory(prefix="casekit-bench-") as name:
        folder = Path(name).resolve()
        os.environ["CASEKIT_CACHE_DIR"] = str(folder / "cache")
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        os.environ["no_proxy"] = "127.0.0.1"
        for variable in _UNSET:
            os.environ.pop(variable, None)
        yield folder


@dataclass
class Bench:
    folder: Path
    traces: Path
    sizes: Sizes
    peers: Sequence[Path]
    """Folders to look for Inspect and promptfoo in, before PATH."""

    def long_trace(self, length: int) -> Path:
        """About `length` bytes, from the first of the traces that has an app start."""
        out = self.folder / f"long-{length}.pftrace"
        starts = [case for case in self.mined if "startup" in case.tags and "trap" not in case.tags]
        if not starts:
            raise CasekitError(f"{self.traces}: no trace has an app start. Add one that does.")
        return out if out.exists() else write_long_trace(suites.trace_of(starts[0]), out, length)

    @cached_property
    def mined(self) -> list[Case]:
        return suites.cases_of(suites.mined_suite(self.folder / "mined", self.traces))

    @cached_property
    def four_traces(self) -> list[Path]:
        return suites.richest_traces(self.mined, 4)

    @cached_property
    def suite(self) -> Path:
        root = self.folder / "suite"
        return suites.filled_suite(root, self.mined, self.four_traces, self.sizes.cases)

    @cached_property
    def small_suite(self) -> Path:
        return suites.part_of(self.suite, self.folder / "small", self.sizes.cases // 10)

    @cached_property
    def numeric(self) -> list[Case]:
        """The mined cases that have a name grader and a number grader."""
        types = {"name", "number"}
        return [case for case in self.mined if types <= {grader.type for grader in case.graders}]

    @cached_property
    def graded_suite(self) -> Path:
        root = suites.empty_suite(self.folder / "graded")
        (root / "traces").symlink_to(suites.trace_of(self.mined[0]).parent)
        for case in self.numeric[: self.sizes.cases // 20 or 1]:
            shutil.copytree(case.folder, root / "cases" / case.id)
        return root

    @cached_property
    def results(self) -> Path:
        return transcripts.graded_results(self.graded_suite, "all", self.sizes.transcripts)

    @cached_property
    def small_results(self) -> Path:
        return transcripts.graded_results(self.graded_suite, "few", self.sizes.transcripts // 10)

    def forget(self) -> None:
        """Empties the result cache. The compiled engine is kept elsewhere, and stays."""
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def authoring(self, commands: Sequence[Sequence[Word]], prints: str) -> Job:
        """In an empty suite, with nothing cached."""
        root = self.folder / "empty"

        def before() -> None:
            self.forget()
            suites.empty_suite(root)

        return Job(commands, root, prints, before, lambda: bool(suites.cases_of(root)))

    def plain_queries(self, name: str, loads: Sequence[tuple[Path, list[str]]]) -> list[Word]:
        file = self.folder / f"{name}.json"
        file.write_text(json.dumps([(str(trace), queries) for trace, queries in loads]))
        return plain("queries", file)


def validating(suite: Path, *options: str) -> Job:
    cases = len(list(suite.glob("cases/*")))
    return Job([casekit("validate", *options)], suite, rf"\n{cases:,} cases?: ")


def regrading(results: Path) -> Job:
    """Before each timing, a grader of every case is changed so that verdicts change."""
    trials, least = len(list(results.glob("*/*/run-*"))), cycle((6, 3))
    command = runner("grade", results.name, "--skip-llm")
    transcripts.set_bash_graders(results.parent, 3)
    Job([command], results.parent, f"Graded {trials:,} trials").run()

    changed = rf"Graded {trials:,} trials, and [\d,]+ verdicts? changed"
    return Job(
        [command],
        results.parent,
        changed,
        lambda: transcripts.set_bash_graders(results.parent, next(least)),
    )


def running(suite: Path, trials: int, *options: Word) -> Job:
    """Into a new folder each time. Every trial must pass, or have only a judge's graders."""
    out = suite / "out"

    def passed() -> bool:
        scores = [trial.grading.score for trial in read_trials(out)]
        return len(scores) == trials and 1 in scores and set(scores) <= {1, None}

    def set_aside() -> None:
        """Some file systems are slow to create files right after thousands were deleted."""
        if out.exists():
            out.rename(mkdtemp(prefix="earlier-", dir=suite.parent))

    runs = trials // len(list(suite.glob("cases/*")))
    return Job(
        [runner("run", "--out", out, "--runs", runs, *options)],
        suite,
        "Eval report",
        set_aside,
        passed,
    )
