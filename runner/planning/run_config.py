"""run_config.json: what the runs into one folder were asked to do."""

import os
from collections.abc import Container, Mapping
from typing import Any

from casekit.results.condition_files import store_condition_files
from casekit.results.folder import read_run_config, trial_folders, write_record
from casekit.results.gradings import FORMAT_VERSION
from casekit.results.records import CaseFacts, RunConfig, case_facts
from casekit.stats.stopping import StopRule
from casekit.suite.load import Suite
from casekit.suite.secrets import environment_names, names_in, private_values
from casekit.suite.variables import Variables
from runner.planning.judge import with_judge
from runner.planning.plan import Place, Plan
from runner.sandbox.redact import Redactor, secrets_in_variables


def write_run_config(
    plan: Plan, planned: Mapping[Place, int], stop: StopRule | None = None
) -> None:
    """Records this run. Cases and conditions of earlier runs stay, since their trials do."""
    earlier, settings, variables = read_run_config(plan.out), plan.settings, plan.suite.variables
    conditions = {name: task.condition for name, task in plan.arms.items()}
    redact = _redactor(plan.suite)
    facts = {case: case_facts(task.case, task.inputs) for (_, case), task in plan.tasks.items()}
    files = {n: store_condition_files(plan.out, c, redact.text) for n, c in conditions.items()}
    written = {name: _without_secrets(c.raw, redact) for name, c in conditions.items()}
    values = {name: redact.text(_storable(name, variables)) for name in variables.values}
    hidden = (*earlier.hidden.get("subtrees", ()), *map(str, plan.sandbox.hidden))
    gone = _gone(plan, earlier, facts)
    config = RunConfig(
        agent=settings.agent,
        model=plan.model,
        conditions={**earlier.conditions, **written},
        cases=tuple(sorted({*earlier.cases, *facts} - gone)),
        runs=settings.runs or None,
        vars={**earlier.vars, **values},
        timeout=settings.timeout,
        budget=settings.budget,
        hidden={"subtrees": tuple(dict.fromkeys(hidden)), "listing": ()},
        format_version=FORMAT_VERSION,
        shards=tuple(sorted({*earlier.shards, (plan.shard.index, plan.shard.count)})),
        case_facts={c: f for c, f in {**earlier.case_facts, **facts}.items() if c not in gone},
        planned=_planned(plan, earlier, planned, gone),
        stop=stop or earlier.stop,
        condition_files={**earlier.condition_files, **files},
    )
    write_record(plan.out / "run_config.json", with_judge(config, plan.judge))


def _gone(plan: Plan, earlier: RunConfig, facts: Mapping[str, CaseFacts]) -> set[str]:
    """Cases of earlier runs that have left the suite, and were renamed or have no trials."""
    gone = set(earlier.cases) - {folder.name for folder in plan.suite.case_folders()}
    if not gone:
        return gone
    asked = {(each.prompt, each.inputs) for each in facts.values()}
    renamed = {c for c, each in earlier.case_facts.items() if (each.prompt, each.inputs) in asked}
    return gone - ({case for _, case, _, _ in trial_folders(plan.out)} - renamed)


def _planned(
    plan: Plan, earlier: RunConfig, planned: Mapping[Place, int], gone: Container[str]
) -> dict[str, dict[str, int]]:
    """Merge the planned trial counts. The latest run's replace earlier ones, unless a shard's."""
    merged = {
        condition: {case: number for case, number in cases.items() if case not in gone}
        for condition, cases in earlier.planned.items()
    }
    for (condition, case), number in planned.items():
        cases = merged.setdefault(condition, {})
        cases[case] = max(number, cases.get(case, 0)) if plan.shard.count > 1 else number
    return merged


def _redactor(suite: Suite) -> Redactor:
    conditions = suite.conditions.values()
    names = {name for c in conditions for name in environment_names(c, suite.variables)}
    environments = (os.environ, *(condition.env for condition in conditions))
    credentials = (secret for env in environments for secret in secrets_in_variables(env))
    return Redactor((*credentials, *private_values(names, os.environ)))


def _storable(name: str, variables: Variables) -> str:
    """A variable's value if it is a path, and else as it was written, with its `$NAME`s."""
    value = variables.values[name]
    written = variables.declared.get(name, value)
    is_private = private_values(names_in([written], variables), os.environ)
    return value if value.startswith("/") and not is_private else written


def _without_secrets(raw: Mapping[str, Any], redact: Redactor) -> Mapping[str, Any]:
    env = {name: redact.text(text) for name, text in raw.get("env", {}).items()}
    return {**raw, "env": env} if env else raw
