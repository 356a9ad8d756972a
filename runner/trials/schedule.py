"""Which trial runs when: retries, rate limits, running alone, and when to stop."""

import heapq
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Protocol

from casekit.errors import CasekitError
from casekit.results.cost import Cost
from casekit.results.records import Trial, TrialId
from runner.outcome import Action
from runner.progress import Progress, say
from runner.trials.pace import PATIENCE, Pace, backoff

_TICK = 0.1


class RateLimited(CasekitError):
    """The command did its job, but a fault left trials without a score."""

    exit_code = 1


class Source(Protocol):
    """Names the trials that are wanted. It is asked again after every result."""

    @property
    def total(self) -> int | None:
        """How many it will name, where that does not depend on the results."""

    def take(self) -> TrialId | None:
        """The next trial, or None if no other is needed for now. Each is named once."""

    def record(self, trial: Trial) -> None:
        """The result of a trial that it named, stored earlier or just finished, retries over."""


class Listed:
    """A source of trials that are all known beforehand."""

    def __init__(self, trials: Iterable[TrialId]) -> None:
        self.left = deque(trials)
        self.total = len(self.left)

    def take(self) -> TrialId | None:
        return self.left.popleft() if self.left else None

    def record(self, trial: Trial) -> None:
        """No result changes the list."""


@dataclass(frozen=True)
class Step:
    """What came of one try at a trial. It is on disk already."""

    trial: Trial
    cost: Cost
    action: Action


class Work(Protocol):
    def finished(self, trial: TrialId) -> Trial | None:
        """The stored result, if nothing is left to do."""

    def is_free(self, trial: TrialId) -> bool:
        """Whether what is left to do is certain to cost nothing."""

    def advance(self, trial: TrialId, alone: bool) -> Step:
        """Does what is left. It is called from many threads."""

    def cancel(self) -> None:
        """Ends the attempts that are running."""


@dataclass(frozen=True)
class Limits:
    jobs: int
    retries: int
    max_cost: float | None


@dataclass(order=True)
class _Queued:
    id: TrialId = field(compare=False)
    due: float = 0.0
    failures: int = field(default=0, compare=False)
    alone: bool = field(default=False, compare=False)
    slowdowns: int = field(default=0, compare=False)
    """The run's count of them when this was launched."""
    last: Trial | None = field(default=None, compare=False)


