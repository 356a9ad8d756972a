"""run_config.json: what the runs into one folder were asked to do."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from casekit.results.condition_files import store_condition_files
from casekit.results.folder import read_run_config, write_record
from casekit.results.gradings import FORMAT_VERSION
from casekit.results.records import CaseFacts, RunConfig
from casekit.suite.case import Case
from runner.planning.plan import Plan
from runner.sandbox.redact import Redactor, secrets_in_variables
from runner.scoring.judge import JudgeSpec


def write_run_config(plan: Plan) -> None:
    """Cases and conditions of earlier runs stay, since their trials do."""
    earlier, settings = read_run_config(plan.out), plan.settings
    environments = (os.environ, *(condition.env for condition in plan.suite.conditions.values()))
    redact = Redactor(secret for env in environments for secret in secrets_in_variables(env))
    variables = plan.suite.variables
    # What a variable takes from the environment may be a secret, unless it is a path.
    values = {
        name: value if value.startswith("/") else redact.text(variables.declared.get(name, value))
        for name, value in variables.values.items()
    }
    conditions = {c.name: _without_secrets(c.raw, redact) for c in plan.conditions}
    facts = {
        case: case_facts(task.spec.case, task.inputs) for (_, case), task in plan.tasks.items()
    }
    files = {c.name: store_condition_files(plan.out, c, redact.text) for c in plan.conditions}
    hidden = (*earlier.hidden.get("subtrees", ()), *map(str, plan.sandbox.hidden))
    config = RunConfig(
        agent=settings.agent,
        model=plan.model,
        conditions={**earlier.conditions, **conditions},
        cases=tuple(sorted({*earlier.cases, *facts})),
        runs=settings.runs or None,
        vars={**earlier.vars, **values},
        timeout=settings.timeout,
        budget=settings.budget,
        hidden={"subtrees": tuple(dict.fromkeys(hidden)), "listing": ()},
        format_version=FORMAT_VERSION,
        shards=tuple(sorted({*earlier.shards, (settings.shard.index, settings.shard.count)})),
        case_facts={**earlier.case_facts, **facts},
        condition_files={**earlier.condition_files, **files},
    )
    write_record(plan.out / "run_config.json", with_judge(config, plan.judge))


def with_judge(config: RunConfig, judge: JudgeSpec) -> RunConfig:
    """Not its URL: a folder from someone else must not say where the user's key is sent."""
    return structs.replace(
        config, judge=judge.kind, judge_model=judge.model, judge_votes=judge.votes
    )


def case_facts(case: Case, inputs: Mapping[str, str | None]) -> CaseFacts:
    sql = {g.name: tuple(truth.sql for truth in g.truth) for g in case.graders if g.truth}
    return CaseFacts(case.name, case.prompt, case.tags, tuple(filter(None, inputs.values())), sql)


def _without_secrets(raw: Mapping[str, Any], redact: Redactor) -> Mapping[str, Any]:
    env = {name: redact.text(text) for name, text in raw.get("env", {}).items()}
    return {**raw, "env": env} if env else raw
