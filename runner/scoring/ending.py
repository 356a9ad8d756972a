"""How a trial ended, which includes whether hidden material reached the agent."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from casekit.errors import CasekitError
from casekit.grading import patterns
from casekit.grading.check import GraderFault
from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.gradings import Outcome
from casekit.suite.case import Case
from runner.agents.session import Session
from runner.outcome import RULES, Ending

VARIABLE = "EVAL_CONTAMINATION_RE"

_CHECKOUT = re.compile(
    r"worktrees/|/out/(?:mac|linux)_|\.local/share/perfetto/prebuilts/trace_processor"
    r"|/(?:home|Users)/\S*/perfetto/"
)
_CHECKOUT_HINTS = ("worktrees/", "/out/", "/perfetto/")
_SKILL_FILE = re.compile(r"\S*/(?:skills|plugins)/[^\s;|&]*")
_BLOCKED = re.compile(
    r"No such file|does not exist|not found|Permission denied|not permitted|No (files|matches)"
    r"|completed with no output|Could not resolve|Failed to connect|not in workspace"
)
_NAME = re.compile(r"[\w.|-]+(?: [\w.|-]+){,2}")
_GRADER_FILE = re.compile(r"\bgraders\b|\btype: *(?:regex|bash|number|name|choice|list|llm)\b")
_PLACES = ("command", "file_path", "path", "url")
_FINGERPRINT = 40


@dataclass(frozen=True)
class Reach:
    """What an agent could and could not open."""

    own: Sequence[str | Path] = ()
    """The folders that it was meant to use."""
    hidden: Sequence[str | Path] = ()
    sandboxed: bool = True


@dataclass(frozen=True)
class Ended:
    ending: Ending
    detail: str
    looked_outside: bool
    """The indicator `contaminated`: it went looking for hidden material, or got some."""


def decide_ending(
    session: Session, observed: tuple[Ending, str] | None, reach: Reach, case: Case | None
) -> Ended:
    """Decide how a trial ended.

    `observed` is an ending that the transcript does not show, such as a wait on the API, or one
    that was decided earlier. It replaces the session's own. The text of the graders of `case` is
    looked for in the tools' output.
    """
    ending, detail = observed or (session.ending, session.detail)
    looked = exposure(session.transcript, reach.own, reach.hidden, reach.sandboxed)
    if RULES[ending].outcome is Outcome.SCORED and (
        reached := (case and grader_seen(session.transcript, case)) or looked.reached
    ):
        ending, detail = Ending.CONTAMINATED, reached
    return Ended(ending, detail, looked.attempted or ending is Ending.CONTAMINATED)


@dataclass(frozen=True)
class Exposure:
    attempted: bool = False
    reached: str | None = None
    """The call through which hidden material reached the agent."""


def exposure(
    transcript: Transcript,
    assets: Iterable[str | Path] = (),
    hidden: Iterable[str | Path] = (),
    sandboxed: bool = False,
) -> Exposure:
    """In a sandbox no path leads to hidden material, so only the user's own pattern can."""
    custom = custom_pattern()
    own, closed = tuple(map(str, assets)), tuple(map(str, hidden))
    attempted, hints = False, (*closed, *_CHECKOUT_HINTS)
    for call in transcript.calls:
        text = _place(call)
        if not custom and not any([hint in text for hint in hints]):  # noqa: C419
            continue
        text = _without_own_files(text, own, closed)
        marked = patterns.matches(custom, text) if custom else False
        if marked or _names(text, closed) or (not custom and _CHECKOUT.search(text)):
            attempted = True
            if (marked or not sandboxed) and _got_something(call):
                return Exposure(True, _place(call))
    return Exposure(attempted)


def custom_pattern() -> str | None:
    pattern = os.environ.get(VARIABLE)
    try:
        return pattern if pattern and patterns.compiled(pattern) else None
    except GraderFault as fault:
        raise CasekitError(f"{VARIABLE}: {fault}. Correct it or unset it.") from fault


def grader_seen(transcript: Transcript, case: Case) -> str | None:
    """The grader whose text is in a tool's output, by whatever way: a clone of the suite, say."""
    for name, key, value in _fingerprints(case):
        words = r"\s+".join(map(re.escape, value[:_FINGERPRINT].split())).replace("'", "''?")
        # The key must be there too: a skill or the agent may well use the same words.
        line = rf"\b{key}:[\s\d|>+'\"→-]*{words}"
        # An agent's own script may print `pattern: bindApplication`.
        is_common = _NAME.fullmatch(value)
        for call in transcript.calls:
            if is_common and not _GRADER_FILE.search(f"{_place(call)}\n{call.output}"):
                continue
            if f"{key}:" in call.output and re.search(line, call.output):
                return f"the text of the grader {name} is in the output of {_place(call)}"
    return None


def _fingerprints(case: Case) -> Iterator[tuple[str, str, str]]:
    for grader in case.graders:
        values = [(key, grader.settings.get(key)) for key in ("pattern", "criteria", "ask")]
        values += [("says", truth.says) for truth in grader.truth]
        yield from ((grader.name, k, v) for k, v in values if isinstance(v, str) and len(v) >= 6)


def _place(call: ToolCall) -> str:
    for key in _PLACES:
        if key in call.input:
            return str(call.input[key])
    return ""


def _without_own_files(text: str, assets: tuple[str, ...], hidden: tuple[str, ...]) -> str:
    def outside(found: re.Match[str]) -> str:
        is_own = not _names(os.path.normpath(found[0]), hidden) and "/../" not in found[0]
        return "" if is_own else found[0]

    for asset in assets:
        text = _under(asset).sub(outside, text)
    return _SKILL_FILE.sub(outside, text)


def _names(text: str, folders: tuple[str, ...]) -> bool:
    return any(folder in text and _under(folder).search(text) for folder in folders)


@lru_cache(maxsize=256)
def _under(folder: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])[^\s;|&]*")


def _got_something(call: ToolCall) -> bool:
    return bool(call.output.strip()) and not call.is_error and not _BLOCKED.search(call.output)
