"""Measuring baselines: which trials to run, where, and the evidence that comes of them."""

import logging
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, islice, takewhile
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results import baseline, keys
from casekit.results.baseline import GUIDED_TEST, Evidence, guided_name
from casekit.results.folder import trial_folders
from casekit.results.records import CONTROL_AGENTS, Trial, TrialId
from casekit.results.store import TrialFolder
from casekit.stats.sequential import Hypotheses, StoppingTest, design
from casekit.suite.conditions import Condition
from casekit.text import counted
from runner.planning.plan import Place, Plan, Task, make_plan, open_suite
from runner.planning.settings import CalibrateSettings, Settings
from runner.scoring.grading import read_trials
from runner.trials.resume import (
    ResumeState,
    by_another_cli,
    differences,
    had_lower_limit,
    require_same_cli,
    scorer_for,
)

REPLACEMENTS = 2
"""How many of one task's unscored trials are replaced by another."""

log = logging.getLogger(__name__)


@dataclass
class _Series:
    """The trials of one task, under a sequential test."""

    test: StoppingTest
    has_failed: Callable[[Trial], bool]
    failed: dict[int, bool | None] = field(default_factory=dict)
    """By run. None while it is under way."""
    unscored: set[int] = field(default_factory=set)
    replacements: int = REPLACEMENTS
    needs_reader: bool = False
    """A verdict is unconfirmed, and no further trial can make up for that."""

    def runs(self) -> Iterator[int]:
        return (run for run in count() if run not in self.unscored)

    def add(self, trial: Trial) -> None:
        self.needs_reader |= bool(trial.grading.unread)
        if baseline.counts(trial.grading):
            self.failed[trial.run] = self.has_failed(trial)
        else:
            self.unscored.add(trial.run)

    def launch(self) -> list[int]:
        """The further runs that are needed, however those under way turn out."""
        needed = self.test.certainly_needed(map(self.failed.get, self.runs()))
        runs = [run for run in islice(self.runs(), needed) if run not in self.failed]
        self.failed |= dict.fromkeys(runs)
        return runs

    @property
    def is_decided(self) -> bool:
        known = takewhile(lambda failed: failed is not None, map(self.failed.get, self.runs()))
        return self.test.decide(map(bool, known)).result != "undecided"


class NeededTrials:
    """A source for the scheduler. A case's guided trials follow once its baseline is decided."""

    total = None

    def __init__(self, calibration: "Calibration", state: ResumeState | None = None) -> None:
        self.calibration, self.state = calibration, state or ResumeState()
        self.series: dict[Place, _Series] = {}
        self.queue: deque[TrialId] | None = None

    def first(self) -> list[TrialId]:
        """The trials that are certain to be needed besides the stored ones."""
        calibration = self.calibration
        for place in calibration.to_measure:
            self.series[place] = _Series(design(calibration.wanted), baseline.has_failed)
            if task := calibration.plan.tasks.get(guided := _guided_place(place)):
                has_failed = partial(baseline.has_failed_guided, task.case)
                self.series[guided] = _Series(GUIDED_TEST, has_failed)
        for trial in calibration.current_trials():
            if series := self.series.get((trial.condition, trial.case)):
                series.add(trial)
        needed = (trial for place in calibration.to_measure for trial in self._next(place))
        return sorted(needed, key=lambda trial: trial.run)

    def take(self) -> TrialId | None:
        if self.queue is None:  # Only now has the folder been graded again.
            first = self.first()
            self.queue = deque(self.first() if self._set_aside_other_cli(first) else first)
        return self.queue.popleft() if self.queue else None

    def _set_aside_other_cli(self, needed: list[TrialId]) -> bool:
        """Keep one version of the CLI behind a case's evidence. Return whether any trial moved."""
        plan, cases = self.calibration.plan, {trial.case for trial in needed}
        stored = [trial for trial in self.state.stored if trial.case in cases]
        if plan.settings.out:
            require_same_cli(plan, stored)
        elif other := by_another_cli(plan, stored):
            set_aside(plan.out, [plan.out / str(trial) for trial in other], "another CLI version")
            for trial in other:
                self.state.finished.pop(trial, None)
                self.state.to_grade.pop(trial, None)
            return True
        return False

    def record(self, trial: Trial) -> None:
        assert self.queue is not None
        place = trial.condition, trial.case
        series = self.series[place]
        series.add(trial)
        series.replacements -= trial.run in series.unscored
        if series.replacements >= 0:
            self.queue += self._next(place)

    def _next(self, place: Place) -> list[TrialId]:
        series = self.series[place]
        if series.needs_reader:
            return []
        if series.is_decided and _guided_place(place) in self.series:
            return self._next(_guided_place(place))
        return [TrialId(*place, run) for run in series.launch()]


