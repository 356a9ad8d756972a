"""One attempt at a trial: stage a workspace, run the agent, and keep what it did."""

import errno
import json
import os
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from casekit.files import read_bytes, write_atomic, write_bytes
from casekit.grading.check import Target, Work, is_inside
from casekit.grading.score import grade
from casekit.grading.transcript import Transcript
from casekit.results.gradings import Outcome
from casekit.suite.case import Grader
from runner.agents import load_agent, read_session
from runner.agents.base import Missing, Program
from runner.agents.command import record
from runner.agents.controls import CONTROLS
from runner.agents.faults import failed_download
from runner.agents.session import Session
from runner.outcome import RULES, Ending
from runner.planning.spec import AttemptSpec, require_files
from runner.planning.tools import supplied
from runner.sandbox.access import extra_names, matching
from runner.sandbox.instance import Job, SandboxInstance, open_sandbox
from runner.sandbox.process import STDOUT_BYTES, Finished
from runner.sandbox.redact import MARK, SHORTEST_PRIVATE, Redactor, secrets_in_variables
from runner.sandbox.scratch import new_scratch
from runner.sandbox.workspace import Staged, keep, stage
from runner.scoring.ending import Reach, decide_ending

RETRYING_SHARE = 0.1
SILENT_SHARE = 0.5

_MAKE_SPACE = "free some space in the temp folder, or set EVAL_WORKSPACE_ROOT to another"


@dataclass(frozen=True)
class Attempt:
    """What an agent did in one attempt, and how that ended."""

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
    find_program: Callable[[str, tuple[str, ...]], Program],
    cancel: threading.Event,
    storing: Callable[[], None],
) -> Attempt:
    """Run the agent, and leave transcript.jsonl, stderr.txt, command.json and workspace/.

    `storing` is called once the agent has ended, before anything is written to `folder`.
    """
    if spec.agent in CONTROLS:
        transcript = record(spec.control_answer(), cost_usd=0)
        storing()
        _store(spec, folder, transcript)
        return Attempt(read_session(spec.agent, transcript, "", 0, False), Ending.ANSWERED)

    def not_started(ending: Ending, detail: str) -> Attempt:
        storing()
        _store(spec, folder, b"", detail)
        return Attempt(Session(ending=ending, detail=detail, cost_usd=0), ending, detail, None)

    agent = load_agent(spec.agent)
    try:
        require_files(spec)
        program = find_program(spec.agent, spec.command)
        condition, tool_files = supplied(spec.condition)
    except Missing as error:
        return not_started(Ending.MISSING, error.message)
    with ExitStack() as stack:
        try:
            instance = stack.enter_context(open_sandbox(spec.sandbox, spec.access(), condition))
            staged = stage(spec.case.files, instance.scratch.workspace, instance.can_share_inputs)
            launch = agent.launch(spec.request, instance.access, instance.scratch.home)
            instance.add_home_files({**launch.home_files, **tool_files})
        except OSError as error:
            if os.strerror(errno.ENOSPC) not in str(error):  # copytree's errors have no errno.
                raise
            return not_started(Ending.DISK_FULL, _MAKE_SPACE)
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
        return _keep(spec, instance, staged, replace(finished, stdout=stdout), folder)


def _keep(
    spec: AttemptSpec, instance: SandboxInstance, staged: Staged, done: Finished, folder: Path
) -> Attempt:
    scratch, redact = instance.scratch, instance.redactor(spec.private_values())
    transcript, stderr = redact.events(done.stdout), redact(done.stderr).decode("utf-8", "replace")
    command = {
        "cmd": _stored_argv(spec, done, redact),
        "cwd": str(scratch.workspace),
        "path": redact.text(instance.path),
        "tmpdir": str(scratch.temp),
        "env": sorted(done.command.env),
    }
    _store(spec, folder, transcript, stderr, **command)
    graded_files = spec.files_to_grade()
    cut_files = keep(scratch.workspace, folder / "workspace", staged.stamps, redact, graded_files)
    if spec.keep_inputs:
        staged.copy_untouched(scratch.workspace, folder / "workspace")

    stopped = done.timed_out or done.runaway
    session = read_session(spec.agent, transcript, stderr, done.exit_code, stopped)
    assets, sandbox = instance.condition.assets, instance.sandbox
    reach = Reach([*assets, scratch.root, "~", "$HOME"], sandbox.hidden, sandbox.enabled)
    ended = decide_ending(session, _observed(spec, session, done, instance), reach, spec.case)
    hosts = map(str, instance.proxy.hosts if instance.proxy else ())
    attempt = Attempt(
        session,
        ended.ending,
        redact.text(_with_advice(spec, instance, ended.ending, ended.detail)),
        done.exit_code,
        done.timed_out,
        done.seconds,
        cut_files,
        graded_files,
        assets,
        hosts=tuple(dict.fromkeys(map(redact.text, hosts))),
        retry_seconds=done.waits.retrying,
    )
    return unless_redacted(attempt, spec, folder)


def _observed(
    spec: AttemptSpec, session: Session, done: Finished, instance: SandboxInstance
) -> tuple[Ending, str] | None:
    """An ending that the transcript does not show."""
    if instance.disk.was_full(done.stdout, done.stderr):
        return Ending.DISK_FULL, _MAKE_SPACE
    proxy = instance.proxy
    if session.ending is Ending.TIME and done.runaway:
        return Ending.RUNAWAY_OUTPUT, f"more than {STDOUT_BYTES >> 20} MB"
    if session.ending is Ending.TIME and (waited := _waited(spec, done)):
        return Ending.API_WAIT, waited
    if proxy and proxy.fault and (session.ending is Ending.CRASH or session.ending.is_scored):
        return Ending.NETWORK, proxy.fault
    if proxy and proxy.unreachable and session.ending.is_scored:
        return failed_download(session.transcript.calls, proxy.unreachable.values())
    return None


