"""What an agent said and did, in the same terms for every agent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

SUBSTANTIAL = 200
"""Characters. A shorter closing message is often a sign-off that follows the real answer."""


@dataclass(frozen=True)
class ToolCall:
    """A call under Claude Code's names: a shell call is `Bash` with a `command`."""

    name: str
    input: Mapping[str, Any]
    output: str = ""
    is_error: bool = False

    @cached_property
    def input_text(self) -> str:
        """The input as patterns see it, which is how Perfetto's runner spells it."""
        return json.dumps(self.input)


@dataclass(frozen=True)
class Transcript:
    texts: tuple[str, ...] = ()
    """The agent's own non-blank messages, in order. An error from its API is not one."""
    closing: str = ""
    """The message that the CLI gives as the result, if it gives one."""
    calls: tuple[ToolCall, ...] = ()

    @classmethod
    def of_answer(cls, answer: str) -> "Transcript":
        return cls(texts=(answer,) if answer.strip() else (), closing=answer)

    @cached_property
    def final_answer(self) -> str:
        """The closing message, after the last substantial one where it is short itself."""
        closing = self.closing.strip() or (self.texts[-1].strip() if self.texts else "")
        if len(closing) < SUBSTANTIAL:
            for text in reversed(self.texts):
                if len(text.strip()) >= SUBSTANTIAL:
                    return f"{text.strip()}\n\n{closing}"
        return closing

    @cached_property
    def commands(self) -> tuple[str, ...]:
        return tuple(
            str(call.input.get("command", "")) for call in self.calls if call.name == "Bash"
        )
