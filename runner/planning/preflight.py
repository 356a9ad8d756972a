"""Refusing a run that cannot work, before anything is spent on it."""

import os
from collections.abc import Iterable

from casekit.errors import CasekitError
from runner.agents import CLIS, load_agent
from runner.agents.base import Agent, Program, Request
from runner.agents.controls import CONTROLS
from runner.planning.given import check_skills, check_tools, require_plugins
from runner.planning.judge import JudgeSpec
from runner.planning.spec import AttemptSpec, require_files
from runner.sandbox.access import Access
from runner.sandbox.instance import BACKEND, Job, open_sandbox
from runner.sandbox.policy import Sandbox, system_tools
from runner.sandbox.probes import PROBE_SECONDS, require_shell
from runner.sandbox.scratch import sweep


def preflight(specs: Iterable[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
    """Raise CasekitError, or return what the user should know."""
    real = [spec for spec in specs if spec.agent not in CONTROLS]
    arms = list({(spec.agent, spec.condition.name): spec for spec in real}.values())
    notes = []
    for spec in (*arms, *{spec.case.id: spec for spec in real}.values()):
        require_files(spec)
    for spec in arms:
        require_settings(load_agent(spec.agent), spec.request)
    for spec in arms:
        require_shell(spec.sandbox, spec.condition)
    for spec in {spec.agent: spec for spec in arms}.values():
        notes += _check_agent(load_agent(spec.agent), spec.command, spec.access(), spec.sandbox)
        notes += tool_notes(spec.sandbox)
        sweep()
    prompts = "\n".join({spec.case.id: spec.case.prompt for spec in real}.values())
    for spec in arms:
        notes += check_tools(spec.condition, spec.sandbox)
        notes += check_skills(load_agent(spec.agent), spec.request, spec.sandbox, prompts)
    if judge and judge.kind == "claude" and not any(spec.agent == "claude" for spec in arms):
        notes += _check_claude_judge(judge)
    elif judge and judge.kind == "openai-compatible":
        judge.check()
    return notes


def require_settings(agent: Agent, request: Request) -> None:
    """Refuse a setting that the agent cannot take: dropping it would make two arms the same."""
    condition = request.condition
    given = {
        "model": request.model,
        "budget": request.budget,
        "plugin_dirs": condition.plugin_dirs,
        "append_system_prompt": condition.append_system_prompt,
        "effort": condition.effort,
    }
    for setting, value in given.items():
        if value and setting not in agent.takes:
            from_flag = setting == "budget" or (setting == "model" and not condition.model)
            what = f"--{setting}" if from_flag else f"`{setting}` of condition {condition.name}"
            instead = " Files reach any agent through `path` or `env`." * (setting == "plugin_dirs")
            raise CasekitError(
                f"--agent {agent.name} cannot take {what}. Remove it, or use another agent."
                + instead
            )
    if condition.effort and condition.effort not in agent.efforts:
        raise CasekitError(
            f"Condition {condition.name}: {agent.name} has no effort {condition.effort!r}. "
            f"Use one of {', '.join(agent.efforts)}."
        )
    for name in ("HOME", "CODEX_HOME", "GEMINI_CLI_HOME"):
        if name in condition.env:
            raise CasekitError(
                f"Condition {condition.name}: every trial has a private home, which `env` cannot "
                f"move. Remove {name}."
            )
    require_plugins(agent, condition)


def started_version(program: Program, sandbox: Sandbox) -> str:
    """Start a CLI in the sandbox, with no login, and return what it calls its version."""
    with open_sandbox(sandbox, Access({})) as instance:
        done = instance.run(
            Job((*program.argv, "--version"), PROBE_SECONDS, install=program.install)
        )
    if done.exit_code:
        raise CasekitError(
            f"{program.argv[-1]} does not start in the sandbox (exit code {done.exit_code}): "
            f"{done.stderr.decode('utf-8', 'replace').strip()[-400:]}\n"
            "If it is a wrapper or a shim, put the program itself first on PATH."
        )
    return done.stdout.decode("utf-8", "replace").strip()


def _check_agent(
    agent: Agent, command: tuple[str, ...], access: Access, sandbox: Sandbox
) -> list[str]:
    program = agent.program(command)
    if agent.name in CLIS:
        started_version(program, sandbox)
    # A gateway may need no login, and the first trial finds out at no cost.
    return [] if access.login else [f"Found no login for {agent.name}. {agent.how_to_log_in}"]


def _check_claude_judge(judge: JudgeSpec) -> list[str]:
    agent = load_agent("claude")
    otherwise = "Or choose --judge openai-compatible, or --judge none to skip `llm` graders."
    try:
        require_shell(judge.sandbox)
        notes = _check_agent(agent, (), agent.access(os.environ), judge.sandbox)
    except CasekitError as error:
        raise CasekitError(f"The judge cannot run. {error.message}\n{otherwise}") from error
    return [f"The judge is Claude Code. {note}\n{otherwise}" for note in notes]


def tool_notes(sandbox: Sandbox) -> list[str]:
    """Return what a user should know of this machine's sandbox and its own trace_processor."""
    if not sandbox.enabled:
        return [
            "No sandbox: the agent can read, write and reach all that you can, the graders and "
            "other trials' servers included.",
            *(
                f"{tool} is on your PATH, so every condition has it, the baseline too."
                for tool in system_tools(tuple(os.get_exec_path()))[:1]
            ),
        ]
    notes = [
        f"{tool} is hidden from every condition that does not have it in `path`."
        for tool in system_tools()[:1]
    ]
    if not BACKEND.CAN_ISOLATE_NETWORK:
        notes.append("On macOS trials share this machine's network and ports.")
    return notes
