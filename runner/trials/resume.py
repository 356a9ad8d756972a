"""What a results folder holds already, and whether a run may add to it."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.transcript import Transcript
from casekit.results.cost import Cost
from casekit.results.folder import read_run_config, trial_folders
from casekit.results.gradings import Grading, Outcome
from casekit.results.records import Meta, Trial, TrialId
from casekit.results.store import TrialFolder
from runner.agents.controls import CONTROLS
from runner.planning.plan import Plan
from runner.scoring.grading import StoredAttempt, is_gradable


@dataclass
class ResumeState:
    """A trial that is in neither `finished` nor `to_grade` needs its agent."""

    finished: dict[TrialId, Trial] = field(default_factory=dict)
    to_grade: dict[TrialId, None] = field(default_factory=dict)
    """Whole attempts whose grading is missing, stale or without a verdict."""
    cost: Cost = field(default_factory=Cost)
    """Of everything in the folder."""
    shorter_timeouts: list[TrialId] = field(default_factory=list)
    """They ran out of less time than they would have now."""


def require_ours(results: Path) -> None:
    """Trials of Perfetto's runner have no keys, so nothing says that new ones are like them."""
    if (results / "run_config.json").exists():
        foreign = read_run_config(results).format_version is None
    else:
        metas = (TrialFolder(folder).meta() for *_, folder in trial_folders(results))
        foreign = any(meta and meta.format_version is None for meta in metas)
    if foreign:
        raise _foreign(results)


def survey(plan: Plan, without: Container[Path] = ()) -> ResumeState:
    """Raises CasekitError where the plan would mix unlike trials."""
    state = ResumeState()
    control = CONTROLS.get(plan.settings.agent)
    answers = {case.id: control(case) for case in plan.cases} if control else {}
    clashes: dict[str, None] = {}
    for condition, case, run, path in trial_folders(plan.out):
        if path in without:
            continue
        trial, folder = TrialId(condition, case, run), TrialFolder(path)
        meta, grading = folder.meta(), folder.grading()
        state.cost += folder.cost()
        if grading and not meta:
            raise CasekitError(f"{shown(path)}: meta.json is missing. Delete the trial's folder.")
        if meta and meta.format_version is None:
            raise _foreign(path)
        if not (meta and is_gradable(meta)):
            continue
        clashes |= dict.fromkeys(_clashes(trial, meta, plan))
        key = plan.grading_keys.get(case)
        if key is None or (control and _says_otherwise(folder, meta, answers[case])):
            continue
        task = plan.tasks.get((condition, case))
        if task and meta.timed_out and (meta.wall_seconds or 0) < task.spec.timeout - 0.1:
            state.shorter_timeouts.append(trial)
        if grading and _is_current(grading, key):
            state.finished[trial] = Trial(path, *trial, grading)
        elif folder.transcript.exists():
            state.to_grade[trial] = None
    if clashes:
        raise CasekitError(
            f"{shown(plan.out)} holds trials whose trial_key differs from this run's: "
            f"{'; '.join(list(clashes)[:5])}.\n"
            "Use another --out, and `runner compare` to set the two side by side."
        )
    return state


def _clashes(trial: TrialId, meta: Meta, plan: Plan) -> Iterator[str]:
    if meta.agent_key != plan.agent_key:
        yield f"the agent was {meta.agent_key} and is now {plan.agent_key}"
    if meta.case_key != plan.case_keys.get(trial.case, meta.case_key):
        yield f"the prompt or an input of the case {trial.case} has changed"
    if trial.condition in plan.condition_keys:
        if meta.condition_key != plan.condition_keys[trial.condition]:
            yield f"the settings or assets of the condition {trial.condition} have changed"
        model = plan.tasks[trial.condition, plan.cases[0].id].spec.model
        if meta.model != model:
            yield f"the model of {trial.condition} was {meta.model} and is now {model}"


def _says_otherwise(folder: TrialFolder, meta: Meta, answer: str) -> bool:
    """A control answers from the truth, which is in no key. It is free, so it is asked again."""
    if not folder.transcript.exists():
        return True
    stored = StoredAttempt.read(folder, meta).session.transcript
    return stored.final_answer != Transcript.of_answer(answer).final_answer


def _is_current(grading: Grading, key: str) -> bool:
    return grading.grading_key == key and grading.outcome is Outcome.SCORED


def _foreign(path: Path) -> CasekitError:
    return CasekitError(
        f"{shown(path)} was written by Perfetto's runner, so it cannot be resumed. "
        "Use another --out, and `runner compare` to set the two side by side."
    )
