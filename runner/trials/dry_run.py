"""What a run would do, and what earlier results say that it would cost."""

import logging
import shlex
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from casekit.errors import CasekitError
from casekit.results.cost import Cost
from casekit.results.gradings import Outcome
from casekit.results.records import CONTROL_AGENTS, TrialId
from runner.agents import load_agent
from runner.planning.plan import Place, Plan
from runner.planning.preflight import preflight, require_settings
from runner.planning.prices import require_countable_cost
from runner.planning.spec import command_line
from runner.scoring.grading import read_trials
from runner.trials.resume import require_ours, survey

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    """Some trials, and the cost of those that the folder lacks."""

    trials: int
    to_run: int
    cost: Cost


@dataclass(frozen=True)
class DryRun:
    """What `dry_run=True` returns."""

    out: Path
    tasks: Mapping[Place, Estimate]
    """By condition and case."""
    total: Estimate
    likely: Estimate | None
    """With `until_decided`, the rounds that usually settle it. `total` is then the most."""
    to_grade: int
    commands: Mapping[str, str]
    """By condition, the agent's command line."""
    judge: str | None


def dry_run(
    plan: Plan,
    trials: Iterable[TrialId],
    without: Container[Path] = (),
    likely_rounds: int | None = None,
) -> DryRun:
    """Estimate a run, and write nothing. `without` are trials that would be set aside first."""
    require_ours(plan.out)
    state = survey(plan, without)
    _check(plan)
    stored, prices = state.stored, _cost_per_trial(plan)

    def estimate(some: list[TrialId]) -> Estimate:
        missing = Counter(trial[:2] for trial in some if trial not in stored)
        return Estimate(len(some), missing.total(), Cost.of(map(prices.get, missing.elements())))

    wanted, by_task = list(trials), defaultdict(list)
    for trial in wanted:
        by_task[trial[:2]].append(trial)
    return DryRun(
        out=plan.out,
        tasks={place: estimate(by_task[place]) for place in sorted(by_task)},
        total=estimate(wanted),
        likely=estimate([t for t in wanted if t.run < likely_rounds]) if likely_rounds else None,
        to_grade=len(state.to_grade),
        commands={name: _as_written(plan, name) for name in plan.arms},
        judge=plan.needed_judge.name if plan.needed_judge else None,
    )


def _as_written(plan: Plan, name: str) -> str:
    """A condition's command, without the values that it takes from the environment."""
    spec = plan.arms[name].spec
    if spec.private_variables:
        written = spec.condition.raw.get("append_system_prompt")
        spec = replace(spec, condition=replace(spec.condition, append_system_prompt=written))
    return shlex.join(command_line(spec))


def _check(plan: Plan) -> None:
    """Refuses what no machine could run. What only this machine lacks becomes a note."""
    specs = [task.spec for task in plan.tasks.values()]
    for spec in specs if plan.settings.agent not in CONTROL_AGENTS else ():
        require_settings(load_agent(spec.agent), spec.request)
    require_countable_cost(plan)
    try:
        notes = [] if plan.settings.scheduler else preflight(specs, plan.needed_judge)
    except CasekitError as error:
        notes = [f"The run would not start on this machine. {error.message}"]
    for note in notes:
        log.info(note)


def _cost_per_trial(plan: Plan) -> Mapping[Place, float]:
    """The mean cost of like trials, or else of the same case with the same agent and model."""
    if plan.settings.agent in CONTROL_AGENTS and not plan.needed_judge:
        return dict.fromkeys(plan.tasks, 0.0)
    paid: defaultdict[object, list[float]] = defaultdict(list)
    for results in {plan.out, *plan.suite.root.glob("results/*/")}:
        with suppress(CasekitError):  # Damage to another folder is no concern of this run.
            for trial in read_trials(results):
                grading = trial.grading
                if grading.outcome is Outcome.SCORED and grading.total_cost_usd is not None:
                    paid[grading.trial_key].append(grading.total_cost_usd)
                    paid[trial.case, grading.agent, grading.model].append(grading.total_cost_usd)
    return {
        place: fmean(amounts)
        for place, task in plan.tasks.items()
        if (amounts := paid[task.trial_key] or paid[place[1], plan.agent_key, task.spec.model])
    }
