"""What each tool call of a trial was for, and the SQL that it ran. Patterns decide, not a model."""

import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import click

from casekit.files import read_bytes
from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.records import Trial
from casekit.text import clipped
from runner.agents import is_agent, read_session
from runner.reports.arms import Arm
from runner.reports.skills import Skill
from runner.scoring.indicators import is_sql_error


class Activity(StrEnum):
    SKILL = "reading the skill"
    TOOL = "getting the tool"
    SCHEMA = "finding the schema"
    FAILED = "failed query"
    QUERY = "useful query"
    OTHER = "other"


@dataclass(frozen=True)
class Call:
    tool: str
    input: str
    """As it was typed: a shell command, or a line for each argument."""
    output: str
    activity: Activity
    is_error: bool
    sql: str = ""
    """What it ran, which an earlier call may have written to a file."""
    sql_error: str = ""
    """Without what differs between queries with the same mistake."""
    skill_files: tuple[str, ...] = ()
    """Those that it read or ran."""
    loads_again: bool = False
    """It loaded a trace that an earlier call had loaded."""
    by_subagent: bool = False
    tokens: int = 0
    """An estimate of what it added to the conversation."""
    seconds: float | None = None
    """Since the previous call ended, so with the model's time to decide on it."""
    tool_seconds: float | None = None


Step = str | Call
"""A message of the agent's, or a call."""

CHARACTERS_PER_TOKEN = 4

