"""Taking a trial from wherever it stands to a stored result."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.hashing import value_sha256
from casekit.results import keys
from casekit.results.cost import Cost
from casekit.results.gradings import FORMAT_VERSION
from casekit.results.records import CONTROL_AGENTS, Meta, Trial, TrialId
from casekit.results.store import TrialFolder, reserved_space
from runner.outcome import Ending
from runner.planning.plan import Plan, Task, key_of_agent
from runner.scoring.grading import Rubric, StoredAttempt, grade_attempt, is_gradable
from runner.scoring.verdicts import Judging
from runner.trials.machines import Machines, Placed
from runner.trials.resume import ResumeState
from runner.trials.schedule import Step

_EDITED = "an input, an asset or the agent's script was edited during the run"


class Trials:
    """The work of a run, as the scheduler sees it. One trial is on one thread at a time."""

    def __init__(self, plan: Plan, state: ResumeState, machines: Machines, jobs: int) -> None:
        self.plan, self.state, self.machines, self.jobs = plan, state, machines, jobs
        judging = Judging(plan.judge.name, partial(machines.ask, plan.judge))
        hidden = tuple(map(str, plan.sandbox.hidden))
        self.rubrics = {
            case.id: Rubric(case, plan.grading_keys[case.id], judging, hidden)
            for case in plan.cases
        }
        self.is_control = plan.settings.agent in CONTROL_AGENTS
        self.stamps: dict[tuple[str, str], list[tuple[str, int, int]]] = {}

    def finished(self, trial: TrialId) -> Trial | None:
        return self.state.finished.get(trial)

    def is_free(self, trial: TrialId) -> bool:
        judged = self.plan.judge.name and self.rubrics[trial.case].case.asks_judge
        return not judged and (self.is_control or trial in self.state.to_grade)

    def cancel(self) -> None:
        self.machines.cancel()

    def advance(self, trial: TrialId, alone: bool) -> Step:
        folder = TrialFolder(self.plan.out / str(trial))
        if trial in self.state.to_grade and (meta := folder.meta()):
            attempt, cost = StoredAttempt.read(folder, meta), Cost()
        else:
            attempt = self._attempt(trial, folder, alone)
            cost = Cost.of([attempt.meta.cost_usd])
            if is_gradable(attempt.meta):
                self.state.to_grade[trial] = None
        graded = grade_attempt(attempt, self.rubrics[trial.case])
        result = Trial(folder.path, *trial, graded.grading)
        return Step(result, cost + graded.judge_cost, graded.action)

    def _attempt(self, trial: TrialId, folder: TrialFolder, alone: bool) -> StoredAttempt:
        task = self.plan.tasks[trial.condition, trial.case]
        if self._edited(task):
            raise CasekitError(f"{trial}: {_EDITED}. Undo the edit, or use another --out.")
        folder.path.mkdir(parents=True, exist_ok=True)
        space = reserved_space(folder.path, self.jobs)
        with nullcontext(lambda: None) if self.is_control else space as release:
            launched = self._launched(trial, task)
            folder.begin(launched)
            placed = self.machines.attempt(replace(task.spec, alone=alone), folder.path, release)
        meta = _ended(launched, placed, folder)
        if self._edited(task):
            meta = structs.replace(meta, ending=Ending.MISSING, detail=_EDITED)
        folder.keep_attempt(meta)
        return StoredAttempt(folder, meta, placed.attempt.session)

    def _launched(self, trial: TrialId, task: Task) -> Meta:
        return Meta(
            case=trial.case,
            condition=trial.condition,
            run=trial.run,
            agent=task.spec.agent,
            model=task.spec.model,
            format_version=FORMAT_VERSION,
            started=datetime.now(UTC),
            cost_usd=0 if self.is_control else None,
            prompt_sha256=value_sha256(task.spec.case.prompt),
            inputs=task.inputs,
            agent_key=self.plan.agent_key,
            case_key=task.case_key,
            condition_key=task.condition_key,
            trial_key=task.trial_key,
        )

    def _edited(self, task: Task) -> bool:
        """A run takes an hour, in which its author may well go on working on the skill."""
        if self.is_control:
            return False
        case, condition = task.spec.case, task.spec.condition
        try:
            if key_of_agent(task.spec.agent, task.spec.command) != self.plan.agent_key:
                return True
            stamp = _stamp((*(file.path for file in case.files), *condition.assets))
            if stamp == self.stamps.get((condition.name, case.id)):
                return False
            now = keys.case_key(case), keys.condition_key(condition, self.plan.suite.variables)
        except FileNotFoundError:
            return True
        if now == (task.case_key, task.condition_key):
            self.stamps[condition.name, case.id] = stamp
        return now != (task.case_key, task.condition_key)


def _ended(launched: Meta, placed: Placed, folder: TrialFolder) -> Meta:
    attempt = placed.attempt
    return structs.replace(
        launched,
        exit_code=attempt.exit_code,
        timed_out=attempt.timed_out,
        wall_seconds=round(attempt.wall_seconds, 1),
        ending=attempt.ending,
        detail=attempt.detail,
        wrote_files=any(folder.workspace.iterdir()),
        cut_files=attempt.cut_files,
        cost_usd=attempt.session.cost_usd,
        answering_model=attempt.session.model,
        cli_version=attempt.session.cli_version,
        worker=placed.worker,
        assets=tuple(map(str, placed.assets)),
    )


def _stamp(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """It changes with any file at or under `paths`, and is much cheaper than their hashes."""
    files = []
    for path in paths:
        walk = os.walk(path, followlinks=True)
        files += [path, *(Path(folder, name) for folder, _, names in walk for name in names)]
    found = ((str(file), file.stat()) for file in files if file.exists())
    return [(name, status.st_size, status.st_ctime_ns) for name, status in found]
