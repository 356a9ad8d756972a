"""From what a CLI says about a failure to an ending. An agent's own words never come here."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from casekit.grading.transcript import ToolCall
from runner.agents.session import Output, Session
from runner.outcome import RULES, Action, Ending

Fault = tuple[Ending, str]

_STATUS = re.compile(r"(?:status|code|API Error|HTTP)\W{0,5}([45]\d\d)\b", re.IGNORECASE)

_BY_STATUS = {
    401: Ending.NO_LOGIN,
    402: Ending.NO_CREDIT,
    403: Ending.NO_LOGIN,
    404: Ending.UNKNOWN_MODEL,
    429: Ending.RATE_LIMIT,
}

_BY_WORDS = {
    Ending.NO_LOGIN: r"not logged in|/login|missing environment variable|api.key.{0,12}(in)?valid"
    r"|invalid.{0,4}api.key|auth method|(log|sign) in again"
    r"|could not load .{0,20}credentials|authenticat\w+ (failed|required)",
    Ending.UNKNOWN_MODEL: r"model_not_found|(unknown|invalid|unsupported) model"
    r"|model identifier is invalid|issue with the selected model"
    r"|model\b.{0,80}(not found|not exist|is not supported)",
    Ending.RATE_LIMIT: r"rate.?limit|too many requests|usage limit|quota|resource_exhausted",
    Ending.CUT_OFF: r"stream (disconnected|closed|ended)|mid-response|\bterminated\b"
    r"|premature close|incomplete json|connection (to the API )?(was )?(closed|lost)",
}

# These say more than their status. Gemini's limit per minute also speaks of quota and billing.
_BEFORE_STATUS = {
    Ending.NO_CREDIT: r"insufficient.quota|credit balance|billing_hard_limit|out of credits"
    r"|Quota exceeded\. Check your plan|current quota.{0,200}platform\.openai\.com",
    Ending.MODERATED: r"requires moderation|moderation_blocked|data_?inspection_?failed"
    r"|(input|prompt) (was|has been) flagged|prompt triggering",
}

_RETRY_AFTER = re.compile(
    r"(?:try again in|retry(?:ing)? (?:in|after)|retry.after|retryDelay|resets? (?:in|after))"
    r"\W{1,6}((?:\d+(?:\.\d+)? ?[a-z]+,? ?){1,4}|\d+)",
    re.IGNORECASE,
)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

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
    r"|E[A-Z]+: .{0,60}/dev/null"
    r"|.{0,60}(?i:sandbox(ing)? (failed|error|setup|is (required|not|unavailable))|landlock))"
)
_SANDBOX_TOOL = re.compile(r"(?:.{0,40}\n){0,2}(bwrap|sandbox-exec|apply-seccomp|socat): ")

_OFFICIAL_DOWNLOAD = re.compile(
    r"(?:Downloading |Checksum mismatch for )https?://\S+/trace_processor_shell"
    r"|Command '\['curl'.*/trace_processor_shell"
)
_OFFICIAL_DOWNLOAD_FAILED = re.compile(r"curl: \(\d+\).*|Command '\['curl'.*|Checksum mismatch.*")
_OWN_DOWNLOAD = re.compile(
    r"get\.perfetto\.dev|perfetto-luci-artifacts|google/perfetto/releases|pip3? install .*perfetto"
)
# Not a 403 or a 404: the condition's network forbids the host, or the agent made up the address.
_NETWORK_FAILED = re.compile(
    r"curl: \((?:[5-7]|18|28|35|5[256]|60)\)(?!.*\b40[37]\b).*|curl: \(22\).*\b(?:429|5\d\d)\b"
    r"|wget: unable to resolve.*|(?:ERROR|[Tt]unnel\w*(?: connection)? failed:) (?:429|5\d\d).*"
    r"|Temporary failure in name resolution"
)
_DOWNLOAD_HOST = re.compile(r"get\.perfetto\.dev:|storage\.googleapis\.com:")
_NAMES_THE_TOOL = re.compile(r"trace_processor|TraceProcessor|\btp\b", re.IGNORECASE)
_QUERIES = re.compile(r"\bselect\b|\.sql\b| (?:-q|query|--query\S*|--run-metrics) ", re.IGNORECASE)
_DID_NOT_RUN = re.compile(
    r"command not found|No such file|No module named|: not found|: Permission denied"
    r"|\A(?:Exit code \d+|Command exited with code: \d+|\(Bash completed with no output\)|)\s*\Z"
)
_NO_SUCH_TOOL = re.compile(
    r"trace_processor\w*'?: (?:command not found|not found|No such file)|No module named .?perfetto"
)
_LOOKS_FOR_THE_TOOL = re.compile(r"\b(?:which|command -v|type) [\w -]*trace_processor")


def failed_turn(message: str, replied: bool, status: int | None = None) -> Fault:
    """Classify a failed turn. The CLIs report a refusal or a full window as an API error too."""
    if (status or _status_in(message)) in (None, 400, 413) and not _named(message, _BEFORE_STATUS):
        if _REFUSED.search(message):
            return Ending.REFUSED, message
        if _REPLY_TOO_LONG.search(message) or (replied and _WINDOW_FULL.search(message)):
            return Ending.TOKENS, message
    return api_fault(message, status)


def api_fault(message: str, status: int | None = None) -> Fault:
    """The API refused, failed or could not be reached."""
    if named := _named(message, _BEFORE_STATUS):
        return named, message
    status = status or _status_in(message)
    if status in _BY_STATUS:
        return _BY_STATUS[status], message
    if status is not None and status >= 500:
        return Ending.SERVER_ERROR, message
    return _named(message, _BY_WORDS) or Ending.SERVER_ERROR, message


def unfinished(output: Output) -> Fault:
    """The CLI ended by itself, and without its closing event."""
    said = output.stderr.strip()[-400:]
    named = _named(said, _BEFORE_STATUS) or _named(said, _BY_WORDS)
    if named and RULES[named].action is Action.STOP:
        return named, said
    if output.exit_code == 0:
        return Ending.CUT_OFF, said or "the CLI's output has no closing event"
    return Ending.CRASH, f"exit code {output.exit_code}. {said}"


def out_of_time(replied: bool, retrying: str | None) -> Fault:
    """Classify a timeout, which is scored only if the model was answering and not `retrying`."""
    if retrying is not None:
        ending, _ = api_fault(retrying)
        return ending if RULES[ending].action is Action.STOP else Ending.API_WAIT, retrying
    return (Ending.TIME, "") if replied else (Ending.API_WAIT, "the model never replied")


def checked(session: Session, subagent_errors: Iterable[str] = ()) -> Session:
    """Return the session with the fault, if any, that its CLI did not report as its ending."""
    if session.ending.is_scored:
        calls = session.transcript.calls
        fault = (
            _empty_reply(session)
            or _failed_subagent(subagent_errors)
            or _broken_shell(calls)
            or failed_download(calls)
        )
        if fault is None:
            return replace(session, retry_after_s=None)
        session = replace(session, ending=fault[0], detail=fault[1])
    return replace(session, retry_after_s=retry_after(session.detail) or session.retry_after_s)


def retry_after(message: str) -> float | None:
    """Return the seconds that an error asks to wait, as in `try again in 1m30s`."""
    found = _RETRY_AFTER.search(message)
    parts = re.findall(r"([\d.]+) ?(ms|mil|[smhd]|$)", found[1].lower()) if found else []
    return sum(float(number) * _SECONDS.get(unit, 1) for number, unit in parts) or None


def _empty_reply(session: Session) -> Fault | None:
    """Find a reply with no text and no tokens. One that cost tokens is an empty answer."""
    said = session.output_tokens or session.transcript.steps or session.transcript.closing
    if session.ending is Ending.ANSWERED and not said:
        return Ending.CUT_OFF, "the API's reply was empty"
    return None


def _failed_subagent(errors: Iterable[str]) -> Fault | None:
    """Find an API error in a subagent. It may use another model, so a 401 or 404 stops no run."""
    for error in errors:
        ending, detail = failed_turn(f"in a subagent: {error}", replied=True)
        if not ending.is_scored:
            is_its_own = ending in (Ending.UNKNOWN_MODEL, Ending.NO_LOGIN)
            return Ending.SERVER_ERROR if is_its_own else ending, detail
    return None


def _broken_shell(calls: Iterable[ToolCall]) -> Fault | None:
    def did_not_start(call: ToolCall) -> bool:
        if found := _SANDBOX_TOOL.match(call.output):  # Unless the agent ran that itself.
            return found[1] not in call.input_text
        return call.is_error and bool(_SHELL_DID_NOT_START.match(call.output))

    shell = [call for call in calls if call.name == "Bash"]
    if shell and all(map(did_not_start, shell)):
        return Ending.BROKEN_SHELL, shell[0].output
    return None


def failed_download(calls: Sequence[ToolCall], unreachable: Collection[str] = ()) -> Fault | None:
    """The agent tried to download trace_processor, the network failed, and it never had one.

    `unreachable` are the connections that its proxy could not make, of which `curl -s` is silent.
    """
    failure = next(filter(_DOWNLOAD_HOST.search, unreachable), None)
    for call in calls:
        if failed := _download_error(call):
            failure = failed
        elif _had_the_tool(call):
            return None
        elif unreachable and _downloads(call):
            failure = failure or min(unreachable)
    return (Ending.DOWNLOAD, failure) if failure else None


def lacked_the_tool(calls: Sequence[ToolCall]) -> bool:
    """Whether the agent looked for trace_processor, found none, and never got one."""

    def found_none(call: ToolCall) -> bool:
        asked = _LOOKS_FOR_THE_TOOL.search(_command(call))
        return bool(_NO_SUCH_TOOL.search(call.output) or (asked and "/trace_p" not in call.output))

    def got_one(call: ToolCall) -> bool:
        fetched = _downloads(call) and not call.is_error
        return (fetched or _had_the_tool(call)) and not _download_error(call)

    return any(map(found_none, calls)) and not any(map(got_one, calls))


def _download_error(call: ToolCall) -> str | None:
    if _fetches_official(call):
        found = _OFFICIAL_DOWNLOAD_FAILED.search(call.output)
    else:
        found = _NETWORK_FAILED.search(call.output) if _downloads(call) else None
    return found[0] if found else None


def _fetches_official(call: ToolCall) -> bool:
    """Perfetto's wrapper and its Python package name the binary when they fetch it."""
    return "trace_processor_shell" in call.output and bool(_OFFICIAL_DOWNLOAD.search(call.output))


def _downloads(call: ToolCall) -> bool:
    return "perfetto" in _command(call) and bool(_OWN_DOWNLOAD.search(_command(call)))


def _had_the_tool(call: ToolCall) -> bool:
    if call.output.startswith("Perfetto v") or _fetches_official(call):
        return True
    asked = _NAMES_THE_TOOL.search(_command(call)) and _QUERIES.search(_command(call))
    return bool(asked and not _DID_NOT_RUN.search(call.output))


def _command(call: ToolCall) -> str:
    return str(call.input.get("command", ""))


def _status_in(message: str) -> int | None:
    found = _STATUS.search(message)
    return int(found[1]) if found else None


def _named(message: str, table: dict[Ending, str]) -> Ending | None:
    matching = (e for e, words in table.items() if re.search(words, message, re.IGNORECASE))
    return next(matching, None)
