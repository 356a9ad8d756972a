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
    r"|export|exit|deactivate|mkdir|mv|cp|tee|xargs(?: -\S+)* (?:kill|rm)|fuser -k|lsof"
    r"|cat *(?:>>? *\S+|<<)(?:.*)|find .* -delete|\S+ server (?:kill|stop)|\w+=\S*$)(?:\s|$)"
)
_COLLECTING_TOOLS = {"Read", "TaskOutput", "BashOutput"}
_COLLECTING_COMMAND = re.compile(r"(?:cat|head|tail|ls|wc)(?:\s|$)")

_HERE_DOCUMENT = re.compile(
    r"<<-? *(['\"]?)(\w+)\1([^\n]*)(?:\n.*?(?:^\s*\2$|\Z))?", re.DOTALL | re.MULTILINE
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*+"|(?<!\S)#[^\n]*""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\((?!\()([^()]*)\)|`([^`]*)`")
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

        Cleaning up is no work. Nor, after a turn has ended, is reading a background job's output.
        """
        told, has_read = [], False
        for step in reversed(self.steps):
            if isinstance(step, str):
                if not has_read or step in self.turn_ends:
                    told.append(step.strip())
            # A subagent's work counts where it was started, as it may go on in the background.
            elif not step.by_subagent and not _only_cleans_up(step):
                if not _only_reads(step):
                    break
                has_read = True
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


def _only_cleans_up(call: ToolCall) -> bool:
    """Whether a call only removes files, stops processes, or writes down what is known already."""
    if call.name != "Bash":
        return call.name in _CLEAN_UP_TOOLS
    commands = _simple_commands(call)
    if any(command.startswith("rm ") for command in commands):  # To see that the files are gone.
        commands = [command for command in commands if command.split()[0] != "ls"]
    return all(_CLEAN_UP_COMMAND.match(c) or _PROCESS_ID.match(c) for c in commands)


def _only_reads(call: ToolCall) -> bool:
    if call.name != "Bash":
        return call.name in _COLLECTING_TOOLS
    commands = _simple_commands(call)
    return all(_COLLECTING_COMMAND.match(c) or _CLEAN_UP_COMMAND.match(c) for c in commands)


def _simple_commands(call: ToolCall) -> list[str]:
    """A shell call's commands, with quoted text left out except for the commands inside it."""

    def taken_out(found: re.Match[str]) -> str:
        inside.append(found[1] or found[2] or "")
        return "_"

    def unquoted(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            _SUBSTITUTION.sub(taken_out, found[0].replace("\\`", ""))
        return "" if found[0].startswith("#") else "_"

    inside: list[str] = []
    script = _HERE_DOCUMENT.sub(r"<<\3", str(call.input.get("command", "")).replace("\\\n", " "))
    script = _SUBSTITUTION.sub(taken_out, _QUOTED.sub(unquoted, script))
    return [part.strip() for part in _SEPARATOR.split(";".join((script, *inside))) if part.strip()]
