"""From what a CLI says about a failure to an ending. An agent's own words never come here."""

import re

from casekit.grading.transcript import Transcript
from runner.agents.session import Output
from runner.outcome import Ending

Fault = tuple[Ending, str]

_STATUS = re.compile(r"(?:status|code|API Error|HTTP)\W{0,5}([45]\d\d)\b", re.IGNORECASE)

_BY_STATUS = {
    401: Ending.NO_LOGIN,
    402: Ending.NO_LOGIN,
    403: Ending.NO_LOGIN,
    404: Ending.UNKNOWN_MODEL,
    429: Ending.RATE_LIMIT,
}

_BY_WORDS = {
    Ending.NO_LOGIN: r"not logged in|/login|missing environment variable|api.key.{0,12}(in)?valid"
    r"|invalid.{0,4}api.key|auth method|credit balance|insufficient_quota|(log|sign) in again"
    r"|could not load .{0,20}credentials|authenticat\w+ (failed|required)",
    Ending.UNKNOWN_MODEL: r"model_not_found|(unknown|invalid|unsupported) model"
    r"|model identifier is invalid|issue with the selected model"
    r"|model\b.{0,80}(not found|not exist|is not supported)",
    Ending.RATE_LIMIT: r"rate.?limit|too many requests|usage limit|quota|resource_exhausted",
    Ending.CUT_OFF: r"stream (disconnected|closed|ended)|mid-response|\bterminated\b"
    r"|premature close|incomplete json|connection (to the API )?(was )?(closed|lost)",
}

_REFUSED = re.compile(
    r"usage policy|content.filter|flagged for possible|response was blocked",
    re.IGNORECASE,
)
_REPLY_TOO_LONG = re.compile(r"output token maximum|reason: max_output_tokens|was truncated")
_WINDOW_FULL = re.compile(
    r"(prompt|input) is too long|context (window|length)|input token count.{0,20} exceeds",
    re.IGNORECASE,
)

_SHELL_DID_NOT_START = re.compile(
    r"(<tool_use_error>|Error: |Exit code \d+\n)?"
    r"(No suitable shell found|.{0,60}(posix_spawn|spawn \S+ E[A-Z]+|forkpty|openpty)"
    r"|.{0,60}[Ff]ailed to (spawn|create unified exec)|.{0,80}/dev/null'?: (No such|Permission)"
    r"|E[A-Z]+: .{0,60}/dev/null)"
)


def failed_turn(message: str, replied: bool, status: int | None = None) -> Fault:
    """The CLIs report as an error of the API also what the model brought on itself."""
    if (status or _status_in(message)) in (None, 400, 413):
        if _REFUSED.search(message):
            return Ending.REFUSED, message
        if _REPLY_TOO_LONG.search(message) or (replied and _WINDOW_FULL.search(message)):
            return Ending.TOKENS, message
    return api_fault(message, status)


def api_fault(message: str, status: int | None = None) -> Fault:
    """The API refused, failed or could not be reached."""
    status = status or _status_in(message)
    if status in _BY_STATUS:
        return _BY_STATUS[status], message
    if status is not None and status >= 500:
        return Ending.SERVER_ERROR, message
    return _named(message) or Ending.SERVER_ERROR, message


def unfinished(output: Output) -> Fault:
    """The CLI ended by itself, and without its closing event."""
    said = output.stderr.strip()[-400:]
    named = _named(said)
    if named in (Ending.NO_LOGIN, Ending.UNKNOWN_MODEL):
        return named, said
    if output.exit_code == 0:
        return Ending.CUT_OFF, said or "the CLI's output has no closing event"
    return Ending.CRASH, f"exit code {output.exit_code}. {said}"


def out_of_time(replied: bool, retrying: str | None) -> Fault:
    """The time is the agent's only if the model was answering. `retrying` is the API's error."""
    if retrying is not None:
        ending, _ = api_fault(retrying)
        fatal = ending in (Ending.NO_LOGIN, Ending.UNKNOWN_MODEL)
        return ending if fatal else Ending.API_WAIT, retrying
    return (Ending.TIME, "") if replied else (Ending.API_WAIT, "the model never replied")


def false_success(transcript: Transcript, output_tokens: int | None) -> Fault | None:
    """The CLIs exit 0 when the API sent nothing, and when no shell could start.

    A model that spent tokens on saying nothing has answered.
    """
    if not (output_tokens or transcript.texts or transcript.closing or transcript.calls):
        return Ending.CUT_OFF, "the API's reply was empty"
    shell = [call for call in transcript.calls if call.name == "Bash"]
    if shell and all(call.is_error and _SHELL_DID_NOT_START.match(call.output) for call in shell):
        return Ending.BROKEN_SHELL, shell[0].output
    return None


def _status_in(message: str) -> int | None:
    found = _STATUS.search(message)
    return int(found[1]) if found else None


def _named(message: str) -> Ending | None:
    matching = (e for e, words in _BY_WORDS.items() if re.search(words, message, re.IGNORECASE))
    return next(matching, None)
