"""What an agent said and did, in the same terms for every agent, and what its answer was."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

# A tag in backticks is only mentioned. Some chat templates put the opening tag in the prompt.
_THINKING = re.compile(
    r"(?<!`)<(think|thinking)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?(?<!`)</think>", re.DOTALL
)

_CLEAN_UP_TOOLS = {
    *("Write", "Edit", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskStop"),
    *("KillShell", "KillBash", "write_todos", "update_topic", "save_memory"),
}
_CLEAN_UP_COMMAND = re.compile(
    r"(?:rm|rmdir|unlink|kill|pkill|killall|pgrep|ps|jobs|wait|sleep|true|:|echo|printf|cd|unset"
    r"|export|exit|deactivate|mkdir|mv|cp|tee|xargs(?: -\S+)* (?:kill|rm)|fuser -k|lsof|chmod"
    r"|for|done|fi|\[+|test|git (?:clean|add|commit)|cat *(?:>>? *\S+|<<).*"
    r"|find .* -(?:delete|exec rm)|\S+ server (?:kill|stop)|\w+=\S*$)(?:\s|$)"
)
_READING_TOOLS = {"Read", "TaskOutput", "BashOutput"}
_READING_COMMAND = re.compile(r"(?:cat|head|tail|ls|wc)(?:\s|$)")
_WRITTEN_FILE = re.compile(r"(?:>|^tee(?: -a)? ) *(?:\S*/)?([^\s<>&/]+)")
_NOT_A_FILE = re.compile(r"\d*>>? *\S+|<| (?:-\S+|\d+)(?!\S)")
_LISTING = "."
"""Stands among the files that were read for a look at which files there are."""

_SEARCHES = re.compile(r"trace|\btp\b|\.sql\b|\b(?:[ez]?grep|rg|awk|jq|find|sqlite3)\b", re.I)
_QUERIES = re.compile(r"\bselect\b|TraceProcessor", re.IGNORECASE)
_NO_OUTPUT = "(Bash completed with no output)"
_SENTENCE_END = re.compile(r"[.!?]\s+|\n+")
_SIGN_OFF = re.compile(
    r"\W*(?:all |i(?:.ve| have)? |(?:the |my )?(?:temp|scratch|report|answer|analysis|result"
    r"|finding|summary|clean.?up|workspace|server)[\w ]{,25} )?(?:also |now )?"
    r"(?:done|complete|cleaned|tidied|saved|written|wrote|removed|deleted|stopped|let me know)\b",
    re.IGNORECASE,
)

_HERE_DOCUMENT = re.compile(
    r"<<-? *(['\"]?)(\w+)\1([^\n]*)(?:\n.*?(?:^\s*\2$|\Z))?", re.DOTALL | re.MULTILINE
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*+"|(?<!\S)#[^\n]*""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\((?!\()([^()]*)\)|`([^`]*)`")
_PREFIX = re.compile(r"\A(?:(?:sudo|command|if|then|else|do|!) +)*(?:(?:/usr)?/bin/)?")
_PLAIN_WORD = re.compile(r"[\w./${}-]+")
_PROCESS_ID = re.compile(r"cat \S*pid\S*\s*$")
_SEPARATOR = re.compile(r"[;|\n()]|(?<!>)&(?!>)")


@dataclass(frozen=True)
class ToolCall:
    """A call under Claude Code's names: a shell call is `Bash` with a `command`."""

    name: str
    input: Mapping[str, Any]
    output: str = ""
    is_error: bool = False
    by_subagent: bool = False
    implied: bool = False
    """The agent did not make it: it is the `Skill` call that a read of a SKILL.md stands for."""
    started: float | None = field(default=None, compare=False)
    """In seconds since the epoch, where the CLI tells."""
    ended: float | None = field(default=None, compare=False)

    @cached_property
    def input_text(self) -> str:
        """The input as patterns see it, which is how Perfetto's runner spells it."""
        return json.dumps(self.input)


Step = str | ToolCall
"""A message of the agent's, or a call."""


