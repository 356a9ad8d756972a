"""What a run would do, and what earlier results say that it would cost."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results.cost import Cost
from casekit.results.folder import read_trials
from casekit.results.gradings import Outcome
from casekit.results.records import CONTROL_AGENTS, TrialId
from casekit.text import counted
from runner.agents import load_agent
from runner.api.run import say_skipped
from runner.planning.plan import Plan
from runner.planning.preflight import preflight, require_settings
from runner.progress import say
from runner.trials.attempt import command_line
from runner.trials.resume import require_ours, survey

_Place = tuple[str, str]


def describe(plan: Plan, trials: Iterable[TrialId], without: Container[Path] = ()) -> str:
    """Writes nothing, and calls no model. `without` are trials that would be set aside first."""
    say_skipped(plan)
    require_ours(plan.out)
    state = survey(plan, without)
    _check(plan)
    wanted = list(trials)
    stored = state.finished.keys() | state.to_grade.keys()
    planned = Counter((trial.condition, trial.case) for trial in wanted)
    missing = Counter((trial.condition, trial.case) for trial in wanted if trial not in stored)
    prices = _prices(plan)
    costs = {place: prices[place] * missing[place] for place in missing if place in prices}
    rows = [("condition", "case", "trials", "to run", "cost")]
    for place in sorted(planned):
        cost = str(Cost(costs.get(place, 0))) if place in costs or not missing[place] else "unknown"
        rows.append((*place, str(planned[place]), str(missing[place]), cost))
    unpriced = sum(number for place, number in missing.items() if place not in prices)
    first = plan.cases[0].id
    lines = [
        *_table(rows),
        "",
        *(
            f"{c.name}: {shlex.join(command_line(plan.tasks[c.name, first].spec))}"
            for c in plan.conditions
        ),
        f"Judge: {plan.needed_judge.name if plan.needed_judge else 'none'}",
        f"{counted(missing.total(), 'trial')} to run of {len(wanted):,}, "
        f"and {len(state.to_grade):,} to grade again, in {shown(plan.out)}.",
        f"Going by earlier results: {Cost(sum(costs.values()), unpriced)}.",
    ]
    return "\n".join(lines)


def _check(plan: Plan) -> None:
    """A plan can be shown on a machine that cannot run it, so that is only said."""
    specs = [task.spec for task in plan.tasks.values()]
    for spec in specs if plan.settings.agent not in CONTROL_AGENTS else ():
        require_settings(load_agent(spec.agent), spec.request)
    try:
        notes = [] if plan.settings.scheduler else preflight(specs, plan.needed_judge)
    except CasekitError as error:
        notes = [f"The run would not start on this machine. {error.message}"]
    for note in notes:
        say(note)


def _prices(plan: Plan) -> Mapping[_Place, float]:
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


def _table(rows: list[tuple[str, str, str, str, str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
