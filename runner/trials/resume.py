"""What a results folder holds already, and whether a run may add to it."""

import logging
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.transcript import Transcript
from casekit.results.cost import Cost
from casekit.results.folder import read_run_config, trial_folders, write_record
from casekit.results.records import Meta, Trial, TrialId
from casekit.results.store import TrialFolder
from casekit.text import counted
from runner.agents import CLIS, load_agent
from runner.agents.controls import CONTROLS
from runner.outcome import Ending
from runner.planning.plan import Plan, Task
from runner.planning.preflight import started_version
from runner.planning.prices import price_for, priced
from runner.scoring.grading import Call, Scorer, StoredAttempt, is_gradable

log = logging.getLogger(__name__)

_USE_ANOTHER_FOLDER = "Use another --out, and `runner compare` to set the two side by side."


@dataclass
class ResumeState:
    """What a results folder holds. A trial in neither `finished` nor `to_grade` must be run."""

    finished: dict[TrialId, Trial] = field(default_factory=dict)
    to_grade: dict[TrialId, None] = field(default_factory=dict)
    """Whole attempts whose grading is missing, stale or without a verdict."""
    cost: Cost = field(default_factory=Cost)
    """Of everything in the folder."""
    renamed: dict[Path, str] = field(default_factory=dict)
    """Trials of a case that has another name now, with that name."""
    to_price: list[Path] = field(default_factory=list)
    """Trials whose model has been given a price, or another one."""
    without_cost: list[TrialId] = field(default_factory=list)
    """They answered, and nothing says what that cost."""
    cut_short: list[TrialId] = field(default_factory=list)
    """They used up a lower limit than they would have now, so they need their agent again."""

    @property
    def stored(self) -> set[TrialId]:
        return self.finished.keys() | self.to_grade.keys()


def scorer_for(plan: Plan, call: Call | None = None) -> Scorer:
    return Scorer(plan.judge, call, plan.sandbox.hidden, plan.suite.indicators)


def require_ours(results: Path) -> None:
    """Refuses a folder of Perfetto's runner, whose trials have no keys to check."""
    if (results / "run_config.json").exists():
        foreign = read_run_config(results).format_version is None
    else:
        metas = (TrialFolder(folder).meta() for *_, folder in trial_folders(results))
        foreign = any(meta and meta.format_version is None for meta in metas)
    if foreign:
        raise _foreign(results)


def prepare_folder(plan: Plan) -> ResumeState:
    """Brings the names and prices of stored trials up to date, and surveys them."""
    state = survey(plan)
    for path in state.to_price:
        _price_again(TrialFolder(path), plan)
    for path, case in state.renamed.items():
        _move(path, case)
    if state.renamed:
        log.info(f"Kept {counted(len(state.renamed), 'stored trial')} of renamed cases.")
    if state.cut_short:
        log.info(
            f"{counted(len(state.cut_short), 'stored trial')} ran out of less time or money than "
            f"this run gives, such as {state.cut_short[0]}. Such trials run again."
        )
    return survey(plan) if state.renamed or state.to_price else state


def survey(plan: Plan, without: Container[Path] = ()) -> ResumeState:
    """Reads the folder. Raises CasekitError where the plan would mix unlike trials."""
    state, scorer = ResumeState(), scorer_for(plan)
    cases = {case.id: case for case in plan.cases}
    control = CONTROLS.get(plan.settings.agent)
    answers = {case.id: control(case) for case in plan.cases} if control else {}
    stored = [
        (TrialId(condition, case, run), TrialFolder(path), TrialFolder(path).meta())
        for condition, case, run, path in trial_folders(plan.out)
        if path not in without
    ]
    new_names = _new_names(plan, {trial: meta for trial, _, meta in stored if meta})
    clashes: dict[str, None] = {}
    for trial, folder, meta in stored:
        grading = folder.grading()
        state.cost += folder.cost()
        if grading and not meta:
            raise CasekitError(f"{shown(folder.path)}: meta.json is missing. Delete its folder.")
        if meta and meta.format_version is None:
            raise _foreign(folder.path)
        if name := new_names.get((trial.condition, trial.case)):
            state.renamed[folder.path], trial = name, trial._replace(case=name)
        if not (meta and is_gradable(meta)):
            continue
        clashes |= dict.fromkeys(differences(trial, meta, plan))
        if _has_new_price(meta, plan) and folder.transcript.exists():
            state.to_price.append(folder.path)
        elif meta.cost_usd is None and meta.ending == Ending.ANSWERED:
            state.without_cost.append(trial)
        case, task = cases.get(trial.case), plan.tasks.get(trial[:2])
        if case is None or (control and _has_another_answer(folder, meta, answers[trial.case])):
            continue
        if task and had_lower_limit(meta, task):
            state.cut_short.append(trial)
        elif grading and scorer.is_current(folder, case, grading):
            state.finished[trial] = Trial(folder.path, *trial, grading)
        elif folder.transcript.exists():
            state.to_grade[trial] = None
    if clashes:
        raise CasekitError(
            f"{shown(plan.out)} holds trials whose trial_key or limits differ from this run's: "
            f"{'; '.join(list(clashes)[:5])}.\n{_USE_ANOTHER_FOLDER}"
        )
    return state


