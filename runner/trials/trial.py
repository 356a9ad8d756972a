"""Taking a trial from wherever it stands to a stored result."""

import stat
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.hashing import tree_entries, value_sha256
from casekit.results import keys
from casekit.results.cost import Cost
from casekit.results.gradings import FORMAT_VERSION, Outcome
from casekit.results.records import CONTROL_AGENTS, Meta, Trial, TrialId
from casekit.results.store import TrialFolder, reserved_space
from runner.agents.faults import lacked_the_tool
from runner.outcome import Ending
from runner.planning.agent_keys import agent_files, agent_key, setup_of
from runner.planning.plan import Place, Plan, Task
from runner.planning.prices import priced
from runner.scoring.grading import StoredAttempt, is_gradable
from runner.trials.attempt import Attempt
from runner.trials.machines import Machines
from runner.trials.resume import ResumeState, scorer_for
from runner.trials.schedule import Step

_EDITED = "an input, an asset or the agent's program was edited during the run"


class Trials:
    """The work of a run, as the scheduler sees it. One trial is on one thread at a time."""

    def __init__(self, plan: Plan, state: ResumeState, machines: Machines, jobs: int) -> None:
        self.plan, self.state, self.machines, self.jobs = plan, state, machines, jobs
        self.scorer = scorer_for(plan, machines.ask)
        self.cases = {case.id: case for case in plan.cases}
        self.is_control = plan.settings.agent in CONTROL_AGENTS
        self.stamps: dict[Place, list[tuple[Path, int, int]]] = {}
        self.agent_files = agent_files(next(iter(plan.tasks.values())).spec.command)

    def finished(self, trial: TrialId) -> Trial | None:
        return self.state.finished.get(trial)

    def is_free(self, trial: TrialId) -> bool:
        needs_agent = not (self.is_control or trial in self.state.to_grade)
        return not needs_agent and self.scorer.is_free(
            self.cases[trial.case], self.plan.settings.agent
        )

    def cancel(self) -> None:
        self.machines.cancel()

    def advance(self, trial: TrialId) -> Step:
        folder = TrialFolder(self.plan.out / str(trial))
        if trial in self.state.to_grade and (meta := folder.meta()):
            attempt, cost = StoredAttempt.read(folder, meta), Cost()
        else:
            attempt = self._attempt(trial, folder)
            cost = Cost.of([attempt.meta.cost_usd])
            if is_gradable(attempt.meta):
                self.state.to_grade[trial] = None
        graded = self.scorer.grade(attempt, self.cases[trial.case])
        result = Trial(folder.path, *trial, graded.grading)
        is_judges = graded.grading.outcome is Outcome.UNGRADED
        wait = graded.retry_after_s if is_judges else attempt.session.retry_after_s
        return Step(result, cost + graded.judge_cost, graded.action, wait)

    def _attempt(self, trial: TrialId, folder: TrialFolder) -> StoredAttempt:
        task = self.plan.tasks[trial.condition, trial.case]
        if self._edited(task):
            raise CasekitError(f"{trial}: {_EDITED}. Undo the edit, or use another --out.")
        folder.path.mkdir(parents=True, exist_ok=True)
        space = reserved_space(folder.path, self.jobs)
        with nullcontext(lambda: None) if self.is_control else space as release:
            launched = self._launched(trial, task)
            folder.begin(launched)
            attempt = self.machines.attempt(task.spec, folder.path, release)
        meta = priced(_ended(launched, attempt, folder), attempt.session, self.plan.suite.prices)
        if self._edited(task):
            meta = structs.replace(meta, ending=Ending.MISSING, detail=_EDITED)
        folder.keep_attempt(meta)
        return StoredAttempt(folder, meta, attempt.session)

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
            timeout_s=task.spec.timeout,
            budget_usd=task.spec.budget,
            prompt_sha256=value_sha256(task.case.prompt),
            inputs=task.inputs,
            agent_key=task.agent_key,
            setup=task.setup,
            case_key=task.case_key,
            condition_key=task.condition_key,
            trial_key=task.trial_key,
        )

    def _edited(self, task: Task) -> bool:
        """Whether a file behind the task's keys has changed since the run was planned."""
        if self.is_control:
            return False
        spec, place = task.spec, (task.spec.condition.name, task.case.id)
        inputs = (file.path for file in task.case.files)
        try:
            stamp = _stamp((*inputs, *spec.condition.assets, *self.agent_files))
            if stamp == self.stamps.get(place):
                return False
            condition_key = keys.condition_key(task.condition, self.plan.suite.variables)
            is_same = (
                keys.case_key(task.case) == task.case_key
                and task.condition_key in (condition_key, keys.guided_key(condition_key))
                and agent_key(spec.agent, spec.command) == task.agent_key
                and setup_of(spec, ()).items() <= task.setup.items()
            )
        except FileNotFoundError:
            return True
        if is_same:
            self.stamps[place] = stamp
        return not is_same


def _ended(launched: Meta, attempt: Attempt, folder: TrialFolder) -> Meta:
    return structs.replace(
        launched,
        exit_code=attempt.exit_code,
        timed_out=attempt.timed_out,
        wall_seconds=round(attempt.wall_seconds, 1),
        ending=attempt.ending,
        detail=attempt.detail,
        wrote_files=any(folder.workspace.iterdir()),
        cut_files=attempt.cut_files,
        graded_files=attempt.graded_files,
        retry_seconds=attempt.retry_seconds,
        hosts=attempt.hosts,
        lacked_tool=lacked_the_tool(attempt.session.transcript.calls),
        answering_model=attempt.session.model,
        cli_version=attempt.session.cli_version,
        worker=attempt.worker,
        assets=tuple(map(str, attempt.assets)),
    )


def _stamp(paths: Iterable[Path]) -> list[tuple[Path, int, int]]:
    """Sizes and times of the files at or under `paths`, which are much cheaper than hashes."""
    found = []
    for path in paths:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            found += _stamp(filter(Path.is_file, tree_entries(path)))
        elif stat.S_ISREG(status.st_mode):
            found.append((path, status.st_size, status.st_ctime_ns))
    return found
