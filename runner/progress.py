"""Progress on standard error: one live line on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from casekit.results.cost import Cost
from casekit.results.gradings import Outcome
from casekit.results.records import Trial
from casekit.text import printable

if TYPE_CHECKING:
    from rich.status import Status

LOGGED_TRIALS = 200
"""A log has a line for each of the first so many trials, and then one every few seconds."""
LOG_SECONDS = 5.0


def say(message: str) -> None:
    # Looked up at each call, because a live display stands in for the stream while it lasts.
    click.echo(printable(message), file=sys.stderr)


@dataclass
class Progress:
    total: int | None
    """None where it depends on the results."""
    cost: Cost
    live: "Status | None" = None
    done: int = 0
    kept: int = 0
    """Of those done, the ones that were in the folder already."""
    unscored: int = 0
    started: float = field(default_factory=time.monotonic)
    logged: float = 0.0

    def spent(self, cost: Cost) -> None:
        self.cost += cost

    def passed_over(self, trial: Trial) -> None:
        self.unscored += trial.grading.outcome is not Outcome.SCORED
        self.done += 1
        self.kept += 1

    def finished(self, trial: Trial) -> None:
        grading, now = trial.grading, time.monotonic()
        faulty = grading.outcome is not Outcome.SCORED
        self.done += 1
        self.unscored += faulty
        self.refresh()
        quiet = self.done - self.kept > LOGGED_TRIALS and now - self.logged < LOG_SECONDS
        if faulty or not (self.live or quiet):
            self.logged = now
            say(f"{trial.condition}/{trial.case}/run-{trial.run}: {_result(trial)} ({self.line()})")

    def refresh(self) -> None:
        if self.live:
            self.live.update(self.line())

    def line(self) -> str:
        done = f"{self.done:,}" if self.total is None else f"{self.done:,}/{self.total:,}"
        parts = [f"{done} done", f"{self.unscored:,} unscored", str(self.cost)]
        if self.total and self.kept < self.done < self.total:
            each = (time.monotonic() - self.started) / (self.done - self.kept)
            parts.append(f"{timedelta(seconds=round(each * (self.total - self.done)))} left")
        return ", ".join(parts)


@contextmanager
def shown_progress(total: int | None, cost: Cost) -> Iterator[Progress]:
    progress = Progress(total, cost)
    if not sys.stderr.isatty():
        yield progress
        return
    from rich.console import Console

    with Console(stderr=True).status(progress.line()) as progress.live:
        yield progress


def _result(trial: Trial) -> str:
    grading = trial.grading
    if grading.outcome is not Outcome.SCORED:
        return f"{grading.outcome}: {grading.reason}"
    return "no scored grader ran" if grading.score is None else f"score {grading.score:.2f}"