def _with_advice(spec: AttemptSpec, instance: SandboxInstance, ending: Ending, detail: str) -> str:
    """Add to a fault's detail what the proxy saw, and how to log in."""
    proxy, advice = instance.proxy, []
    if proxy and RULES[ending].outcome is Outcome.INFRA_ERROR and ending is not Ending.NETWORK:
        if proxy.fault:
            advice.append(f"{proxy.fault}.")
        elif refused := ", ".join(map(str, list(proxy.refused)[:3])):
            advice.append(f"The sandbox refused {refused}: add what is needed to `allow`.")
    if ending is Ending.NO_LOGIN:
        advice.append(load_agent(spec.agent).how_to_log_in)
    return " ".join((f"{detail[:200].rstrip('. ')}.", *advice)) if advice else detail


def unless_redacted(attempt: Attempt, spec: AttemptSpec, folder: Path) -> Attempt:
    """Take the score from an attempt, if a verdict would differ with a redacted value put back."""
    if not attempt.ending.is_scored or not spec.case.graders:
        return attempt
    stored = Work(attempt.session.transcript, folder / "workspace", spec.case.prompt)
    graders = [grader for grader in spec.case.graders if grader.scored]
    targets = {g.check.reads for g in graders if g.check.reads and g.check.reads.path}
    files = {target: target.read(stored) for target in targets}
    transcript = read_bytes(folder / "transcript.jsonl")
    if MARK not in transcript and not any(MARK.decode() in text for text in files.values()):
        return attempt
    given = {**spec.condition.env, **matching(os.environ, tuple(extra_names(os.environ)))}
    secrets = {*spec.private_values(), *secrets_in_variables(given)}
    values = {value for value in secrets if len(value) >= SHORTEST_PRIVATE}

    def depends(grader: Grader, value: str, restored: Work) -> bool:
        target = grader.check.reads
        if grader.check.needs_judge:  # The value cannot be sent to it, so go by shared words.
            text = target.read(stored) if target else stored.transcript.final_answer
            asked = _words(" ".join(map(str, grader.settings.values())))
            return MARK.decode() in text and bool(_words(value) & asked)
        if target and target in files:
            now = _grade_file(grader, target, files[target].replace(MARK.decode(), value))
        else:
            now = grade(grader, restored).passed
        return now != grade(grader, stored).passed

    for value in values:
        events = transcript.replace(MARK, json.dumps(value)[1:-1].encode())
        session = read_session(spec.agent, events, "", attempt.exit_code, attempt.timed_out)
        for grader in graders:
            if depends(grader, value, replace(stored, transcript=session.transcript)):
                detail = (
                    f"the grader {grader.name} looks for a value from the environment. If it is "
                    "no secret, write it out in the condition's `env`, under a plain name"
                )
                return replace(attempt, ending=Ending.REDACTED, detail=detail)
    return attempt


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{4,}", text.casefold()))


def _grade_file(grader: Grader, target: Target, text: str) -> bool | None:
    with new_scratch() as scratch:
        if is_inside(file := scratch.workspace / target.path, scratch.workspace):
            write_atomic(file, text)
        return grade(grader, Work(Transcript(), scratch.workspace)).passed


def _stored_argv(spec: AttemptSpec, done: Finished, redact: Redactor) -> list[str]:
    """The command line, whose system prompt holds no value from the environment, however short."""
    argv, prompt = list(done.command.argv), spec.condition.append_system_prompt
    if prompt and (values := sorted(spec.values(), key=len, reverse=True)):
        clean = re.sub("|".join(map(re.escape, values)), MARK.decode(), prompt)
        for spell in (str, partial(json.dumps, ensure_ascii=False)):
            argv = [
                w.removesuffix(spell(prompt)) + spell(clean) if w.endswith(spell(prompt)) else w
                for w in argv
            ]
    # No argument can hold a null byte, and one pass is much faster than one for each.
    return redact.text("\0".join(argv)).split("\0")


def _waited(spec: AttemptSpec, finished: Finished) -> str | None:
    """Say how waiting on the API used up the agent's time, if it did."""
    waits = finished.waits
    if waits.retrying > spec.timeout * RETRYING_SHARE:
        return f"retries took {waits.retrying:.0f} s"
    if waits.quiet <= spec.timeout * SILENT_SHARE:
        return None
    # An interrupt ends a running tool, so only what came before it shows who was silent.
    silent = read_session(spec.agent, finished.stdout_in_time, "", None, True).awaiting_model
    return f"the model was silent for the last {waits.quiet:.0f} s" if silent else None


def _store(
    spec: AttemptSpec, folder: Path, transcript: bytes, stderr: str = "", **command: object
) -> None:
    """Write an attempt's files, with an empty workspace. `command` goes into command.json."""
    sandboxed = spec.sandbox.enabled and spec.agent not in CONTROLS
    facts = {"condition": spec.condition.name, "agent": spec.agent, "sandboxed": sandboxed}
    described = json.dumps({"cmd": [], **command, **facts}, indent=1) + "\n"
    if (workspace := folder / "workspace").exists():
        shutil.rmtree(workspace)
    workspace.mkdir(parents=True)
    # They count only once meta.json has an ending, so they need not be written in one step.
    write_bytes(f"{folder}/transcript.jsonl", transcript)
    write_bytes(f"{folder}/stderr.txt", stderr.encode("utf-8", "replace"))
    write_bytes(f"{folder}/command.json", described.encode())
