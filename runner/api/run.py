"""A run from start to end: check, resume, schedule and report."""

import errno
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results.cost import Cost
from casekit.results.folder import read_run_config
from casekit.results.gradings import Outcome
from casekit.results.records import Trial, TrialId
from casekit.results.store import writing
from casekit.text import counted
from runner.planning.plan import HOW_TO_GET_ASSETS, Plan
from runner.planning.run_config import write_run_config
from runner.progress import say, shown_progress
from runner.reports import write_report
from runner.trials.machines import Machines, ThisMachine
from runner.trials.resume import ResumeState, require_ours, survey
from runner.trials.schedule import Limits, Listed, Scheduler, Source
from runner.trials.trial import Trials


@dataclass(frozen=True)
class Summary:
    report: str
    """Ready to print."""
    unscored: int
    """Trials that a fault left without a score."""
    fault: CasekitError | None
    """What stopped the run early. The caller raises it, once it has shown the rest."""


def execute(plan: Plan, source: Source) -> Summary:
    """Runs the trials that `source` names, unless the folder has them already."""
    say_skipped(plan)
    require_ours(plan.out)
    with _machines(plan) as machines:
        specs = [task.spec for task in plan.tasks.values()]
        for note in machines.preflight(specs, plan.needed_judge):
            say(note)
        try:
            with writing(plan.out), _terminated_as_interrupted():
                return _run(plan, source, machines)
        except KeyboardInterrupt:
            say(f"Finished trials are kept. {_how_to_resume(plan)}")
            raise
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise CasekitError(
                f"{error.filename or shown(plan.out)}: the disk is full ({error.strerror}). "
                f"Finished trials are kept. Free some space. {_how_to_resume(plan)}"
            ) from error


def say_skipped(plan: Plan) -> None:
    for condition in plan.skipped:
        say(f"Skipping the condition {condition.name}: {condition.unavailable}.")
    if plan.skipped:
        say(HOW_TO_GET_ASSETS)


def _machines(plan: Plan) -> AbstractContextManager[Machines]:
    settings = plan.settings
    if settings.scheduler:
        from runner.cluster.connect import connected

        return connected(plan)
    if settings.tls_ca_file or settings.tls_cert or settings.tls_key:
        raise CasekitError("The --tls options would not be used. Add --scheduler.")
    return nullcontext(ThisMachine())


def _run(plan: Plan, source: Source, machines: Machines) -> Summary:
    settings = plan.settings
    state = survey(plan)
    say(f"Results go to {shown(plan.out)}.")
    if state.finished or state.to_grade:
        _say_other_limits(plan, state)
    write_run_config(plan)
    limits = Limits(settings.jobs or machines.jobs, settings.retries, settings.max_cost)
    trials = Trials(plan, state, machines, limits.jobs)
    scheduler, cost = None, state.cost
    if backlog := list(state.to_grade):
        say(f"Grading {counted(len(backlog), 'stored trial')} first, without the agent.")
        scheduler = _schedule(trials, _Backlog(backlog, state.finished), limits, cost)
        cost = scheduler.progress.cost
        if stale := sum(trial not in state.finished for trial in backlog):
            say(f"The report lacks a current grading for {counted(stale, 'stored trial')}.")
    if not (scheduler and scheduler.fault):
        scheduler = _schedule(trials, source, limits, cost)
    _say_totals(plan, scheduler)
    regraded = (state.finished[trial] for trial in backlog if trial in state.finished)
    ungraded = sum(trial.grading.outcome is not Outcome.SCORED for trial in regraded)
    return Summary(
        report=write_report(plan.out),
        unscored=max(scheduler.progress.unscored, ungraded),
        fault=scheduler.fault if isinstance(scheduler.fault, CasekitError) else None,
    )


def _schedule(trials: Trials, source: Source, limits: Limits, cost: Cost) -> Scheduler:
    with shown_progress(source.total, cost) as progress:
        scheduler = Scheduler(trials, source, limits, progress)
        scheduler.run()
    if isinstance(scheduler.fault, OSError):
        raise scheduler.fault
    return scheduler


def _say_other_limits(plan: Plan, state: ResumeState) -> None:
    """They are in no key, so that raising one does not make a whole run be paid for again."""
    earlier, settings = read_run_config(plan.out), plan.settings
    limits = {
        "--timeout": (earlier.timeout, settings.timeout),
        "--budget": (earlier.budget, settings.budget),
    }
    for option, (then, now) in limits.items():
        if then != now:
            had = f"{option} {then:g}" if then else f"no {option}"
            say(f"The stored trials had {had}. They are kept, and count beside the new ones.")
    if shorter_timeouts := state.shorter_timeouts:
        say(
            f"{counted(len(shorter_timeouts), 'stored trial')} ran out of a shorter time than "
            f"this run gives, such as {shorter_timeouts[0]}. "
            "Delete a trial's folder to have it run again."
        )


def _say_totals(plan: Plan, scheduler: Scheduler) -> None:
    progress = scheduler.progress
    earlier = f" ({progress.kept:,} from earlier)" if progress.kept else ""
    done = f"{counted(progress.done, 'trial')} done{earlier}"
    say(f"{done}, {progress.unscored:,} unscored, {progress.cost}.")
    if scheduler.unaffordable:
        say(
            f"--max-cost was reached, with {counted(scheduler.unaffordable, 'trial')} not launched."
        )
    if scheduler.unaffordable or scheduler.fault or progress.unscored:
        say(_how_to_resume(plan))


class _Backlog(Listed):
    """All stored trials of the run's cases, wanted now or not: a report has one set of graders."""

    def __init__(self, trials: list[TrialId], finished: dict[TrialId, Trial]) -> None:
        super().__init__(trials)
        self.finished = finished

    def record(self, trial: Trial) -> None:
        self.finished[TrialId(trial.condition, trial.case, trial.run)] = trial


def _how_to_resume(plan: Plan) -> str:
    return f"To run only what is missing or unscored, run again with --out {shown(plan.out)}."


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """CI ends a job with SIGTERM, and its agents should stop as they do on Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
