import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import runner.trials.schedule
from casekit.results.cost import Cost
from casekit.results.gradings import Grading, Outcome
from casekit.results.records import Trial, TrialId
from runner.outcome import Action
from runner.progress import Progress
from runner.trials.schedule import Limits, Listed, Scheduler, Step


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(runner.trials.schedule, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(runner.trials.schedule, "LONGEST_PAUSE", 0.001)


def result(trial, then=Action.NOTHING):
    outcome = Outcome.SCORED if then is Action.NOTHING else Outcome.INFRA_ERROR
    grading = Grading(graders=(), score=None, all_passed=None, indicators={}, outcome=outcome)
    return Trial(Path(), *trial, grading)


class Scripted:
    """Work whose every try ends as `decide(run, tries of that run, tries of all)` says."""

    def __init__(self, decide, stored=()):
        self.decide, self.stored = decide, stored
        self.tries = Counter()
        self.lock = threading.Lock()

    def finished(self, trial):
        return result(trial) if trial.run in self.stored else None

    def is_free(self, trial):
        return False

    def cancel(self):
        pass

    def advance(self, trial):
        with self.lock:
            self.tries[trial.run] += 1
            counts = self.tries[trial.run], self.tries.total()
        then = self.decide(trial.run, *counts)
        time.sleep(0.01)
        return Step(result(trial, then), Cost(1), then)


def schedule(work, trials, jobs=4, retries=2, max_cost=None, source=None):
    source = source or Listed(TrialId("c", "a", run) for run in range(trials))
    scheduler = Scheduler(work, source, Limits(jobs, retries, max_cost), Progress(trials, Cost()))
    scheduler.run()
    return scheduler


def test_an_outage_slows_the_run_and_leaves_every_trial_its_score():
    burst = threading.Barrier(8)

    def decide(run, own, total):
        if total <= 8:
            burst.wait()
        return Action.SLOW_DOWN if total <= 14 else Action.NOTHING

    scheduler = schedule(Scripted(decide), 20, jobs=8, retries=1)
    assert (scheduler.progress.done, scheduler.progress.unscored) == (20, 0)
    assert 1 < scheduler.pace.slowdowns <= 7


def test_a_rate_limit_halves_the_width_once_for_each_burst():
    pace = runner.trials.schedule.Pace(8, width=8)
    assert [pace.refused(0, now=0) for _ in range(3)] == [True, False, False]
    assert not pace.allows(0, now=0)
    assert pace.allows(3, now=1) and not pace.allows(4, now=1)
    for _ in range(100):
        pace.answered()
    assert pace.allows(7, now=1) and not pace.allows(8, now=1)


def test_a_rate_limit_that_never_lifts_ends_the_run_without_trying_every_trial():
    work = Scripted(lambda *_: Action.SLOW_DOWN)
    scheduler = schedule(work, 500)
    assert "Still rate limited" in scheduler.fault.message
    assert work.tries.total() < 30


@pytest.mark.parametrize("then", [Action.RETRY, Action.SLOW_DOWN, Action.ASK_JUDGE])
@pytest.mark.parametrize("retries", [0, 3])
def test_a_trial_gets_exactly_its_retries(then, retries):
    work = Scripted(lambda *_: then)
    assert schedule(work, 1, retries=retries).progress.unscored == 1
    assert work.tries[0] == 1 + retries


def test_a_fatal_ending_launches_nothing_more():
    work = Scripted(lambda *_: Action.STOP)
    assert schedule(work, 50, jobs=2).fault.exit_code == 2
    assert work.tries.total() == 2


def test_retries_count_towards_the_limit_on_cost():
    work = Scripted(lambda run, own, _: Action.RETRY if own == 1 else Action.NOTHING)
    scheduler = schedule(work, 10, jobs=1, max_cost=5)
    assert work.tries.total() == scheduler.progress.cost.usd == 5


def test_a_source_is_asked_again_after_each_result_and_gets_stored_ones_for_free():
    class OneByOne:
        total, taken, seen = None, 0, ()

        def take(self):
            if self.taken == len(self.seen) < 5:
                self.taken += 1
                return TrialId("c", "a", self.taken - 1)
            return None

        def record(self, trial):
            self.seen += (trial.run,)

    work, source = Scripted(lambda *_: Action.NOTHING, stored={0, 1, 3}), OneByOne()
    schedule(work, None, source=source)
    assert source.seen == (0, 1, 2, 3, 4)
    assert work.tries == {2: 1, 4: 1}


@pytest.mark.parametrize("then", [Action.RETRY, Action.SLOW_DOWN])
def test_nothing_is_tried_again_before_the_service_allows(then):
    launched = []

    class Refused(Scripted):
        def advance(self, trial):
            launched.append(time.monotonic())
            return replace(super().advance(trial), retry_after=0.3)

    schedule(Refused(lambda run, own, _: then if own == 1 else Action.NOTHING), 1)
    assert launched[1] - launched[0] >= 0.3


def test_a_wait_of_hours_ends_the_run_so_that_it_can_be_resumed():
    class Refused(Scripted):
        def advance(self, trial):
            return replace(super().advance(trial), retry_after=7200)

    work = Refused(lambda *_: Action.SLOW_DOWN)
    fault = schedule(work, 9, jobs=1).fault
    assert ("7,200 s" in fault.message, work.tries.total()) == (True, 1)
