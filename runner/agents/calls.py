"""Loading a skill is a `Skill` call, also for a CLI that does it by reading a file."""

import re
from collections.abc import Iterable

from casekit.grading.transcript import ToolCall

_SKILL_FILE = re.compile(r"/skills/([\w.-]+)(?:/|['\"]? *(?:&&|;)[^;&|]* )SKILL\.md")
_READS = re.compile(r"\b(?:cat|sed|head|tail|nl|awk|less|more|bat|rg|grep|open|read_text)\b")


def with_skill_reads(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """The first read of each skill gets a `Skill` call before it."""
    result, loaded = [], set()
    for call in calls:
        text = call.input.get("command" if call.name == "Bash" else "file_path")
        if isinstance(text, str) and "SKILL.md" in text and _has_read(call, text):
            for name in _SKILL_FILE.findall(text):
                if name not in loaded:
                    loaded.add(name)
                    result.append(ToolCall("Skill", {"skill": name}))
        elif call.name == "Skill":
            loaded.add(str(call.input.get("skill")).rpartition(":")[2])
        result.append(call)
    return tuple(result)


def _has_read(call: ToolCall, text: str) -> bool:
    if call.name == "Bash":
        return bool(_READS.search(text) and call.output) and "SKILL.md: No such" not in call.output
    return call.name == "Read" and not call.is_error