class Scheduler:
    """All decisions are made on the calling thread. Other threads only call `Work.advance`."""

    def __init__(self, work: Work, source: Source, limits: Limits, progress: Progress) -> None:
        self.work, self.source, self.limits, self.progress = work, source, limits, progress
        self.pace = Pace(limits.jobs, width=limits.jobs)
        self.ended: SimpleQueue[tuple[_Queued, Future[Step]]] = SimpleQueue()
        self.running = 0
        self.running_alone = False
        # What waits, in the order in which it is served. Trials that met a rate limit come last,
        # so that one outage does not use up all the retries of a few of them.
        self.solos: deque[_Queued] = deque()
        self.retries: list[_Queued] = []
        self.fresh: _Queued | None = None
        self.refused: deque[_Queued] = deque()
        self.met_unknown_cost = False
        self.unaffordable = 0
        """Trials that were not launched because of the limit on cost."""
        self.fault: CasekitError | OSError | None = None
        """What stopped the run. Trials that were running by then were seen to their end."""

    def run(self) -> None:
        with ThreadPoolExecutor(self.limits.jobs) as threads:
            try:
                while self._launch(threads):
                    self._wait()
            except BaseException:
                self.work.cancel()
                raise
        for task in (*self.solos, *self.retries, *self.refused):
            self._finish(task)

    def _launch(self, threads: ThreadPoolExecutor) -> bool:
        """Starts all that may start now. Returns whether there is anything to wait for."""
        if self.fault:
            return self.running > 0
        while task := self._next(time.monotonic()):
            if self._over_cost() and not self.work.is_free(task.id):
                self.unaffordable += 1
                self._finish(task)
                continue
            if task.alone and self.running:
                self.solos.append(task)
                continue
            task.slowdowns = self.pace.slowdowns
            self.running += 1
            self.running_alone = task.alone
            future = threads.submit(self.work.advance, task.id, task.alone)
            future.add_done_callback(partial(self._hand_back, task))
        return bool(self.running or self.solos or self.retries or self.fresh or self.refused)

    def _next(self, now: float) -> _Queued | None:
        self._ask_source()
        if self.running_alone or not self.pace.allows(self.running, now):
            return None
        if self.solos:
            return None if self.running else self.solos.popleft()
        if self.retries and self.retries[0].due <= now:
            return heapq.heappop(self.retries)
        task, self.fresh = self.fresh, None
        return task or (self.refused.popleft() if self.refused else None)

    def _ask_source(self) -> None:
        while self.fresh is None and (wanted := self.source.take()):
            if stored := self.work.finished(wanted):
                self.progress.passed_over(stored)
                self.source.record(stored)
            else:
                self.fresh = _Queued(wanted)

    def _over_cost(self) -> bool:
        return self.limits.max_cost is not None and self.progress.cost.usd >= self.limits.max_cost

    def _hand_back(self, task: _Queued, future: Future[Step]) -> None:
        self.ended.put((task, future))

    def _wait(self) -> None:
        """Until a trial ends, or a pause may be over."""
        try:
            task, future = self.ended.get(timeout=_TICK)
        except Empty:
            self.progress.refresh()
            return
        self.running -= 1
        self.running_alone = False
        try:
            step = future.result()
        except (CasekitError, OSError) as error:
            self._stop(error)
        else:
            self._count_cost(step.cost)
            task.last = step.trial
            self._follow(task, step)

    def _count_cost(self, cost: Cost) -> None:
        if self.limits.max_cost is not None and cost.unknown and not self.met_unknown_cost:
            self.met_unknown_cost = True
            say("The cost of an attempt or a verdict is unknown. --max-cost cannot count those.")
        self.progress.spent(cost)

    def _follow(self, task: _Queued, step: Step) -> None:
        reason = step.trial.grading.reason
        if step.action is Action.NOTHING:
            self.pace.answered()
            self._finish(task)
        elif step.action is Action.STOP:
            self._finish(task)
            self._stop(CasekitError(f"{task.id}: {reason}\nEvery trial would fail alike."))
        elif step.action is Action.RUN_ALONE and not task.alone:
            say(f"{task.id}: {reason} (it will run again alone)")
            task.alone = True
            self.solos.append(task)
        elif step.action is Action.SLOW_DOWN:
            self._slow_down(task, reason)
        elif self._may_retry(task):
            pause = backoff(task.failures)
            say(f"{task.id}: {reason} (retry {task.failures} in {pause:g} s)")
            task.due = time.monotonic() + pause
            heapq.heappush(self.retries, task)

    def _slow_down(self, task: _Queued, reason: str | None) -> None:
        first_of_burst = self.pace.refused(task.slowdowns, time.monotonic())
        if first_of_burst:
            pause, width = backoff(self.pace.streak), int(self.pace.width)
            say(f"{task.id}: {reason} (the run pauses for {pause:g} s, then {width} at a time)")
        # The others of a burst were refused for the pace of the run, so it costs them no retry.
        if (self.limits.retries and not first_of_burst) or self._may_retry(task):
            self.refused.append(task)
        if self.pace.exhausted:
            self._stop(RateLimited(f"Still rate limited after {PATIENCE} pauses: {reason}"))

    def _may_retry(self, task: _Queued) -> bool:
        """Counts a failure, and finishes the trial if that was its last try."""
        task.failures += 1
        if task.failures > self.limits.retries:
            self._finish(task)
        return task.failures <= self.limits.retries

    def _finish(self, task: _Queued) -> None:
        if task.last:
            self.progress.finished(task.last)
            self.source.record(task.last)

    def _stop(self, fault: CasekitError | OSError) -> None:
        if not self.fault and self.running:
            say("The run is stopping, once the trials that are under way have ended.")
        self.fault = self.fault or fault
