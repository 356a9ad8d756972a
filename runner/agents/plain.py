"""The transcript of an agent that gives only an answer: a control, or any other program."""

import msgspec

from casekit.grading.transcript import Transcript
from runner.agents.session import Output, Session, events
from runner.outcome import Ending


class _Result(msgspec.Struct, tag="result"):
    result: str
    total_cost_usd: float | None = None


_DECODER = msgspec.json.Decoder(_Result)


def record(answer: str, cost_usd: float | None = None) -> bytes:
    return msgspec.json.encode(_Result(answer, cost_usd)) + b"\n"


def read(output: Output) -> Session:
    result = next(events(output.stdout, _DECODER), None)
    if result is None:
        return Session(ending=Ending.CUT_OFF, detail="the transcript holds no answer")
    ending, detail = Ending.ANSWERED, ""
    if output.timed_out:
        ending = Ending.TIME
    elif output.exit_code:
        ending, detail = Ending.CRASH, f"exit code {output.exit_code}. {output.stderr[-300:]}"
    transcript = Transcript.of_answer(result.result)
    return Session(transcript, ending, detail, cost_usd=result.total_cost_usd)