@dataclass(frozen=True)
class Calibration:
    plan: Plan
    """With a guided task beside each one whose case has a hint."""
    wanted: Hypotheses
    valid: Mapping[Place, Evidence | None]
    """For each task of a baseline, the decided evidence in baseline.json that is not stale."""

    @property
    def to_measure(self) -> list[Place]:
        """The tasks that lack evidence. With --out that is all, as only that folder counts."""
        asked = self.plan.settings.out is not None
        return [place for place, evidence in self.valid.items() if asked or not evidence]

    def store(self) -> dict[Place, Evidence | None]:
        """Write each case's baseline.json, and return the evidence that it now holds."""
        by_case = defaultdict(list)
        for trial in self.current_trials():
            by_case[trial.case].append(trial)
        if unread := [
            case for case, each in by_case.items() if any(t.grading.unread for t in each)
        ]:
            log.info(
                f"{', '.join(unread)}: an unconfirmed verdict is no evidence. Calibrate again with "
                "a --judge, which reads the stored answers."
            )
        found = dict(self.valid)
        for place in self.to_measure:
            case = self.plan.tasks[place].case
            evidence = baseline.weigh(case, by_case[case.id], place[0], self.wanted)
            if evidence and not (evidence.verdict == "undecided" and found[place]):
                evidence = structs.replace(evidence, conditions_file=_conditions_file(self.plan))
                baseline.store_evidence(case, evidence)
                found[place] = evidence
        return found

    def outdated(self) -> set[Path]:
        """The default folder's trials that are unlike today's. With --out, they are refused."""
        plan = self.plan
        return {
            folder
            for condition, case, run, folder in (
                () if plan.settings.out else trial_folders(plan.out)
            )
            if (meta := TrialFolder(folder).meta())
            and any(differences(TrialId(condition, case, run), meta, plan))
        }

    def current_trials(self) -> list[Trial]:
        """The stored trials, less those that are outdated or yet to be graded or run again."""
        plan, scorer = self.plan, scorer_for(self.plan)
        cases = {case.id: case for case in plan.cases}

        def is_current(trial: Trial) -> bool:
            grading, folder = trial.grading, TrialFolder(trial.folder)
            task = plan.tasks.get((trial.condition, trial.case))
            meta = folder.meta() if grading.limit else None
            return (
                grading.case_key == plan.case_keys[trial.case]
                and (task is None or grading.trial_key == task.trial_key)
                and not (task and meta and had_lower_limit(meta, task))
                and (
                    not baseline.counts(grading)
                    or scorer.is_current(folder, cases[trial.case], grading)
                )
            )

        return [t for t in read_trials(plan.out) if t.case in plan.case_keys and is_current(t)]


def plan_calibration(settings: CalibrateSettings) -> Calibration:
    """Plan a calibration. It reads the suite and writes nothing."""
    if settings.agent in CONTROL_AGENTS:
        raise CasekitError(
            f"{settings.agent} is a control agent, and its trials are never evidence. "
            "Calibrate with a real one."
        )
    wanted = settings.hypotheses
    design(wanted)
    conditions = settings.condition_names or _default_baseline(settings)
    plan = _measurable(make_plan(replace(settings, conditions=conditions)))
    if settings.out is None:
        name = "-".join(filter(None, ("calibration", plan.agent_key, plan.model)))
        plan = replace(plan, out=plan.suite.root / "results" / re.sub(r"[^\w.]+", "-", name))
    valid = {place: _valid_evidence(plan, task, wanted) for place, task in plan.tasks.items()}
    guided = [_guided(task) for task in plan.tasks.values() if task.case.hint]
    tasks = {**plan.tasks, **{(task.spec.condition.name, task.case.id): task for task in guided}}
    return Calibration(replace(plan, tasks=tasks), wanted, valid)


