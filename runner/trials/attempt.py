"""One attempt at a trial: stage a workspace, run the agent, and keep what it did."""

import json
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from casekit.files import write_atomic
from casekit.results.gradings import Outcome
from runner.agents import load_agent, plain, read_session
from runner.agents.base import Missing
from runner.agents.controls import CONTROLS
from runner.agents.session import Session
from runner.outcome import RULES, Ending
from runner.planning.spec import AttemptSpec, command_line, require_files
from runner.sandbox.instance import Job, SandboxInstance, open_sandbox
from runner.sandbox.process import STDOUT_BYTES, Cancelled, Finished
from runner.sandbox.workspace import Staged, keep, stage
from runner.scoring.contamination import exposure, grader_seen

__all__ = ["Attempt", "AttemptSpec", "Cancelled", "command_line", "require_files", "run_attempt"]

RETRYING_SHARE = 0.1
SILENT_SHARE = 0.5


@dataclass(frozen=True)
class Attempt:
    session: Session
    ending: Ending
    """The session's, unless something went wrong that its transcript does not show."""
    detail: str = ""
    exit_code: int | None = 0
    timed_out: bool = False
    wall_seconds: float = 0.0
    cut_files: tuple[str, ...] = ()
    """What the agent wrote past the caps on a kept workspace."""
    graded_files: tuple[str, ...] = ()
    """The paths and globs that were kept first, whatever the number of entries."""
    assets: tuple[Path, ...] = ()
    """The condition's, where they were on the machine that ran it."""
    worker: str | None = None
    hosts: tuple[str, ...] = ()
    """Each `host:port` that it asked the proxy for, whether or not it was let through."""
    retry_seconds: float = 0.0
    """The time around the CLI's notices that it is retrying a request."""


def run_attempt(
    spec: AttemptSpec,
    folder: Path,
    cancel: threading.Event | None = None,
    storing: Callable[[], None] = lambda: None,
) -> Attempt:
    """Leaves transcript.jsonl, stderr.txt, command.json and workspace/ in `folder`.

    `storing` is called once the agent has ended, before anything is written there.
    """
    if spec.agent in CONTROLS:
        transcript = plain.record(spec.control_answer(), cost_usd=0)
        storing()
        _store_without_process(spec, folder, transcript, "")
        return Attempt(read_session(spec.agent, transcript, "", 0, False), Ending.ANSWERED)
    agent = load_agent(spec.agent)
    try:
        require_files(spec)
        program = agent.program(spec.command)
    except Missing as error:
        storing()
        _store_without_process(spec, folder, b"", error.message)
        session = Session(ending=Ending.MISSING, detail=error.message, cost_usd=0)
        return Attempt(session, session.ending, session.detail, exit_code=None)
    with open_sandbox(spec.sandbox, spec.access(), spec.condition) as instance:
        staged = stage(spec.case.files, instance.scratch.workspace, instance.can_share_inputs)
        launch = agent.launch(spec.request, instance.access, instance.scratch.home)
        instance.add_home_files(launch.home_files)
        job = Job(
            argv=(*program.argv, *launch.arguments),
            timeout=spec.timeout,
            stdin=launch.stdin,
            env=launch.env,
            install=program.install,
            inputs=staged.shared,
            grace_seconds=agent.grace_seconds,
            retry_notice=agent.retry_notice,
        )
        finished = instance.run(job, cancel)
        storing()
        stdout = agent.transcript(finished.stdout, instance.scratch.home, program)
        return _keep(spec, instance, staged, replace(finished, stdout=stdout), folder.resolve())


def _keep(
    spec: AttemptSpec, instance: SandboxInstance, staged: Staged, done: Finished, folder: Path
) -> Attempt:
    scratch, redact = instance.scratch, instance.redactor()
    transcript, stderr = redact(done.stdout), redact(done.stderr).decode("utf-8", "replace")
    command: dict[str, object] = {
        "cmd": done.command.argv,
        "cwd": str(scratch.workspace),
        "path": instance.path,
        "tmpdir": str(scratch.temp),
        "env": sorted(done.command.env),
    }
    _store(folder, transcript, stderr, redact(_command_json(spec, command)))
    cut_files = keep(scratch.workspace, folder / "workspace", staged.stamps, redact)
    if spec.keep_inputs:
        staged.copy_untouched(scratch.workspace, folder / "workspace")

    stopped = done.timed_out or done.runaway
    session = read_session(spec.agent, transcript, stderr, done.exit_code, stopped)
    ending, detail = _ending(spec, session, done, instance)
    if ending is Ending.NO_LOGIN:
        detail = f"{detail[:200].rstrip('. ')}. {load_agent(spec.agent).how_to_log_in}"
    return Attempt(
        session,
        ending,
        detail,
        done.exit_code,
        done.timed_out,
        done.seconds,
        cut_files,
        retry_seconds=done.waits.retrying,
    )


def _ending(
    spec: AttemptSpec, session: Session, finished: Finished, instance: SandboxInstance
) -> tuple[Ending, str]:
    transcript, sandbox = session.transcript, spec.sandbox
    ending, detail = session.ending, session.detail
    if ending is Ending.TIME and finished.runaway:
        ending, detail = Ending.RUNAWAY_OUTPUT, f"more than {STDOUT_BYTES >> 20} MB"
    elif ending is Ending.TIME and (waited := _waited(spec, finished)):
        return Ending.API_WAIT, waited
    scored = RULES[ending].outcome is Outcome.SCORED
    if scored:
        own: list[str | Path] = [*spec.condition.assets, instance.scratch.root, "~", "$HOME"]
        looked = exposure(transcript, own, sandbox.hidden, sandbox.enabled)
        if reached := grader_seen(transcript, spec.case) or looked.reached:
            return Ending.CONTAMINATED, reached
    return ending, detail


def _waited(spec: AttemptSpec, finished: Finished) -> str | None:
    """How the API took the time that the agent ran out of, if it did."""
    waits = finished.waits
    if waits.retrying > spec.timeout * RETRYING_SHARE:
        return f"retries took {waits.retrying:.0f} s"
    if waits.quiet <= spec.timeout * SILENT_SHARE:
        return None
    # An interrupt ends a running tool, so only what came before it shows who was silent.
    silent = read_session(spec.agent, finished.stdout_in_time, "", None, True).awaiting_model
    return f"the model was silent for the last {waits.quiet:.0f} s" if silent else None


def _command_json(spec: AttemptSpec, command: dict[str, object]) -> bytes:
    sandboxed = spec.sandbox.enabled and spec.agent not in CONTROLS
    facts = {"condition": spec.condition.name, "agent": spec.agent, "sandboxed": sandboxed}
    return json.dumps(command | facts, indent=1).encode() + b"\n"


def _store_without_process(spec: AttemptSpec, folder: Path, transcript: bytes, stderr: str) -> None:
    _store(folder, transcript, stderr, _command_json(spec, {"cmd": []}))


def _store(folder: Path, transcript: bytes, stderr: str, command: bytes) -> None:
    write_atomic(folder / "transcript.jsonl", transcript)
    write_atomic(folder / "stderr.txt", stderr)
    write_atomic(folder / "command.json", command)
    if (folder / "workspace").exists():
        shutil.rmtree(folder / "workspace")
    (folder / "workspace").mkdir()
