"""Timing whole processes in turns, and making sure that each did its job."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from casekit.errors import CasekitError

Word = str | int | Path

PLAIN = Path(__file__).with_name("plain")


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mib: float
    """Of the largest single process."""


@dataclass(frozen=True)
class Job:
    commands: Sequence[Sequence[Word]]
    """They run one after the other, and their times add up."""
    cwd: Path
    prints: str
    """A pattern for what they print when the job is done."""
    before: Callable[[], object] = lambda: None
    """Runs before each timing."""
    left_behind: Callable[[], bool] = lambda: True
    """Whether the files that the job writes are right."""
    exits: tuple[int, ...] = (0,)
    once: bool = False
    """It repeats the same work so often that one timing will do."""
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)

    def run(self) -> Timing:
        self.before()
        timings, outputs = zip(*map(self._time, self.commands), strict=True)
        if not re.search(self.prints, "".join(outputs)):
            raise _failed(self.commands[-1], f"did not print /{self.prints}/", outputs[-1])
        if not self.left_behind():
            raise _failed(self.commands[-1], "did not write what it should", outputs[-1])
        return Timing(
            sum(timing.wall for timing in timings),
            sum(timing.cpu for timing in timings),
            max(timing.peak_mib for timing in timings),
        )

    def _time(self, command: Sequence[Word]) -> tuple[Timing, str]:
        with tempfile.NamedTemporaryFile() as record:
            stopwatch = (sys.executable, "-IS", PLAIN / "stopwatch.py", record.name)
            done = subprocess.run(
                [*stopwatch, *map(str, command)],
                cwd=self.cwd,
                env={**os.environ, **self.env},
                input=self.stdin,
                capture_output=True,
                encoding="utf-8",
            )
            if done.returncode:
                raise _failed(command, "did not start", done.stderr)
            code, wall, cpu, peak_kib = map(float, record.read().split())
        if code not in self.exits:
            raise _failed(command, f"exited with {code:g}", done.stdout + done.stderr)
        return Timing(wall, cpu, peak_kib / 1024), done.stdout


def _failed(command: Sequence[Word], what: str, output: str) -> CasekitError:
    return CasekitError(f"`{shlex.join(map(str, command))}` {what}:\n{output[-3000:]}")


def in_turns(jobs: Sequence[Job], rounds: int) -> list[Timing]:
    """The medians of each job, which leave out a first round that had to fill caches."""
    timings: list[list[Timing]] = [[] for _ in jobs]
    for turn in range(rounds):
        for job, so_far in zip(jobs, timings, strict=True):
            if not job.once or turn == rounds // 2:
                so_far.append(job.run())
    return [
        Timing(
            median(timing.wall for timing in each),
            median(timing.cpu for timing in each),
            median(timing.peak_mib for timing in each),
        )
        for each in timings
    ]


def casekit(*arguments: Word) -> list[Word]:
    return [Path(sys.executable).with_name("casekit"), *arguments]


def runner(*arguments: Word) -> list[Word]:
    return [Path(sys.executable).with_name("runner"), *arguments]


def plain(script: str, *arguments: Word) -> list[Word]:
    return [sys.executable, PLAIN / f"{script}.py", *arguments]