def informative_cases(plan: Plan) -> set[str]:
    """The cases that calibration found `informative` or `costly` for this agent and model."""
    models = {task.spec.model for task in plan.arms.values()}
    tasks = {task.case.id: task for task in plan.tasks.values()}
    found = {
        case
        for case, task in tasks.items()
        for entry in baseline.read_baseline(task.case)
        if entry.verdict in ("informative", "costly")
        and entry.agent == plan.agent_key
        and entry.model in models
        and not entry.had_less_than(task.spec.timeout, task.spec.budget)
        and not baseline.what_changed(task.case, plan.suite, entry)
    }
    if not found:
        agent = " with ".join(filter(None, (plan.agent_key, plan.model)))
        raise CasekitError(
            f"--informative: no selected case is known to be informative or costly for {agent}. "
            "Run `runner calibrate` with the same agent and model."
        )
    log.info(f"--informative keeps {len(found):,} of {counted(len(tasks), 'case')}.")
    return found


def set_aside(out: Path, folders: Iterable[Path], what: str) -> None:
    """Move trials to a new folder in .outdated/."""
    targets = (out / ".outdated" / str(number) for number in count(1))
    target = next(target for target in targets if not target.exists())
    for folder in folders:
        place = target / folder.relative_to(out)
        place.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(place)
    log.info(f"Trials of {what} were moved to {shown(target)}.")


def _guided_place(place: Place) -> Place:
    return guided_name(place[0]), place[1]


def _guided(task: Task) -> Task:
    """The same task, with the case's hint after its prompt."""
    case, condition = task.case, task.spec.condition
    spec = replace(
        task.spec,
        case=replace(case, prompt=f"{case.prompt.rstrip()}\n\nA method that works: {case.hint}"),
        condition=replace(condition, name=guided_name(condition.name)),
    )
    setup = baseline.guided_setup(case, task.setup)
    return replace(task, spec=spec, condition_key=keys.guided_key(task.condition_key), setup=setup)


def _valid_evidence(plan: Plan, task: Task, wanted: Hypotheses) -> Evidence | None:
    """Return the task's decided evidence, unless it is stale. The tool's build does not count."""
    spec = task.spec

    def deciding(setup: Mapping[str, str]) -> dict[str, str]:
        return {part: value for part, value in setup.items() if part not in task.condition.tools}

    asked = task.case_key, task.condition_key, task.agent_key, spec.model
    for entry in baseline.read_baseline(task.case):
        if (
            entry.verdict != "undecided"
            and entry.trial_key == keys.trial_key(*asked, entry.setup)
            and (entry.setup is None or deciding(entry.setup) == deciding(task.setup))
            and (entry.condition, entry.test) == (spec.condition.name, wanted)
            and entry.conditions_file == _conditions_file(plan)
            and entry.grading_key == plan.grading_keys[task.case.id]
            and entry.hint_key == keys.hint_key(task.case)
            and not entry.had_less_than(spec.timeout, spec.budget)
        ):
            return entry
    return None


def _conditions_file(plan: Plan) -> str | None:
    """Return the conditions file relative to the suite, or None for its own conditions.json."""
    file, root = plan.suite.conditions_file, plan.suite.root
    is_own = file is None or file.resolve() == (root / "conditions.json").resolve()
    return None if file is None or is_own else os.path.relpath(file, root)


def _default_baseline(settings: Settings) -> str:
    """Name a baseline that has trace_processor if there is one, since any other fails anyway."""
    conditions = open_suite(settings).conditions
    names = sorted(name for name in conditions if name.startswith("baseline"))
    if with_tool := [name for name in names if _has_the_tool(conditions[name])]:
        return with_tool[0]
    if len(conditions) > 1 and "baseline" not in conditions:
        known = ", ".join(conditions)
        raise CasekitError(
            f"No condition is called baseline. Name one of {known} with --conditions."
        )
    return "baseline" if "baseline" in conditions else next(iter(conditions))


def _has_the_tool(condition: Condition) -> bool:
    on_path = any(any(folder.glob("trace_processor*")) for folder in condition.path)
    return not condition.unavailable and (on_path or "trace_processor" in condition.tools)


def _measurable(plan: Plan) -> Plan:
    """The cases to measure. A shard has whole cases, since each trial depends on the last."""
    if exempt := [case.id for case in plan.cases if baseline.is_meant_to_pass(case)]:
        log.info(f"Meant to pass, so not measured: {', '.join(exempt)}.")
    cases = [case for case in plan.cases if case.id not in exempt]
    cases = [case for number, case in enumerate(cases) if plan.shard.holds(number)]
    if not cases:
        log.info("No case is left to measure.")
    judged = [c.id for c in cases if any(g.scored and g.check.needs_judge for g in c.graders)]
    if judged and not plan.judge.name:
        raise CasekitError(
            f"{', '.join(judged)}: with --judge none the score is partial, and that is never "
            "evidence. Choose a judge."
        )
    return plan.only({case.id for case in cases})
