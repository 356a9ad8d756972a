"""`runner.doctor`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from casekit.api import AnyPath
from casekit.engine.identity import EMBEDDED_BUILD
from casekit.errors import CasekitError, as_casekit_errors
from casekit.suite.conditions import Condition
from casekit.suite.load import Suite, load_suite
from runner.agents import CLIS, default_model, load_agent
from runner.agents.base import Agent, Request
from runner.planning.given import check_skills, check_tools, require_apart
from runner.planning.preflight import require_settings, started_version, tool_notes
from runner.planning.tools import native_binary, with_native_tools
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


@as_casekit_errors()
def doctor(*, suite: AnyPath = ".", agent: str | Sequence[str] = ()) -> list[Check]:
    """Check that this machine can run trials, without calling a model.

    Every agent in `agent` must be ready. By default, any one of the three CLIs is enough.
    """
    names = [agent] if isinstance(agent, str) else list(agent)
    if unfit := [name for name in names if load_agent(name).name == "command"]:
        raise CasekitError(f"--agent {unfit[0]} has no CLI to check. Use `runner run --dry-run`.")
    return list(_examine(load_suite(Path(suite)), names or CLIS, all_needed=bool(names)))


def _examine(suite: Suite, names: Sequence[str], all_needed: bool) -> Iterator[Check]:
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
        yield _condition(condition, suite, ready, sandbox)


def _agent(agent: Agent, sandbox: Sandbox, otherwise: Status) -> Check:
    try:
        program = agent.program(())
        version = started_version(program, sandbox) if agent.name in CLIS else "installed"
        login = agent.access(os.environ).login
    except CasekitError as error:
        return Check(otherwise, agent.name, error.message)
    if login is None:
        return Check(otherwise, agent.name, f"{version}, with no login. {agent.how_to_log_in}")
    return Check(Status.OK, agent.name, f"{version}, with a login that was not tried: {login}")


def _condition(condition: Condition, suite: Suite, agents: list[Agent], sandbox: Sandbox) -> Check:
    subject = f"condition {condition.name}"
    if condition.unavailable:
        return Check(Status.NOTE, subject, f"would be skipped: {condition.unavailable}")
    try:
        require_apart(condition, [suite.cases_folder])
        given = with_native_tools(condition)
        require_shell(sandbox, given)
        notes = check_tools(given, sandbox)
    except CasekitError as error:
        return Check(Status.FAIL, subject, error.message)
    refusals = []
    for agent in agents:
        request = Request("", given, given.model or default_model(agent.name, suite.model))
        try:
            require_settings(agent, request)
            notes += check_skills(
                agent, request, sandbox, _prompts(suite) if given.plugin_dirs else ""
            )
        except CasekitError as error:
            refusals.append(error.message)
    if not agents and condition.plugin_dirs:
        notes.append("No agent is ready, so its skills were not tried.")
    if refusals or notes:
        status = Status.FAIL if refusals and len(refusals) == len(agents) else Status.NOTE
        return Check(status, subject, "\n".join((*refusals, *notes)))
    if condition.tools:
        engine = native_binary() or f"the embedded engine, {EMBEDDED_BUILD.partition('-')[0]}"
        return Check(Status.OK, subject, f"ready, and its trace_processor is {engine}")
    return Check(Status.OK, subject, "ready")


def _prompts(suite: Suite) -> str:
    files = filter(Path.is_file, (folder / "prompt.md" for folder in suite.case_folders()))
    return "\n".join(file.read_text("utf-8", "replace") for file in files)
