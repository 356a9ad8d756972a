"""Grading the trials in a results folder again, by today's cases, without the agent."""

import importlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.hashing import value_sha256
from casekit.results.gradings import Grading, Outcome
from casekit.results.keys import grading_key, input_hashes
from casekit.results.records import Meta, Trial, TrialId
from casekit.results.store import TrialFolder
from casekit.suite.case import Case
from runner.agents import AGENT_NAMES
from runner.outcome import RULES, Action
from runner.scoring import perfetto_trials
from runner.scoring.grading import Rubric, StoredAttempt, grade_attempt
from runner.scoring.judge import JudgeSpec
from runner.scoring.verdicts import Judging
from runner.trials.machines import ThisMachine
from runner.trials.schedule import Step

WORTH_PROCESSES = 64
"""Fewer trials are graded in less time than it takes to start processes."""

_WORDS = {True: "pass", False: "fail", None: "no verdict"}


@dataclass(frozen=True)
class Regraded:
    """What became of one trial."""

    id: TrialId
    changes: tuple[str, ...] = ()
    unscored: bool = False
    left: str | None = None
    """Why it was left as it is."""


@dataclass
class Regrader:
    results: Path
    cases: Mapping[str, Case]
    judge: JudgeSpec | None
    """None to keep each trial's stored verdicts, and ask nobody."""
    hidden: tuple[str, ...]
    assets: tuple[str, ...]
    """Those of Perfetto's runner, whose trials do not name their own."""
    inputs: Mapping[str, Mapping[str, str | None]] = field(init=False)
    rubrics: dict[tuple[str, Judging], Rubric] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.inputs = {case.id: input_hashes(case) for case in self.cases.values()}

    def without_asking(self, trials: Sequence[TrialId]) -> Iterator[Regraded]:
        """Trials that need no call to a judge, on all cores."""
        # Two for each core, since replacing a grading.json can wait on the disk.
        workers = min(2 * (os.cpu_count() or 1), len(trials) // WORTH_PROCESSES)
        if workers < 2:
            yield from map(self.unless_damaged, trials)
            return
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with context.Pool(workers, _start_worker, (self,)) as pool:
            regraded = pool.imap(_in_worker, trials, len(trials) // (16 * workers) + 1)
            # The report needs it next, and until then this process would only wait.
            importlib.import_module("scipy.special")
            yield from regraded

    def unless_damaged(self, trial: TrialId) -> Regraded:
        try:
            return self._unasked(trial)
        except CasekitError as error:
            return Regraded(trial, left=error.message.rstrip("."))

    def _unasked(self, trial: TrialId) -> Regraded:
        folder = self.folder(trial)
        meta = folder.meta() or Meta()
        if why := self._obstacle(trial, meta):
            return Regraded(trial, left=why)
        before = folder.grading()
        if self.judge:
            judging = Judging(self.judge.name)
        elif before and before.judge:
            judging = Judging(before.judge)
        elif meta.format_version is None:
            judging = Judging(perfetto_trials.JUDGE)
        else:
            judging = Judging(next((entry.judge for entry in reversed(folder.verdicts())), None))
        return compared(trial, before, self.grade(trial, meta, before, judging).trial.grading)

    def folder(self, trial: TrialId) -> TrialFolder:
        return TrialFolder(self.results / str(trial))

    def is_gradable(self, trial: TrialId) -> bool:
        """Where it is not, `without_asking` says why."""
        folder = self.folder(trial)
        try:
            meta = folder.meta() or Meta()
            folder.verdicts()
            return not self._obstacle(trial, meta) and bool(StoredAttempt.read(folder, meta))
        except CasekitError:
            return False

    def _obstacle(self, trial: TrialId, meta: Meta) -> str | None:
        case, folder = self.cases.get(trial.case), self.folder(trial)
        if case is None:
            return f"the suite has no case {trial.case}"
        if not folder.transcript.exists() or (meta.format_version and not meta.ending):
            return "the attempt did not end, or its transcript is gone"
        if meta.agent not in AGENT_NAMES or (meta.ending and meta.ending not in RULES):
            return "meta.json names an agent or an ending that is unknown"
        if meta.format_version is None:
            same_prompt = perfetto_trials.was_asked(folder.path, case.prompt)
        else:
            same_prompt = meta.prompt_sha256 == value_sha256(case.prompt)
        if not same_prompt:
            return f"the prompt of {case.id} has changed since the agent answered it"
        # An input that is not on this machine and has no recorded hash may well be the same.
        now = {dst: sha or meta.inputs.get(dst) for dst, sha in self.inputs[case.id].items()}
        if meta.format_version and now != meta.inputs:
            return f"an input of {case.id} has changed since the agent read it"
        return None

    def grade(self, trial: TrialId, meta: Meta, before: Grading | None, judging: Judging) -> Step:
        case, folder = self.cases[trial.case], self.folder(trial)
        if meta.format_version is None:
            attempt = StoredAttempt.read(folder, structs.replace(meta, assets=self.assets))
            attempt = perfetto_trials.taken_over(attempt, before, case)
        else:
            attempt = StoredAttempt.read(folder, meta)
        if (case.id, judging) not in self.rubrics:
            key = grading_key(case, judging.name)
            self.rubrics[case.id, judging] = Rubric(case, key, judging, self.hidden)
        graded = grade_attempt(attempt, self.rubrics[case.id, judging], before)
        # No fault of the attempt is mended by grading it once more.
        then = graded.action if graded.grading.outcome is Outcome.UNGRADED else Action.NOTHING
        return Step(Trial(folder.path, *trial, graded.grading), graded.judge_cost, then)


_workers_regrader: Regrader


def _start_worker(regrader: Regrader) -> None:
    """It gets the cases once, and not with every batch of trials."""
    global _workers_regrader
    _workers_regrader = regrader
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _in_worker(trial: TrialId) -> Regraded:
    return _workers_regrader.unless_damaged(trial)


class Rejudging:
    """Trials that may need the judge, as work for the scheduler, which has the retries."""

    def __init__(self, regrader: Regrader, judge: JudgeSpec) -> None:
        self.regrader, self.machine = regrader, ThisMachine()
        self.judging = Judging(judge.name, partial(self.machine.ask, judge))
        self.before: dict[TrialId, Grading | None] = {}
        self.done: dict[TrialId, Regraded] = {}

    def finished(self, trial: TrialId) -> Trial | None:
        return None

    def is_free(self, trial: TrialId) -> bool:
        return False

    def cancel(self) -> None:
        self.machine.cancel()

    def advance(self, trial: TrialId, alone: bool) -> Step:
        folder = self.regrader.folder(trial)
        stored = folder.grading()
        before = self.before.setdefault(trial, stored)
        step = self.regrader.grade(trial, folder.meta() or Meta(), stored, self.judging)
        self.done[trial] = compared(trial, before, step.trial.grading)
        return step


def compared(trial: TrialId, before: Grading | None, after: Grading) -> Regraded:
    unscored = after.outcome is not Outcome.SCORED
    if before is None:
        return Regraded(trial, ("graded for the first time",), unscored)
    if unscored and after.outcome is not before.outcome:
        return Regraded(trial, (f"{before.outcome} -> {after.outcome} ({after.reason})",), True)
    old, new = ({r.name: _WORDS[r.passed] for r in each.graders} for each in (before, after))
    changes = (
        f"{name}: {old.get(name, 'new')} -> {new.get(name, 'removed')}"
        for name in old | new
        if old.get(name) != new.get(name)
    )
    gradable = after.outcome in (Outcome.SCORED, Outcome.UNGRADED)
    return Regraded(trial, tuple(changes) if gradable else (), unscored)
