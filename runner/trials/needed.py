"""The trials that a calibration needs next: only those that no pending result can spare."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice

from casekit.results.baseline import counts
from casekit.results.records import Trial, TrialId
from casekit.stats.sequential import SequentialTest

REPLACEMENTS = 2
"""Of one case's trials that end without a score, so many get another in their place."""


@dataclass
class _Series:
    failed: dict[int, bool | None] = field(default_factory=dict)
    """By run. None while it is under way."""
    unscored: set[int] = field(default_factory=set)
    replacements: int = REPLACEMENTS

    def runs(self) -> Iterator[int]:
        return (run for run in count() if run not in self.unscored)

    def add(self, trial: Trial) -> None:
        if counts(trial.grading):
            self.failed[trial.run] = not trial.grading.all_passed
        else:
            self.unscored.add(trial.run)


class SequentialSource:
    """A source of trials for the scheduler."""

    total = None

    def __init__(
        self,
        places: Iterable[tuple[str, str]],
        test: SequentialTest,
        stored: Callable[[], Iterable[Trial]],
    ) -> None:
        """`places` are conditions and cases. `stored` is called once the folder is up to date."""
        self.series = {place: _Series() for place in places}
        self.test, self.stored = test, stored
        self.queue: deque[TrialId] | None = None

    def take(self) -> TrialId | None:
        if self.queue is None:
            for trial in self.stored():
                if series := self.series.get((trial.condition, trial.case)):
                    series.add(trial)
            first = [trial for place in self.series for trial in self._newly_needed(place)]
            self.queue = deque(sorted(first, key=lambda trial: trial.run))
        return self.queue.popleft() if self.queue else None

    def record(self, trial: Trial) -> None:
        assert self.queue is not None
        place = trial.condition, trial.case
        series = self.series[place]
        series.add(trial)
        series.replacements -= trial.run in series.unscored
        if series.replacements >= 0:
            self.queue += self._newly_needed(place)

    def _newly_needed(self, place: tuple[str, str]) -> list[TrialId]:
        series = self.series[place]
        needed = self.test.certainly_needed(map(series.failed.get, series.runs()))
        runs = [run for run in islice(series.runs(), needed) if run not in series.failed]
        series.failed |= dict.fromkeys(runs)
        return [TrialId(*place, run) for run in runs]
