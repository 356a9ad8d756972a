"""Where attempts run and the judge is asked."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from casekit.grading.check import Question
from runner.planning.preflight import preflight
from runner.scoring.judge import JudgeSpec
from runner.scoring.verdicts import Ruling, ask_judge
from runner.trials.attempt import Attempt, AttemptSpec, run_attempt


@dataclass(frozen=True)
class Placed:
    """An attempt, and where it ran."""

    attempt: Attempt
    assets: tuple[Path, ...]
    worker: str | None = None


class Machines(Protocol):
    @property
    def jobs(self) -> int:
        """How many trials to run at a time, unless the user says."""

    def preflight(self, specs: Sequence[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
        """Raises CasekitError, or returns what the user should know."""

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Placed:
        """Calls `storing`, and then leaves the attempt's files in `folder`."""

    def ask(self, judge: JudgeSpec, question: Question) -> Ruling: ...

    def cancel(self) -> None:
        """Makes all calls that are under way raise Cancelled."""


class ThisMachine:
    jobs = 3

    def __init__(self) -> None:
        self._cancelled = threading.Event()

    def preflight(self, specs: Sequence[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
        return preflight(specs, judge)

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Placed:
        return Placed(run_attempt(spec, folder, self._cancelled, storing), spec.condition.assets)

    def ask(self, judge: JudgeSpec, question: Question) -> Ruling:
        return ask_judge(judge, question, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()