def differences(trial: TrialId, meta: Meta, plan: Plan) -> Iterator[str]:
    """What makes a stored trial unlike the trials that the plan would add."""
    if meta.agent_key != plan.agent_key:
        yield f"the agent was {meta.agent_key} and is now {plan.agent_key}"
    if meta.case_key != plan.case_keys.get(trial.case, meta.case_key):
        yield f"the prompt or an input of the case {trial.case} has changed"
    if not (arm := plan.arms.get(trial.condition)):
        return
    if meta.condition_key != arm.condition_key:
        yield f"the settings or assets of the condition {trial.condition} have changed"
    if meta.model != arm.spec.model:
        yield f"the model of {trial.condition} was {meta.model} and is now {arm.spec.model}"
    task = plan.tasks.get(trial[:2])
    setup = task.setup if task else arm.setup
    for part in sorted(meta.setup.keys() | setup.keys()):
        if meta.setup.get(part) != setup.get(part) and (task or part != "hint"):
            recorded = "has changed" if part in meta.setup else "was not recorded or not given"
            yield f"the agent's {part} {recorded}"
    for flag, _, now, needed in _limits(meta, task) if task else ():
        if needed > now:
            yield f"a trial of {trial.case} took more than the {flag} that it would now have"


def had_lower_limit(meta: Meta, task: Task) -> bool:
    """Whether a trial used up its time or budget, and would have more now."""
    return any(used_up < now for _, used_up, now, _ in _limits(meta, task))


def _limits(meta: Meta, task: Task) -> Iterator[tuple[str, float, float, float]]:
    """Each limit's flag, its value if the trial used it up, its value now, and what was needed.

    Where the limit was not recorded, what the trial took stands in for it.
    """
    for flag, ending, had, took, now in (
        ("--timeout", Ending.TIME, meta.timeout_s, meta.wall_seconds, task.spec.timeout),
        ("--budget", Ending.BUDGET, meta.budget_usd, meta.cost_usd, task.spec.budget),
    ):
        if meta.ending == ending:
            yield flag, had or (took or 0) + 0.1, now or math.inf, had or 0
        else:
            yield flag, math.inf, now or math.inf, min(took or 0, had or math.inf)


def by_another_cli(plan: Plan, trials: Iterable[TrialId]) -> dict[TrialId, str]:
    """Of these stored trials, those that another version of the CLI made, with that version."""
    metas = {trial: TrialFolder(plan.out / str(trial)).meta() for trial in trials}
    versions = {trial: m.cli_version for trial, m in metas.items() if m and m.cli_version}
    if not versions or plan.settings.scheduler or plan.settings.agent not in CLIS:
        return {}
    now = started_version(load_agent(plan.settings.agent).program(()), plan.sandbox).split()
    return {trial: version for trial, version in versions.items() if version not in now}


def require_same_cli(plan: Plan, trials: Iterable[TrialId]) -> None:
    """Refuse to add to stored trials that another version of the CLI made."""
    if versions := by_another_cli(plan, trials).values():
        raise CasekitError(
            f"{shown(plan.out)} holds trials by {plan.settings.agent} {max(versions)}, and the one "
            f"on PATH is another. Put that version first on PATH.\nOr: {_USE_ANOTHER_FOLDER}"
        )


def _new_names(plan: Plan, metas: Mapping[TrialId, Meta]) -> dict[tuple[str, str], str]:
    """By condition and old name, the planned case that asks the same and has no trials yet."""
    in_suite = {folder.name for folder in plan.suite.case_folders()}
    by_key = defaultdict(list)
    for case, key in plan.case_keys.items():
        by_key[key].append(case)
    taken = {(trial.condition, trial.case, trial.run) for trial in metas}
    found = {}
    for trial, meta in metas.items():
        if trial.case not in in_suite and trial[:2] not in found:
            for name in by_key[meta.case_key or ""]:
                if (trial.condition, name, trial.run) not in taken:
                    found[trial[:2]] = name
                    taken.add((trial.condition, name, trial.run))
                    break
    return found


def _move(path: Path, case: str) -> None:
    target = path.parent.with_name(case) / path.name
    if target.exists():
        return
    target.parent.mkdir(exist_ok=True)
    path.rename(target)
    if meta := TrialFolder(target).meta():
        write_record(target / "meta.json", structs.replace(meta, case=case))
    if not any(path.parent.iterdir()):
        path.parent.rmdir()


def _has_new_price(meta: Meta, plan: Plan) -> bool:
    """Whether a trial's tokens have another price now. All must be compared at one price."""
    from_cli = meta.cost_usd is not None and meta.price is None
    return not from_cli and price_for(meta, plan.suite.prices) not in (None, meta.price)


def _price_again(folder: TrialFolder, plan: Plan) -> None:
    """Price a trial anew, and delete its grading, which has the old cost. Verdicts are kept."""
    if meta := folder.meta():
        session = StoredAttempt.read(folder, meta).session
        (folder.path / "grading.json").unlink(missing_ok=True)
        write_record(folder.path / "meta.json", priced(meta, session, plan.suite.prices))


def _has_another_answer(folder: TrialFolder, meta: Meta, answer: str) -> bool:
    """Whether a control would now answer differently. No key covers the expected values."""
    if not folder.transcript.exists():
        return True
    stored = StoredAttempt.read(folder, meta).session.transcript
    return stored.final_answer != Transcript.of_answer(answer).final_answer


def _foreign(path: Path) -> CasekitError:
    return CasekitError(
        f"{shown(path)} was written by Perfetto's runner, so it cannot be resumed. "
        f"{_USE_ANOTHER_FOLDER}"
    )
