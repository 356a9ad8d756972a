"""A run's progress, as log records, which the commands show."""

import logging
import time
from dataclasses import dataclass, field
from datetime import timedelta

from casekit.results.cost import Cost
from casekit.results.gradings import Outcome
from casekit.results.records import Trial

LOGGED_TRIALS = 200
"""The log has a line for each of the first so many trials, and then one every few seconds."""
LOG_SECONDS = 5.0

log = logging.getLogger(__name__)
"""Each record has `status`, the progress in one line, and `routine`, unless it tells of a fault."""


@dataclass
class Progress:
    total: int | None
    """None where it depends on the results."""
    cost: Cost
    done: int = 0
    kept: int = 0
    """Of those done, the ones that were in the folder already."""
    unscored: int = 0
    started: float = field(default_factory=time.monotonic)
    logged: float = 0.0

    def reused(self, trial: Trial) -> None:
        self.unscored += trial.grading.outcome is not Outcome.SCORED
        self.done += 1
        self.kept += 1

    def finished(self, trial: Trial) -> None:
        now, faulty = time.monotonic(), trial.grading.outcome is not Outcome.SCORED
        self.done += 1
        self.unscored += faulty
        if faulty or self.done - self.kept <= LOGGED_TRIALS or now - self.logged >= LOG_SECONDS:
            self.logged, status = now, self.line()
            message = f"{trial.condition}/{trial.case}/run-{trial.run}: {_result(trial)} ({status})"
            log.info(message, extra={"status": status, "routine": not faulty})

    def refresh(self) -> None:
        status = self.line()
        log.debug(status, extra={"status": status, "routine": True})

    def line(self) -> str:
        done = f"{self.done:,}" if self.total is None else f"{self.done:,}/{self.total:,}"
        parts = [f"{done} done", f"{self.unscored:,} unscored", str(self.cost)]
        if self.total and self.kept < self.done < self.total:
            each = (time.monotonic() - self.started) / (self.done - self.kept)
            parts.append(f"{timedelta(seconds=round(each * (self.total - self.done)))} left")
        return ", ".join(parts)


def _result(trial: Trial) -> str:
    grading = trial.grading
    if grading.outcome is not Outcome.SCORED:
        return f"{grading.outcome}: {grading.reason}"
    return "no scored grader ran" if grading.score is None else f"score {grading.score:.2f}"
