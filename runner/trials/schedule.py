"""Which trial runs when: retries, rate limits, the limit on cost, and when to stop."""

import heapq
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Protocol

from casekit.errors import CasekitError
from casekit.results.cost import Cost
from casekit.results.records import Trial, TrialId
from runner.outcome import Action
from runner.planning.prices import cannot_count
from runner.progress import Progress

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
LONGEST_RETRY_AFTER = 900.0
"""Where the service asks for a longer wait, the run ends, and can be resumed."""
PATIENCE = 10
"""Slow-downs in a row, with no answer between them, after which the run gives up."""

_TICK = 0.1

log = logging.getLogger(__name__)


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


class Rounds(Listed):
    """A source that names one round at a time, until `is_decided` says that it is enough."""

    def __init__(
        self, trials: Iterable[TrialId], first_look: int, is_decided: Callable[[], bool]
    ) -> None:
        """`trials` come round by round. The first look is after `first_look` rounds."""
        super().__init__(trials)
        self.first_look, self.is_decided = first_look, is_decided
        self.rounds = 0
        """How many have been started."""
        self.under_way = 0

    def take(self) -> TrialId | None:
        if self.left and self.left[0].run >= self.rounds:
            if self.under_way:
                return None
            if self.rounds >= max(1, self.first_look) and self.is_decided():
                self.left.clear()
                return None
            self.rounds += 1
        self.under_way += bool(self.left)
        return super().take()

    def record(self, trial: Trial) -> None:
        self.under_way -= 1


@dataclass(frozen=True)
class Step:
    """What came of one try at a trial. It is on disk already."""

    trial: Trial
    cost: Cost
    action: Action
    retry_after: float | None = None
    """The seconds that the service asked to wait."""


class Work(Protocol):
    def finished(self, trial: TrialId) -> Trial | None:
        """The stored result, if nothing is left to do."""

    def is_free(self, trial: TrialId) -> bool:
        """Whether what is left to do is certain to cost nothing."""

    def advance(self, trial: TrialId) -> Step:
        """Does what is left. It is called from many threads."""

    def cancel(self) -> None:
        """Ends the attempts that are running."""


@dataclass(frozen=True)
class Limits:
    jobs: int
    retries: int
    max_cost: float | None


def backoff(failures: int) -> float:
    """Seconds to wait after so many failures in a row."""
    return min(LONGEST_PAUSE, FIRST_PAUSE * 2.0 ** (failures - 1))


@dataclass
class Pace:
    """How fast to launch. A rate limit pauses the run and halves its width. Answers widen it."""

    jobs: int
    width: float
    resume_at: float = 0.0
    slowdowns: int = 0
    """How many there have been. A launch notes it, so that one burst of refusals counts once."""
    streak: int = 0

    def allows(self, running: int, now: float) -> bool:
        return running < int(self.width) and now >= self.resume_at

    def refused(self, slowdowns_at_launch: int, now: float, retry_after: float = 0) -> bool:
        """Slows down, unless the run has done so since that launch. Returns whether it did."""
        self.resume_at = max(self.resume_at, now + retry_after)
        if slowdowns_at_launch < self.slowdowns:
            return False
        self.slowdowns += 1
        self.streak += 1
        self.width = max(1.0, self.width / 2)
        self.resume_at = max(self.resume_at, now + backoff(self.streak))
        return True

    def answered(self) -> None:
        self.streak = 0
        self.width = min(self.jobs, self.width + 1 / self.width)


