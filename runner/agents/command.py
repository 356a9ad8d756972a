"""Any other program: the prompt on standard input, the answer on standard output.

It may report its calls and tokens as JSON lines in the file that `CASEKIT_EVENTS` names. Its
transcript is those lines and then its answer, and a control agent's is in the same format.
"""

import os
import re
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec

from casekit.grading.transcript import ToolCall, Transcript
from runner.agents import faults
from runner.agents.base import (
    Agent,
    Environ,
    Launch,
    Missing,
    Program,
    Request,
    base_urls,
    with_interpreter,
)
from runner.agents.session import FACTS, Output, Session, events, with_skill_reads
from runner.outcome import Ending
from runner.sandbox.access import Access, allowed
from runner.sandbox.process import STDOUT_BYTES
from runner.sandbox.workspace import read_regular

EVENTS_VARIABLE = "CASEKIT_EVENTS"
_EVENTS_FILE = ".events.jsonl"

_INTERPRETER = re.compile(r"(python|node|perl|ruby|bun|(ba|da|z)?sh)[\d.]*")


class Command(Agent):
    name = "command"
    how_to_install = "Give --agent-command a program on PATH, or the path to an executable file."
    takes = frozenset[str]()
    reports_cost = True
    grace_seconds = 0

    def program(self, command: tuple[str, ...]) -> Program:
        found = shutil.which(command[0])
        if found is None and os.sep in command[0] and Path(command[0]).is_file():
            raise Missing(f"{command[0]} is not executable. Run `chmod +x` on it.")
        if found is None:
            raise Missing(f"{command[0]}: no such program. {self.how_to_install}")
        # Links are not followed, since a virtualenv's python knows itself by its own path.
        program = with_interpreter(Path(found).absolute())
        # Only an interpreter's script is shown. Any other file that is named stays hidden.
        words = command[1:] if _INTERPRETER.fullmatch(Path(found).name) else ()
        files = {word: Path(word).absolute() for word in islice(filter(os.path.isfile, words), 1)}
        arguments = (str(files.get(word, word)) for word in command[1:])
        return Program((*program.argv, *arguments), (*program.install, *files.values()))

    def access(self, environ: Environ) -> Access:
        variables = allowed(environ, ())
        return Access(variables, login="not needed", endpoints=base_urls(variables))

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        return Launch((), request.prompt, {EVENTS_VARIABLE: str(home / _EVENTS_FILE)})

    def transcript(self, stdout: bytes, home: Path, program: Program) -> bytes:
        answer = stdout.decode("utf-8", "replace")
        reported = read_regular(home / _EVENTS_FILE, STDOUT_BYTES)
        if reported is None:
            return record(answer)
        return _as_stored(reported.decode("utf-8-sig", "replace")) + record(answer)

    def read(self, output: Output) -> Session:
        stream = list(events(output.stdout, _DECODER))
        result = next((event for event in stream if isinstance(event, _Result)), None)
        if result is None:
            return Session(ending=Ending.CUT_OFF, detail="the transcript holds no answer")
        reported = next((event for event in stream if isinstance(event, _Reported)), None)
        ending, detail = Ending.ANSWERED, ""
        if output.timed_out:  # It may have been stopped in the middle of a line.
            ending = Ending.TIME
        elif output.exit_code:
            ending, detail = Ending.CRASH, f"exit code {output.exit_code}. {output.stderr[-300:]}"
        elif reported and reported.bad_line:
            ending, detail = Ending.CRASH, reported.bad_line
        calls = [
            ToolCall(e.name, e.input, e.output, e.is_error) for e in stream if type(e) is _Call
        ]
        usages = [event for event in stream if isinstance(event, _Usage)]

        def total(name: str) -> Any:
            given = [value for usage in usages if (value := getattr(usage, name)) is not None]
            return sum(given) if given else None

        # Only a control's result has a cost, and a control is known to make no calls.
        is_control = result.total_cost_usd is not None
        transcript = Transcript.of_steps(with_skill_reads((*calls, result.result)), result.result)
        session = Session(
            replace(transcript, calls_recorded=bool(reported) or is_control),
            ending,
            detail,
            input_tokens=total("input_tokens"),
            cached_input_tokens=total("cached_input_tokens"),
            cache_write_tokens=total("cache_write_tokens"),
            output_tokens=total("output_tokens"),
            cost_usd=result.total_cost_usd if is_control else total("cost_usd"),
            model=next((usage.model for usage in reversed(usages) if usage.model), None),
        )
        return faults.checked(session) if transcript.calls else session


AGENT = Command()


_Count = Annotated[int, msgspec.Meta(ge=0)] | None


class _Call(msgspec.Struct, tag="call", forbid_unknown_fields=True):
    name: str
    input: dict[str, Any] = {}
    output: str = ""
    is_error: bool = False


class _Usage(msgspec.Struct, tag="usage", forbid_unknown_fields=True):
    input_tokens: _Count = None
    cached_input_tokens: _Count = None
    cache_write_tokens: _Count = None
    output_tokens: _Count = None
    cost_usd: Annotated[float, msgspec.Meta(ge=0)] | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        cached = (self.cached_input_tokens or 0) + (self.cache_write_tokens or 0)
        if self.input_tokens is not None and cached > self.input_tokens:
            raise ValueError("input_tokens must include the cache's reads and writes")


class _Reported(msgspec.Struct, tag=FACTS):
    """The program made the file of events."""

    bad_line: str | None = None


class _Result(msgspec.Struct, tag="result"):
    result: str
    total_cost_usd: float | None = None


_REPORT_DECODER = msgspec.json.Decoder(_Call | _Usage)
_DECODER = msgspec.json.Decoder(_Call | _Usage | _Reported | _Result)


def record(answer: str, cost_usd: float | None = None) -> bytes:
    """Return the transcript of an agent that gives only an answer."""
    return msgspec.json.encode(_Result(answer, cost_usd)) + b"\n"


def _as_stored(reported: str) -> bytes:
    """Return the program's events up to the first line that is none, which is noted."""
    found, bad_line = [], None
    for number, line in enumerate(reported.split("\n"), 1):
        try:
            found += [_REPORT_DECODER.decode(line)] if line.strip() else []
        except (msgspec.DecodeError, RecursionError) as error:
            bad_line = f"line {number} of ${EVENTS_VARIABLE}: {error}"
            break
    return msgspec.json.Encoder().encode_lines([_Reported(bad_line), *found])
