"""What a run would do, and what earlier results say that it would cost."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from casekit.errors import CasekitError
from casekit.evidence.records import CONTROL_AGENTS, Outcome
from casekit.evidence.results import read_trials
from casekit.files import shown
from casekit.text import counted
from runner.agents import load_agent
from runner.attempt import command_line
from runner.cost import Cost
from runner.plan import Plan
from runner.preflight import preflight, require_settings
from runner.progress import say
from runner.resume import require_ours, survey
from runner.run import say_skipped
from runner.schedule import TrialId

_Place = tuple[str, str]


def describe(plan: Plan, trials: Iterable[TrialId], without: Container[Path] = ()) -> str:
    """Writes nothing, and calls no model. `without` are trials that would be set aside first."""
    say_skipped(plan)
    require_ours(plan.out)
    holdings = survey(plan, without)
    _check(plan)
    wanted = list(trials)
    stored = holdings.finished.keys() | holdings.to_grade.keys()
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
            f"{c.name}: {shlex.join(command_line(plan.cells[c.name, first].spec))}"
            for c in plan.conditions
        ),
        f"Judge: {plan.needed_judge.name if plan.needed_judge else 'none'}",
        f"{counted(missing.total(), 'trial')} to run of {len(wanted):,}, "
        f"and {len(holdings.to_grade):,} to grade again, in {shown(plan.out)}.",
        f"Going by earlier results: {Cost(sum(costs.values()), unpriced)}.",
    ]
    return "\n".join(lines)


def _check(plan: Plan) -> None:
    """A plan can be shown on a machine that cannot run it, so that is only said."""
    specs = [cell.spec for cell in plan.cells.values()]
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
        return dict.fromkeys(plan.cells, 0.0)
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
        for place, cell in plan.cells.items()
        if (amounts := paid[cell.trial_key] or paid[place[1], plan.agent_key, cell.spec.model])
    }


def _table(rows: list[tuple[str, str, str, str, str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
