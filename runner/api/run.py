"""`runner.run`: plan, resume, schedule and report."""

import errno
import logging
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.results.cost import Cost
from casekit.results.folder import read_run_config
from casekit.results.gradings import Outcome
from casekit.results.records import Trial, TrialId
from casekit.results.store import writing
from casekit.stats.stopping import StopRule
from casekit.text import counted
from runner.planning.plan import Plan, make_plan
from runner.planning.prices import cannot_count, require_countable_cost
from runner.planning.run_config import write_run_config
from runner.planning.settings import RunSettings, keywords_of
from runner.progress import Progress
from runner.reports.report import Report, open_report, store_report
from runner.trials.calibration import informative_cases
from runner.trials.dry_run import DryRun, dry_run
from runner.trials.machines import Machines, ThisMachine
from runner.trials.resume import ResumeState, prepare_folder, require_ours, require_same_cli
from runner.trials.schedule import Limits, Listed, Rounds, Scheduler, Source
from runner.trials.trial import Trials

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    """What `runner.run` returns."""

    out: Path
    report: Report
    trials: int
    """The run's finished trials, with those that the folder had already."""
    unscored: int
    """Trials that a fault left without a score."""
    cut_short: bool
    """Whether `max_cost` or a fault ended the run with trials left."""
    cost: Cost
    """Of everything in the folder."""

    @property
    def is_complete(self) -> bool:
        return not (self.unscored or self.cut_short)


class RunStopped(CasekitError):
    """A fault ended a run that had started. Its finished trials are kept."""

    def __init__(self, message: str, result: RunResult) -> None:
        super().__init__(message)
        self.result = result


@keywords_of(RunSettings)
@as_casekit_errors()
def run(settings: RunSettings) -> RunResult | DryRun:
    """Run an agent on cases, grade the trials and store them with their report.

    The keywords are the flags of `runner run`. A flag that can be repeated takes one value or a
    list. Returns a RunResult, or with `dry_run` a DryRun. A fault that ends the run raises
    RunStopped, whose `result` has what was done.
    """
    plan = make_plan(settings)
    if settings.informative:
        plan = plan.only(informative_cases(plan))
    trials = list(plan.trials())
    stop = _stop_rule(plan, settings, trials[-1].run + 1) if settings.until_decided else None
    if settings.dry_run:
        likely = stop.likely_rounds(len(plan.cases)) if stop else None
        return dry_run(plan, trials, likely_rounds=likely)
    planned = Counter(trial[:2] for trial in trials)

    def start(state: ResumeState) -> Source:
        if not state.stored.issuperset(trials):
            require_same_cli(plan, state.stored)
        write_run_config(plan, planned, stop)
        return _until_decided(plan, trials, state) if stop else Listed(trials)

    return execute(plan, start)


def _stop_rule(plan: Plan, settings: RunSettings, rounds: int) -> StopRule:
    """Return the folder's stop rule with this run's margins. Its cap on rounds never shrinks."""
    if len(plan.arms) < 2:
        raise CasekitError("--until-decided needs a comparison. Run at least two conditions.")
    earlier = read_run_config(plan.out).stop or StopRule(rounds)
    return replace(
        earlier,
        rounds=max(rounds, earlier.rounds),
        score_margin=settings.score_margin or earlier.score_margin,
        cost_margin=settings.cost_margin or earlier.cost_margin,
    )


def _until_decided(plan: Plan, trials: list[TrialId], state: ResumeState) -> Rounds:
    def is_decided() -> bool:
        report = open_report([plan.out], list(plan.arms), list(plan.case_keys))
        if not (report.comparisons and all(each.settled for each in report.comparisons)):
            return False
        write_run_config(plan, Counter(t[:2] for t in trials if t.run < source.rounds))
        rounds = counted(source.rounds, "round")
        doubts = (doubt for each in report.comparisons for doubt in each.doubts(plan.case_keys))
        if doubt := next(doubts, None):
            log.info(f"Stopped after {rounds}, but not settled, as {'. '.join(doubt)}")
        else:
            log.info(f"Every comparison is settled after {rounds}.")
        return True

    # A look sees every stored trial, so it waits until their last round is whole.
    started = max((trial.run + 1 for trial in state.stored.intersection(trials)), default=0)
    source = Rounds(trials, started, is_decided)
    return source


