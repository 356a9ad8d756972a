"""The checks of `runner doctor`. None of them calls a model."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from casekit.errors import CasekitError
from casekit.suite.conditions import Condition
from casekit.suite.load import load_suite
from runner.agents import load_agent
from runner.agents.base import Agent, Request
from runner.planning.preflight import require_settings, started_version, tool_notes
from runner.sandbox.policy import Sandbox
from runner.sandbox.probes import promises, require_shell


class Status(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Check:
    status: Status
    subject: str
    says: str


def examine(suite_root: Path, names: Sequence[str], all_needed: bool) -> Iterator[Check]:
    suite = load_suite(suite_root)
    sandbox = Sandbox.around(suite, suite.root / "results")
    try:
        require_shell(sandbox)
    except CasekitError as error:
        yield Check(Status.FAIL, "sandbox", error.message)
        sandbox = Sandbox(enabled=False)  # The CLIs are only asked for their versions.
    else:
        yield Check(Status.OK, "sandbox", "a shell works in it")
        for promise, holds in promises(sandbox):
            yield Check(Status.OK if holds else Status.FAIL, "sandbox", promise)
        yield from (Check(Status.NOTE, "sandbox", note) for note in tool_notes(sandbox))

    ready = []
    for agent in map(load_agent, names):
        check = _agent(agent, sandbox, Status.FAIL if all_needed else Status.NOTE)
        ready += [agent] if check.status is Status.OK else []
        yield check
    if not ready and not all_needed:
        yield Check(Status.FAIL, "agents", "none is ready, so only the controls can run")
    for condition in suite.conditions.values():
        yield _condition(condition, ready, sandbox)


def _agent(agent: Agent, sandbox: Sandbox, otherwise: Status) -> Check:
    try:
        version = started_version(agent.program(()), sandbox)
        login = agent.access(os.environ).login
    except CasekitError as error:
        return Check(otherwise, agent.name, error.message)
    if login is None:
        return Check(otherwise, agent.name, f"{version}, with no login. {agent.how_to_log_in}")
    return Check(Status.OK, agent.name, f"{version}, with a login that was not tried: {login}")


def _condition(condition: Condition, agents: list[Agent], sandbox: Sandbox) -> Check:
    subject = f"condition {condition.name}"
    if condition.unavailable:
        return Check(Status.NOTE, subject, f"would be skipped: {condition.unavailable}")
    try:
        require_shell(sandbox, condition)
    except CasekitError as error:
        return Check(Status.FAIL, subject, error.message)
    refusals = []
    for agent in agents:
        try:
            require_settings(agent, Request("", condition, condition.model))
        except CasekitError as error:
            refusals.append(error.message)
    if refusals:
        status = Status.FAIL if len(refusals) == len(agents) else Status.NOTE
        return Check(status, subject, "\n".join(refusals))
    return Check(Status.OK, subject, "ready")
