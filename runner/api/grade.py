"""`runner.grade`: grade the trials in a results folder again, by today's cases."""

import logging
import os
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
from msgspec import structs

from casekit.api import AnyPath
from casekit.checks.validate import load_linted
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.hashing import value_sha256
from casekit.results.cost import Cost
from casekit.results.folder import read_record, read_run_config, trial_folders, write_record
from casekit.results.gradings import Grading, Outcome
from casekit.results.keys import input_hashes
from casekit.results.records import CaseFacts, Meta, RunConfig, Trial, TrialId, case_facts
from casekit.results.store import TrialFolder, writing
from casekit.suite.case import Case
from casekit.suite.load import load_suite
from casekit.text import counted
from runner.planning.judge import JudgeSpec, choose_judge, default_judge, with_judge
from runner.progress import Progress
from runner.reports.report import Report, store_report
from runner.sandbox.policy import Sandbox
from runner.scoring.grading import Graded, Scorer, StoredAttempt
from runner.scoring.messages import Prompt, Reply
from runner.trials.schedule import Limits, Listed, Scheduler, Step

_log = logging.getLogger(__name__)

_SECONDS_ALONE = 1.0
"""Work that will take less is not worth the start of more processes."""
_BATCH = 64

_WORDS = {True: "pass", False: "fail", None: "no verdict"}


@dataclass(frozen=True)
class RegradedTrial:
    id: TrialId
    changes: tuple[str, ...] = ()
    unscored: bool = False
    left: str | None = None
    """Why it was left as stored."""


@dataclass(frozen=True)
class GradeResult:
    trials: Sequence[RegradedTrial]
    """Those that now have a current grading, or a fault."""
    report: Report
    fault: CasekitError | OSError | None
    """What stopped the grading early, such as a judge with no login."""

    @property
    def changes(self) -> list[str]:
        """A line for each verdict that changed."""
        return [f"{trial.id}: {change}" for trial in self.trials for change in trial.changes]

    @property
    def unscored(self) -> int:
        return sum(trial.unscored for trial in self.trials)


@as_casekit_errors()
def grade(
    results: AnyPath,
    *,
    suite: AnyPath = ".",
    skip_llm: bool = False,
    judge: str | None = None,
    judge_model: str | None = None,
    judge_url: str | None = None,
    judge_votes: int | None = None,
    jobs: int = 3,
    retries: int = 2,
    no_sandbox: bool = False,
) -> GradeResult:
    """Grade stored trials again without running the agent, and renew the folder's reports.

    The judge is the run's own unless another is named. A model is asked only for what is not
    stored with a trial, and with `skip_llm` never.
    """
    if jobs < 1 or retries < 0:
        raise CasekitError("--jobs must be at least 1, and --retries at least 0.")
    folder = Path(results)
    trials = [TrialId(*found[:3]) for found in trial_folders(folder)]
    if not trials:
        raise CasekitError(f"{shown(folder)}: no trials. Give the folder that a run wrote.")
    loaded, ids = load_suite(Path(suite)), {trial.case for trial in trials}
    case_folders = [each for each in loaded.case_folders() if each.name in ids]
    cases = {case.id: case for case in load_linted(case_folders, loaded)}
    with writing(folder):
        config, spec = read_run_config(folder), None
        if not skip_llm:
            # A run that had no judge gets one only when it is asked for, since that costs money.
            stored = None if config.judge == "none" and judge_model else config.judge
            kind = judge or stored or default_judge(config.agent)
            same = config if kind == stored else RunConfig()
            model, votes = judge_model or same.judge_model, judge_votes or same.judge_votes
            sandbox = Sandbox.around(loaded, folder, enabled=not no_sandbox)
            spec = choose_judge(kind, model, votes, judge_url, sandbox, loaded.prices)
        hidden = config.hidden.get("subtrees", ())
        scorer = partial(Scorer, spec, hidden=hidden, definitions=loaded.indicators)
        inputs = {case.id: input_hashes(case) for case in cases.values()}
        regrader = _Regrader(folder.resolve(), cases, inputs, scorer(_refuse))
        done = dict(zip(trials, _on_all_cores(regrader, trials), strict=True))
        fault = None
        if spec and (asking := [trial for trial in trials if done[trial] is None]):
            # Imported here, since most trials are graded from their stored replies.
            from runner.planning.preflight import preflight
            from runner.scoring.calls import call_judge

            for note in preflight((), spec):
                _log.info(note)
            cancel = threading.Event()
            regrader = replace(regrader, scorer=scorer(partial(call_judge, cancel=cancel)))
            work, progress = _Asking(regrader, cancel), Progress(len(asking), Cost())
            scheduler = Scheduler(work, Listed(asking), Limits(jobs, retries, None), progress)
            scheduler.run()
            done, fault = done | work.done, scheduler.fault
        for why, number in Counter(t.left for t in done.values() if t and t.left).items():
            _log.info(f"Left {counted(number, 'trial')} as stored: {why}.")
        graded = [trial for trial in done.values() if trial and not trial.left]
        if not graded:
            raise fault or CasekitError(
                f"{shown(folder)}: no trial could be graded by the cases in "
                f"{shown(loaded.cases_folder)}. Give their suite with --suite, or run them again."
            )
        facts = {
            id: case_facts(cases[id], inputs[id]) for id in sorted({t.id.case for t in graded})
        }
        for id in facts.keys() & config.case_facts.keys():  # An input may not be on this machine.
            facts[id] = structs.replace(facts[id], inputs=config.case_facts[id].inputs)
        # A judge that stopped the grading must not become the one that is asked by default.
        _update_config(folder, config, spec if spec and spec.name and not fault else None, facts)
        return GradeResult(graded, store_report(folder), fault)


