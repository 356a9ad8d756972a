"""Measuring baselines: which cases to run, where, and the evidence that comes of it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results import baseline
from casekit.results.baseline import Evidence
from casekit.results.folder import read_trials, trial_folders
from casekit.results.records import CONTROL_AGENTS, Trial
from casekit.results.store import TrialFolder, writing
from casekit.stats.sequential import Hypotheses, design
from casekit.suite.load import load_suite
from runner.planning.plan import Plan, make_plan
from runner.planning.settings import Settings
from runner.progress import say
from runner.trials.needed import SequentialSource

Place = tuple[str, str]
"""A condition and a case."""


@dataclass(frozen=True)
class Calibration:
    plan: Plan
    wanted: Hypotheses
    standing: Mapping[Place, Evidence]
    """Verdicts in baseline.json that still hold."""

    @property
    def to_measure(self) -> list[Place]:
        """With --out, the verdict is that folder's own."""
        asked = self.plan.settings.out is not None
        return [place for place in self.plan.tasks if asked or place not in self.standing]

    def source(self) -> SequentialSource:
        return SequentialSource(self.to_measure, design(self.wanted), self._current_trials)

    def store(self) -> dict[Place, Evidence | None]:
        """Writes each case's baseline.json, and returns what now stands there."""
        by_case = defaultdict(list)
        for trial in self._current_trials():
            by_case[trial.case].append(trial)
        found: dict[Place, Evidence | None] = {p: self.standing.get(p) for p in self.plan.tasks}
        for place in self.to_measure:
            evidence = baseline.weigh(by_case[place[1]], place[0], self.wanted)
            if evidence and not (evidence.verdict == "undecided" and found[place]):
                baseline.store_evidence(self.plan.tasks[place].spec.case, evidence)
                found[place] = evidence
        return found

    def outdated(self) -> set[Path]:
        """The default folder is used again after an edit, so its outdated trials make room."""
        plan = self.plan
        if plan.settings.out:
            return set()
        given = {name: (c.condition_key, c.spec.model) for (name, _), c in plan.tasks.items()}
        found = set()
        for condition, case, _, folder in trial_folders(plan.out):
            if meta := TrialFolder(folder).meta():
                had = meta.case_key, (meta.condition_key, meta.model)
                if (plan.case_keys.get(case, had[0]), given.get(condition, had[1])) != had:
                    found.add(folder)
        return found

    def set_aside_outdated(self) -> None:
        out = self.plan.out
        if not (outdated := self.outdated()):
            return
        shelves = (out / ".outdated" / str(number) for number in count(1))
        with writing(out):
            shelf = next(shelf for shelf in shelves if not shelf.exists())
            for folder in outdated:
                place = shelf / folder.relative_to(out)
                place.parent.mkdir(parents=True, exist_ok=True)
                folder.rename(place)
        say(f"Trials of cases or conditions that have changed were moved to {shown(shelf)}.")

    def _current_trials(self) -> list[Trial]:
        """Not those of an earlier version, or that a run cut short has yet to grade again."""
        plan = self.plan

        def is_current(trial: Trial) -> bool:
            grading, task = trial.grading, plan.tasks.get((trial.condition, trial.case))
            return (
                grading.case_key == plan.case_keys[trial.case]
                and (task is None or grading.trial_key == task.trial_key)
                and (
                    grading.grading_key == plan.grading_keys[trial.case]
                    or not baseline.counts(grading)
                )
            )

        return [t for t in read_trials(plan.out) if t.case in plan.case_keys and is_current(t)]


def plan_calibration(settings: Settings, wanted: Hypotheses) -> Calibration:
    """Reads the suite and writes nothing."""
    if settings.agent in CONTROL_AGENTS:
        raise CasekitError(
            f"{settings.agent} is a control agent, and its trials are never evidence. "
            "Calibrate with a real one."
        )
    design(wanted)
    plan = _measurable(make_plan(replace(settings, conditions=_conditions(settings))))
    if settings.out is None:
        name = "-".join(filter(None, ("calibration", plan.agent_key, plan.model)))
        plan = replace(plan, out=plan.suite.root / "results" / re.sub(r"[^\w.]+", "-", name))
    standing = {}
    for place, task in plan.tasks.items():
        valid = task.trial_key, plan.grading_keys[place[1]], place[0], wanted
        for entry in baseline.read_baseline(task.spec.case):
            if (entry.trial_key, entry.grading_key, entry.condition, entry.test) == valid:
                standing[place] = entry
    decided = {place: e for place, e in standing.items() if e.verdict != "undecided"}
    return Calibration(plan, wanted, decided)


def _conditions(settings: Settings) -> tuple[str, ...]:
    if settings.conditions:
        return settings.conditions
    names = tuple(load_suite(settings.suite_root, settings.conditions_file).conditions)
    if len(names) > 1 and "baseline" not in names:
        raise CasekitError(
            f"No condition is called baseline. Name one of {', '.join(names)} with --conditions."
        )
    return names if len(names) == 1 else ("baseline",)


def _measurable(plan: Plan) -> Plan:
    """A shard has whole cases, since each trial of a case depends on those before it."""
    if exempt := [case.id for case in plan.cases if baseline.is_meant_to_pass(case)]:
        say(f"Meant to pass, so not measured: {', '.join(exempt)}.")
    cases = [case for case in plan.cases if case.id not in exempt]
    cases = [case for number, case in enumerate(cases) if plan.settings.shard.holds(number)]
    if not cases:
        say("No case is left to measure.")
    judged = [c.id for c in cases if any(g.scored and g.type == "llm" for g in c.graders)]
    if judged and not plan.judge.name:
        raise CasekitError(
            f"{', '.join(judged)}: with --judge none the score is partial, and that is never "
            "evidence. Choose a judge."
        )
    ids = {case.id for case in cases}
    tasks = {place: task for place, task in plan.tasks.items() if place[1] in ids}
    return replace(plan, cases=tuple(cases), tasks=tasks)