@dataclass(order=True)
class _Queued:
    id: TrialId = field(compare=False)
    due: float = 0.0
    failures: int = field(default=0, compare=False)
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
        # What waits, in the order in which it is served. Trials that met a rate limit come last,
        # so that one outage does not use up all the retries of a few of them.
        self.retries: list[_Queued] = []
        self.fresh: _Queued | None = None
        self.refused: deque[_Queued] = deque()
        self.costliest = 0.0
        self.assumed_cost = 0.0
        """The assumed cost of agents that were stopped before they could report theirs."""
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
        for task in (*self.retries, *self.refused):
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
            task.slowdowns = self.pace.slowdowns
            self.running += 1
            future = threads.submit(self.work.advance, task.id)
            future.add_done_callback(partial(self._hand_back, task))
        return bool(self.running or self.retries or self.fresh or self.refused)

    def _next(self, now: float) -> _Queued | None:
        self._ask_source()
        if not self.pace.allows(self.running, now):
            return None
        if self.retries and self.retries[0].due <= now:
            return heapq.heappop(self.retries)
        task, self.fresh = self.fresh, None
        return task or (self.refused.popleft() if self.refused else None)

    def _ask_source(self) -> None:
        while self.fresh is None and (wanted := self.source.take()):
            if stored := self.work.finished(wanted):
                self.progress.reused(stored)
                self.source.record(stored)
            else:
                self.fresh = _Queued(wanted)

    def _over_cost(self) -> bool:
        spent = self.progress.cost.usd + self.assumed_cost
        return self.limits.max_cost is not None and spent >= self.limits.max_cost

    def _hand_back(self, task: _Queued, future: Future[Step]) -> None:
        self.ended.put((task, future))

    def _wait(self) -> None:
        """Wait until a trial ends, or a pause may be over."""
        try:
            task, future = self.ended.get(timeout=_TICK)
        except Empty:
            self.progress.refresh()
            return
        self.running -= 1
        try:
            step = future.result()
        except (CasekitError, OSError) as error:
            self._stop(error)
        else:
            self._count_cost(task, step)
            task.last = step.trial
            self._follow(task, step)

    def _count_cost(self, task: _Queued, step: Step) -> None:
        self.progress.cost += step.cost
        self.costliest = max(self.costliest, step.cost.usd)
        is_unknown = step.cost.unknown and step.action is Action.NOTHING
        if self.limits.max_cost is None or not is_unknown:
            return
        if step.trial.grading.limit and self.costliest:
            self.assumed_cost += self.costliest
        else:
            self._stop(cannot_count(f"the cost of {task.id} is unknown"))

    def _follow(self, task: _Queued, step: Step) -> None:
        reason, retry_after = step.trial.grading.reason, step.retry_after or 0
        if step.action is Action.NOTHING:
            self.pace.answered()
            self._finish(task)
        elif step.action is Action.STOP:
            self._finish(task)
            self._stop(CasekitError(f"{task.id}: {reason}\nEvery trial would fail alike."))
        elif retry_after > LONGEST_RETRY_AFTER:
            self._finish(task)
            self._stop(
                CasekitError(f"The service asks for a wait of {retry_after:,.0f} s: {reason}")
            )
        elif step.action is Action.SLOW_DOWN:
            self._slow_down(task, reason, retry_after)
        elif self._may_retry(task):
            pause = max(backoff(task.failures), retry_after)
            log.info(f"{task.id}: {reason} (retry {task.failures} in {pause:g} s)")
            task.due = time.monotonic() + pause
            heapq.heappush(self.retries, task)

    def _slow_down(self, task: _Queued, reason: str | None, retry_after: float) -> None:
        first_of_burst = self.pace.refused(task.slowdowns, time.monotonic(), retry_after)
        if first_of_burst:
            pause, width = max(backoff(self.pace.streak), retry_after), int(self.pace.width)
            log.info(
                f"{task.id}: {reason} (the run pauses for {pause:g} s, then {width} at a time)"
            )
        # The others of a burst were refused for the pace of the run, so it costs them no retry.
        if (self.limits.retries and not first_of_burst) or self._may_retry(task):
            self.refused.append(task)
        if self.pace.streak >= PATIENCE:
            self._stop(CasekitError(f"Still rate limited after {PATIENCE} pauses: {reason}"))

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
            log.info("The run is stopping, once the trials that are under way have ended.")
        self.fault = self.fault or fault