class _NeedsModel(Exception):
    """A trial cannot be graded from its stored replies."""


def _refuse(judge: JudgeSpec, prompt: Prompt) -> Reply:
    raise _NeedsModel


@dataclass(frozen=True)
class _Regrader:
    results: Path
    cases: Mapping[str, Case]
    inputs: Mapping[str, Mapping[str, str | None]]
    scorer: Scorer

    def folder(self, trial: TrialId) -> TrialFolder:
        return TrialFolder(self.results / str(trial))

    def without_model(self, trial: TrialId) -> RegradedTrial | None:
        """None where a model must be asked."""
        folder, case = self.folder(trial), self.cases.get(trial.case)
        if case is None:
            return RegradedTrial(trial, left=f"the suite has no case {trial.case}")
        try:
            before = folder.grading()
            if self.scorer.is_current(folder, case, before):
                self._require_same_inputs(folder.meta() or Meta(), case)
                return RegradedTrial(trial)
            return _compared(trial, before, self.grade(trial).grading)
        except CasekitError as error:
            return RegradedTrial(trial, left=error.message.rstrip("."))
        except _NeedsModel:
            return None

    def grade(self, trial: TrialId) -> Graded:
        folder, case = self.folder(trial), self.cases[trial.case]
        attempt = StoredAttempt.read(folder, folder.meta() or Meta(), case)
        if attempt.meta.prompt_sha256 != value_sha256(case.prompt):
            raise CasekitError(f"the prompt of {case.id} has changed since the agent answered it")
        self._require_same_inputs(attempt.meta, case)
        return self.scorer.grade(attempt, case)

    def _require_same_inputs(self, meta: Meta, case: Case) -> None:
        # An input that is not on this machine and has no recorded hash may well be the same.
        now = {dst: sha or meta.inputs.get(dst) for dst, sha in self.inputs[case.id].items()}
        if meta.case_key and now != meta.inputs:
            raise CasekitError(f"an input of {case.id} has changed since the agent read it")


def _on_all_cores(regrader: _Regrader, trials: Sequence[TrialId]) -> Iterator[RegradedTrial | None]:
    # Forking is safe only with one thread, and a spawned process would import the caller's script.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    left = deque(trials)
    while left:
        started, batch = time.monotonic(), [left.popleft() for _ in range(min(_BATCH, len(left)))]
        yield from map(regrader.without_model, batch)
        if can_fork and (time.monotonic() - started) * len(left) / _BATCH > _SECONDS_ALONE:
            break
    if left:
        import multiprocessing

        workers = min(os.cpu_count() or 1, len(left) // _BATCH + 1)
        with multiprocessing.get_context("fork").Pool(workers, _start_worker, (regrader,)) as pool:
            yield from pool.imap(_in_worker, left, _BATCH)


_workers_regrader: _Regrader


def _start_worker(regrader: _Regrader) -> None:
    """Gives a process the cases once, and not with every batch of trials."""
    global _workers_regrader
    _workers_regrader = regrader
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _in_worker(trial: TrialId) -> RegradedTrial | None:
    return _workers_regrader.without_model(trial)


class _Asking:
    """The trials that need a model, as work for the scheduler, which has the retries."""

    def __init__(self, regrader: _Regrader, cancelled: threading.Event) -> None:
        self.regrader, self.cancelled = regrader, cancelled
        self.before: dict[TrialId, Grading | None] = {}
        self.done: dict[TrialId, RegradedTrial] = {}

    def finished(self, trial: TrialId) -> Trial | None:
        return None

    def is_free(self, trial: TrialId) -> bool:
        return False

    def cancel(self) -> None:
        self.cancelled.set()

    def advance(self, trial: TrialId) -> Step:
        folder = self.regrader.folder(trial)
        before = self.before.setdefault(trial, folder.grading())
        graded = self.regrader.grade(trial)
        self.done[trial] = _compared(trial, before, graded.grading)
        result = Trial(folder.path, *trial, graded.grading)
        return Step(result, graded.judge_cost, graded.action, graded.retry_after_s)


def _compared(trial: TrialId, before: Grading | None, after: Grading) -> RegradedTrial:
    unscored = after.outcome is not Outcome.SCORED
    if before is None:
        return RegradedTrial(trial, ("graded for the first time",), unscored)
    if unscored and after.outcome is not before.outcome:
        change = f"{before.outcome} -> {after.outcome} ({after.reason})"
        return RegradedTrial(trial, (change,), unscored)
    old, new = ({r.name: _WORDS[r.passed] for r in each.graders} for each in (before, after))
    changes = (
        f"{name}: {old.get(name, 'new')} -> {new.get(name, 'removed')}"
        for name in old | new
        if old.get(name) != new.get(name)
    )
    gradable = after.outcome in (Outcome.SCORED, Outcome.UNGRADED)
    return RegradedTrial(trial, tuple(changes) if gradable else (), unscored)


def _update_config(
    results: Path, config: RunConfig, judge: JudgeSpec | None, facts: Mapping[str, CaseFacts]
) -> None:
    """Record today's graders and judge in run_config.json, and leave its other keys as they are."""
    path = results / "run_config.json"
    if path.exists():
        before = msgspec.to_builtins(config)
        config = structs.replace(config, case_facts={**config.case_facts, **facts})
        after = msgspec.to_builtins(with_judge(config, judge) if judge else config)
        changed = {key: value for key, value in after.items() if value != before[key]}
        write_record(path, read_record(path, dict) | changed)