def execute(plan: Plan, start: Callable[[ResumeState], Source]) -> RunResult:
    """Runs the trials that the folder lacks. `start` records the run and names the wanted ones."""
    require_ours(plan.out)
    require_countable_cost(plan)
    with _machines(plan) as machines:
        specs = [task.spec for task in plan.tasks.values()]
        for note in machines.preflight(specs, plan.needed_judge):
            log.info(note)
        try:
            with writing(plan.out), _signals_for_agents():
                return _run(plan, start, machines)
        except KeyboardInterrupt:
            log.info(f"Finished trials are kept. {_how_to_resume(plan)}")
            raise
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise CasekitError(
                f"{error.filename or shown(plan.out)}: the disk is full ({error.strerror}). "
                f"Finished trials are kept. Free some space. {_how_to_resume(plan)}"
            ) from error


def _machines(plan: Plan) -> AbstractContextManager[Machines]:
    if not plan.settings.scheduler:
        return nullcontext(ThisMachine())
    from runner.cluster.connect import connected

    return connected(plan)


def _run(plan: Plan, start: Callable[[ResumeState], Source], machines: Machines) -> RunResult:
    settings = plan.settings
    state = prepare_folder(plan)
    if settings.max_cost is not None and state.without_cost:
        raise cannot_count(f"the cost of the stored trial {state.without_cost[0]} is unknown")
    source = start(state)
    log.info(f"Results go to {shown(plan.out)}.")
    limits = Limits(settings.jobs or machines.jobs, settings.retries, settings.max_cost)
    trials = Trials(plan, state, machines, limits.jobs)
    if backlog := list(state.to_grade):
        log.info(f"Grading {counted(len(backlog), 'stored trial')} first, without the agent.")
    scheduler = _schedule(trials, _Backlog(backlog, state.finished), limits, state.cost)
    if stale := sum(trial not in state.finished for trial in backlog):
        log.info(f"The report lacks a current grading for {counted(stale, 'stored trial')}.")
    if not scheduler.fault:
        scheduler = _schedule(trials, source, limits, scheduler.progress.cost)
    regraded = (state.finished[trial] for trial in backlog if trial in state.finished)
    ungraded = sum(trial.grading.outcome is not Outcome.SCORED for trial in regraded)
    _log_totals(plan, scheduler)
    result = RunResult(
        out=plan.out,
        report=store_report(plan.out),
        trials=scheduler.progress.done,
        unscored=max(scheduler.progress.unscored, ungraded),
        cut_short=bool(stale or scheduler.unaffordable or scheduler.fault),
        cost=scheduler.progress.cost,
    )
    if isinstance(scheduler.fault, CasekitError):
        raise RunStopped(scheduler.fault.message, result) from scheduler.fault
    return result


def _schedule(trials: Trials, source: Source, limits: Limits, cost: Cost) -> Scheduler:
    scheduler = Scheduler(trials, source, limits, Progress(source.total, cost))
    scheduler.run()
    if isinstance(scheduler.fault, OSError):
        raise scheduler.fault
    return scheduler


def _log_totals(plan: Plan, scheduler: Scheduler) -> None:
    progress = scheduler.progress
    earlier = f" ({progress.kept:,} from earlier)" if progress.kept else ""
    done = f"{counted(progress.done, 'trial')} done{earlier}"
    log.info(f"{done}, {progress.unscored:,} unscored, {progress.cost}.")
    if left := scheduler.unaffordable:
        log.info(
            f"--max-cost was reached, with {counted(left, 'trial')} not launched. It "
            "counts all trials in the folder, so raise it to go on."
        )
    if left or scheduler.fault or progress.unscored:
        log.info(_how_to_resume(plan))


class _Backlog(Listed):
    """The stored trials to grade again, planned or not, so that a report has one set of graders."""

    def __init__(self, trials: list[TrialId], finished: dict[TrialId, Trial]) -> None:
        super().__init__(trials)
        self.finished = finished

    def record(self, trial: Trial) -> None:
        self.finished[TrialId(trial.condition, trial.case, trial.run)] = trial


def _how_to_resume(plan: Plan) -> str:
    return f"To run only what is missing or unscored, run again with --out {shown(plan.out)}."


@contextmanager
def _signals_for_agents() -> Iterator[None]:
    """Makes SIGTERM, by which CI ends a job, stop the agents as Ctrl-C does.

    A background job ignores SIGINT, and so would its agents when their time is up. A handler that
    does nothing has the same effect here, and is not inherited.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {signal.SIGTERM: signal.signal(signal.SIGTERM, signal.default_int_handler)}
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        before[signal.SIGINT] = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