@dataclass(frozen=True)
class Transcript:
    texts: tuple[str, ...] = ()
    """The agent's own non-blank messages, in order. An error from its API is not one."""
    closing: str = ""
    """The message that the CLI gives as the result, if it gives one."""
    calls: tuple[ToolCall, ...] = ()
    calls_before: tuple[int, ...] = ()
    """For each of `texts`, how many calls came before it. Without it, only the last is after."""
    turn_ends: tuple[str, ...] = ()
    """The messages after which the agent waited for the user, or for a background job."""
    calls_recorded: bool = True
    """False where the agent does not report its calls, so that `calls` says nothing."""

    @classmethod
    def of_answer(cls, answer: str) -> "Transcript":
        return cls.of_steps([answer], answer)

    @classmethod
    def of_steps(
        cls, steps: Iterable[Step], closing: str = "", turn_ends: Iterable[str] = ()
    ) -> "Transcript":
        texts, before = [], []
        calls: list[ToolCall] = []
        for step in steps:
            if isinstance(step, ToolCall):
                calls.append(step)
            elif step.strip():
                texts.append(step)
                before.append(len(calls))
        return cls(tuple(texts), closing, tuple(calls), tuple(before), tuple(turn_ends))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Messages and calls in the order in which they happened."""
        before = self.calls_before or (*(0 for _ in self.texts[1:]), len(self.calls))
        steps: list[Step] = []
        start = 0
        for text, end in zip(self.texts, before, strict=False):
            steps += (*self.calls[start:end], text)
            start = end
        return (*steps, *self.calls[start:])

    @cached_property
    def final_answer(self) -> str:
        """What the user was told at the end: every message that no further work followed.

        Cleaning up is no work, nor is saving the answer and reading it back. Nor, after a turn
        has ended, is reading a background job's output.
        """
        told: list[str] = []
        read: set[str] = set()
        for step in reversed(self.steps):
            if isinstance(step, str):
                if not read or step in self.turn_ends:
                    told.append(step.strip())
            # A subagent's work counts where it was started, as it may go on in the background.
            elif not step.by_subagent and _is_work(step, read, told):
                break
        told.reverse()
        if not "".join(told).endswith(self.closing.strip()):
            told.append(self.closing.strip())
        said = (_THINKING.sub("", text).strip() if "think" in text else text for text in told)
        return "\n\n".join(dict.fromkeys(filter(None, said)))

    @cached_property
    def commands(self) -> tuple[str, ...]:
        return tuple(
            str(call.input.get("command", "")) for call in self.calls if call.name == "Bash"
        )


def _is_work(call: ToolCall, read: set[str], said_after: list[str]) -> bool:
    """Whether a call did more than clean up, write down what was known, or read files.

    `read` has the names of the files that later calls read. Those that this call reads are added,
    and those that it writes are taken out, since they told the agent nothing new.
    """
    if call.name != "Bash":
        file = _file_name(str(call.input.get("file_path")))
        if call.name in _READING_TOOLS:
            read.add(file)
        elif call.name == "Write":
            read -= {file, _LISTING}
        return call.name not in _READING_TOOLS and call.name not in _CLEAN_UP_TOOLS
    if call.input.get("run_in_background"):
        return True
    for command in reversed(_simple_commands(call)):
        program = command.split()[0]
        if _CLEAN_UP_COMMAND.match(command) or _PROCESS_ID.match(command):
            written = set(_WRITTEN_FILE.findall(command)) - {"null"}
            read -= {*written, _LISTING} if written or program == "rm" else set()
        elif _READING_COMMAND.match(command):
            files = _NOT_A_FILE.sub(" ", command).split()[1:]
            read |= {_LISTING} if program == "ls" else set(map(_file_name, files))
        elif read or _SEARCHES.search(command) or not _found_nothing(call, said_after):
            return True
    return False


def _found_nothing(call: ToolCall, said_after: list[str]) -> bool:
    """Whether an unknown command printed nothing, or the agent only signed off after it."""
    if _QUERIES.search(str(call.input.get("command"))):
        return False
    if not said_after:  # Then an empty output may be that of a command which never ended.
        return call.output == _NO_OUTPUT
    is_silent = call.output.strip() in ("", _NO_OUTPUT) and not call.is_error
    return is_silent or all(map(_SIGN_OFF.match, _SENTENCE_END.split("\n".join(said_after))))


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _simple_commands(call: ToolCall) -> list[str]:
    """A shell call's commands, with quoted text left out except for the commands inside it."""

    def taken_out(found: re.Match[str]) -> str:
        inside.append(found[1] or found[2] or "")
        return "_"

    def unquoted(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            _SUBSTITUTION.sub(taken_out, found[0].replace("\\`", ""))
        if found[0].startswith("#"):
            return ""
        return found[0][1:-1] if _PLAIN_WORD.fullmatch(found[0][1:-1]) else "_"

    inside: list[str] = []
    script = _HERE_DOCUMENT.sub(r"<<\3", str(call.input.get("command", "")).replace("\\\n", " "))
    script = _SUBSTITUTION.sub(taken_out, _QUOTED.sub(unquoted, script))
    parts = map(str.strip, _SEPARATOR.split(";".join((script, *inside))))
    return [command for part in parts if (command := _PREFIX.sub("", part).strip())]