_SQL_START = re.compile(
    r"""(?: (?P<quote>\"\"\"|'''|["'])
      | <<-?\ ?['"]?(?P<word>\w+)['"]?[^\n]{0,500}\n | \A | ^\w+:\ )
    (?= \s{0,80} (?:--[^\n]{0,200}\n\s{0,80}){0,5}
        (?: select\s | pragma\s | include\s+perfetto\s | with\s+(?:recursive\s+)?\w+\s*(?:\(|as\b)
          | create\s+(?:or\s+replace\s+)?(?:perfetto|table|view|virtual)\s ) )""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_QUOTED = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL),
    "'": re.compile(r"""(?:[^']++|'\\''|'"'"')*+"""),
}

_ENGINE = re.compile(r"(?<![\w.])trace_processor(?:_shell)?\b|casekit query|TraceProcessor\(")
_SURELY_SQL = re.compile(r"SELECT|(?i:\b(?:from|pragma|perfetto)\s)")
_QUERY_FLAG = re.compile(r"\s(?:query|-[qQ]|--query-file|--query-string)[\s=]")
_HELP = re.compile(r"\s(?:-h|--help|help|-v|--version)(?:\s|$)")
_WARM = re.compile(r"--remote|addr=|server (?:kill|stop|status|list)")
_TRACE = re.compile(r"(?<![\w.-])[\w.-]+\.(?:pftrace|perfetto-trace|trace|hprof|pb|gz|json)\b")
_SCRIPT = re.compile(r"(?<![\w.-])[\w.-]+\.(?:sql|py|sh)\b")
_WRITES = re.compile(r"(?:>|\btee )\s?[\"']?(?:[^\s>]{0,300}/)?([\w.-]+\.(?:sql|py|sh))\b")
_SCHEMA = re.compile(
    r"sqlite_(?:master|schema)|pragma[\s_]|perfetto_tables|__intrinsic_stdlib|\blimit\s+0\b"
    r"|select\s+\*\s+from\s+\w+\s+limit\s+[1-5]\b",
    re.IGNORECASE,
)
_DOCS = re.compile(r"perfetto\.dev/docs|perfetto_sql/stdlib")
_ABOUT_THE_TOOL = re.compile(r"trace_processor|\bperfetto\b(?!-trace)|traceconv")
_GETS = re.compile(r"\b(?:which|whereis|command -v|type|find|pip3?|uv|curl|wget|chmod|import)\s")

_KNOWN_ERROR = re.compile(
    r"(no such column: |ambiguous column name: )(?:\w+\.)*(\w+)"
    r"|(no such (?:table|function|module): )(?:main\.)?(\w+)"
    r"|(unknown module )\\?'([\w.]+)"
)
_SYNTAX_ERROR = re.compile(r'near \\?"([^"\\\n]{1,40})\\?": syntax error|syntax error')
_ERROR_LINE = re.compile(r"^.{0,200}?error\b\"? ?: *(\S.*)", re.IGNORECASE | re.MULTILINE)
_PARTICULARS = re.compile(r"(?<!\S)\S*/\S+|\b\d+(?:\.\d+)?\b")

_FILE_TOOLS = ("Write", "Edit")
_READING_TOOLS = ("Read", "Skill", "Grep", "Glob")


def file_size(trial: Trial, name: str) -> int:
    """0 for all but a plain file: a link in a downloaded folder must not bring in the user's."""
    try:
        status = os.lstat(f"{trial.folder}/{name}")
    except FileNotFoundError:
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _read_file(trial: Trial, name: str) -> bytes:
    return read_bytes(f"{trial.folder}/{name}") if file_size(trial, name) else b""


def read_answer(trial: Trial) -> str:
    return _read_file(trial, "final_answer.md").decode("utf-8", "replace")


def read_transcript(trial: Trial) -> bytes:
    return _read_file(trial, "transcript.jsonl")


def steps_in(arm: Arm, stored: bytes, skill: Skill) -> list[Step] | None:
    """The messages and calls before a transcript's answer. None where calls were not recorded."""
    agent = arm.setup.agent_name
    if not (is_agent(agent) and stored):
        return None
    transcript = read_session(agent, stored, "", 0, False).transcript
    return steps_of(transcript, skill) if transcript.calls_recorded else None


def steps_of(transcript: Transcript, skill: Skill) -> list[Step]:
    reader = _Reader(skill)
    steps: list[Step] = []
    implied: tuple[str, ...] = ()
    for step in transcript.steps:
        if isinstance(step, str):
            steps.append(step)
        elif step.implied:
            implied += skill.used_by(step, True)
        else:
            steps.append(reader.read(step, implied))
            implied = ()
    while steps and isinstance(last := steps[-1], str) and last.strip() in transcript.final_answer:
        steps.pop()
    return steps


def sql_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where SQL stands in a command, a script or a tool's arguments."""
    end = 0
    while found := _SQL_START.search(text, end):
        start, quote = found.end(), found["quote"]
        if quote in _QUOTED and (inside := _QUOTED[quote].match(text, start)):
            stop = inside.end()
        elif quote or found["word"]:
            stop = text.find(quote or f"\n{found['word']}", start)
        else:
            stop = -1
        stop = len(text) if stop < 0 else stop
        yield start, stop
        end = stop + 1


def sql_error(output: str) -> str:
    """The error in a failed query's output, without aliases, paths and positions."""
    if found := _KNOWN_ERROR.search(output):
        return "".join(filter(None, found.groups()))
    if found := _SYNTAX_ERROR.search(output):
        return f"syntax error near {found[1]}" if found[1] else "syntax error"
    lines = _ERROR_LINE.findall(output) or output.strip().splitlines() or ["no output"]
    return clipped(_PARTICULARS.sub("…", lines[-1][:500].strip()))


def missing_name(error: str) -> str | None:
    """The column, table, function or module that a normalised error says does not exist."""
    return error.split()[-1] if error.startswith(("no such ", "unknown module ")) else None


class _Reader:
    """Reads a trial's calls in order, since what one does may depend on those before it."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self._scripts: dict[str, str] = {}
        """By file name, the scripts with SQL that the agent wrote."""
        self._traces: set[str] = set()
        self._has_skill = False
        self._last_end: float | None = None

    def read(self, call: ToolCall, implied: tuple[str, ...] = ()) -> Call:
        """`implied` are the skills that the agent's reader found this call to load."""
        typed, output = _typed(call), click.unstyle(call.output)
        files = () if call.name in _FILE_TOOLS else self._skill.used_by(call, self._has_skill)
        files = tuple(dict.fromkeys((*implied, *files)))
        self._has_skill |= bool(files)
        run = self._run_by(call, typed)
        sql = "\n".join(run[start:end].strip() for start, end in sql_spans(run))
        if sql and call.name == "Bash" and "'\\''" in sql:
            sql = sql.replace("'\\''", "'")
        asks_engine = bool(_ENGINE.search(run)) and not _HELP.search(run)
        is_query = bool(
            _SURELY_SQL.search(sql) or (asks_engine and (sql or _QUERY_FLAG.search(run)))
        )
        failed = is_query and (is_sql_error(output) or (call.is_error and _has_error(output)))
        if is_query:
            is_schema = not failed and _SCHEMA.search(sql)
            activity = Activity.FAILED if failed else Activity.QUERY
            activity = Activity.SCHEMA if is_schema else activity
        else:
            activity = _not_a_query(call, typed, files)
        # Some CLIs do not report the text that loading a skill or reading a file brings in.
        unreported = call.name == "Skill" or (call.name == "Read" and not output)
        size = len(typed) + max(len(output), self._skill.size(files) if unreported else 0)
        seconds, tool_seconds = self._times(call)
        return Call(
            call.name,
            typed,
            output,
            activity,
            call.is_error or failed,
            sql,
            sql_error(output) if failed else "",
            files,
            is_query and asks_engine and self._loads_again(run),
            call.by_subagent,
            size // CHARACTERS_PER_TOKEN,
            seconds,
            tool_seconds,
        )

    def _run_by(self, call: ToolCall, typed: str) -> str:
        """The text that a call runs, with the scripts that it names. Empty if it runs nothing."""
        if call.name in _FILE_TOOLS:
            if content := call.input.get("content"):
                self._keep_script(str(call.input.get("file_path")), str(content))
            return ""
        if call.name != "Bash":
            return typed if call.name.startswith("mcp__") or "sql" in call.input else ""
        written = _WRITES.findall(typed)
        named = _SCRIPT.findall(typed) if written or self._scripts else []
        for name in written:
            self._keep_script(name, typed)
        if written and typed.startswith(("cat", "echo", "printf")) and named == written:
            return ""
        earlier = (self._scripts.get(name) for name in dict.fromkeys(named) if name not in written)
        return "\n".join((typed, *filter(None, earlier)))

    def _keep_script(self, path: str, text: str) -> None:
        if path.endswith(".sql") and _SQL_START.match(text):
            text = f'"""{text}"""'  # So that it is found behind the command that runs it.
        self._scripts[path.rpartition("/")[2]] = text

    def _loads_again(self, run: str) -> bool:
        if _WARM.search(run):
            return False
        traces = set(_TRACE.findall(run)) or {""}
        again = bool(traces & self._traces)
        self._traces |= traces
        return again

    def _times(self, call: ToolCall) -> tuple[float | None, float | None]:
        if call.started is None or call.ended is None:
            return None, None
        since = call.started if self._last_end is None else self._last_end
        self._last_end = max(since, call.ended)
        return self._last_end - since, max(0.0, call.ended - call.started)


def _has_error(output: str) -> bool:
    """A command also fails when, say, a `grep` behind the query finds nothing."""
    return bool(_KNOWN_ERROR.search(output)) or "error" in output[:2000].lower()


def _not_a_query(call: ToolCall, typed: str, files: tuple[str, ...]) -> Activity:
    is_shell = call.name == "Bash"
    if call.name == "Skill" or any(name.endswith(".md") for name in files):
        return Activity.SKILL
    if _DOCS.search(typed) or call.name in ("WebFetch", "WebSearch"):
        return Activity.TOOL if "get.perfetto.dev" in typed else Activity.SCHEMA
    if is_shell and _ENGINE.search(typed) and not _WRITES.search(typed):
        return Activity.TOOL
    if files or ("/skills/" in typed and (is_shell or call.name in _READING_TOOLS)):
        return Activity.SKILL
    is_getting = is_shell and _ABOUT_THE_TOOL.search(typed) and _GETS.search(typed)
    return Activity.TOOL if is_getting and not _WRITES.search(typed) else Activity.OTHER


def _typed(call: ToolCall) -> str:
    if call.name == "Bash" and isinstance(command := call.input.get("command"), str):
        return command
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in call.input.items()
    )
