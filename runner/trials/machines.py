"""Where attempts run and the judge is asked."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from runner.agents import load_agent
from runner.planning.judge import JudgeSpec
from runner.planning.preflight import preflight
from runner.planning.spec import AttemptSpec
from runner.scoring.calls import call_judge
from runner.scoring.messages import Prompt, Reply
from runner.trials.attempt import Attempt, run_attempt


class Machines(Protocol):
    """This machine, or a cluster."""

    @property
    def jobs(self) -> int:
        """How many trials to run at a time, unless the user says."""

    def preflight(self, specs: Sequence[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
        """Check that the attempts can run. Raise CasekitError, or return notes for the user."""

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Attempt:
        """Run an attempt, call `storing`, and then leave the attempt's files in `folder`."""

    def ask(self, judge: JudgeSpec, prompt: Prompt) -> Reply:
        """Make one call to the judge's model."""

    def cancel(self) -> None:
        """Make all calls that are under way raise Cancelled."""


class ThisMachine:
    jobs = 3

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        # Found once, so that a CLI which updates itself keeps one version for the whole run.
        self._program = cache(lambda agent, command: load_agent(agent).program(command))

    def preflight(self, specs: Sequence[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
        return preflight(specs, judge)

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Attempt:
        return run_attempt(spec, folder, self._program, self._cancelled, storing)

    def ask(self, judge: JudgeSpec, prompt: Prompt) -> Reply:
        return call_judge(judge, prompt, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()
