"""The text that a condition gives its agent: which files a call uses, and where a name stands."""

import difflib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from casekit.grading.transcript import ToolCall
from casekit.hashing import value_sha256
from casekit.results.condition_files import SYSTEM_PROMPT, read_condition_files
from casekit.text import clipped
from runner.reports.arms import Arm

ENTRY = "SKILL.md"
MOST_LINES = 3

_PATH = re.compile(r"(?<![\w.*/-])[\w.*/-]*[./][\w*-]+")
_IN_SKILLS = re.compile(r"(?:^|/)(skills/[\w.-]+/[\w./-]*\.\w+)$")
_NAME = re.compile(r"""^name: *["']?([\w.-]+)""", re.MULTILINE)
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class SkillLine:
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Skill:
    """A condition's stored text files. It has none in results that did not store them."""

    texts: Mapping[str, str | None]
    """By relative name. None for a file that was too large to store."""

    @classmethod
    def of(cls, arm: Arm) -> "Skill":
        folder = arm.folders[-1]
        return cls(read_condition_files(folder.path, folder.config, arm.setup.condition))

    @cached_property
    def key(self) -> str:
        return value_sha256(self.texts)

    @cached_property
    def entries(self) -> dict[str, str]:
        """Each SKILL.md, by the name of its folder and by the name in its frontmatter."""
        return {
            name: str(path)
            for path in map(PurePosixPath, self.texts)
            if path.name == ENTRY
            for name in (path.parent.name, *_NAME.findall(self.texts[str(path)] or "")[:1])
        }

    @cached_property
    def files(self) -> list[str]:
        """The files in the skills' own folders."""
        folders = tuple(entry.removesuffix(ENTRY) for entry in self.entries.values())
        return sorted(n for n in self.texts if n.startswith(folders) and n != SYSTEM_PROMPT)

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.files:
            found[name.rpartition("/")[2]].append(name)
        return dict(found)

    def size(self, files: Collection[str]) -> int:
        return sum(len(self.texts.get(name) or "") for name in files)

    def used_by(self, call: ToolCall, is_loaded: bool) -> tuple[str, ...]:
        """The files that a call loads, reads or runs. A relative path counts once one is loaded."""
        if call.name == "Skill":
            plugin, _, name = str(call.input.get("skill")).rpartition(":")
            # A SKILL.md at the top of its folder may have no name but that folder's.
            known = name if name in self.entries or name != plugin else ""
            entry = self.entries.get(known) if self.texts else f"skills/{name}/{ENTRY}"
            return (entry,) if entry and not call.is_error else ()
        text = call.input.get("command") or call.input.get("file_path") or call.input.get("path")
        if not isinstance(text, str) or (call.is_error and call.name != "Bash"):
            return ()
        if not (is_loaded or "skills/" in text or ENTRY in text):
            return ()
        return tuple(dict.fromkeys(n for path in _PATH.findall(text) for n in self._named(path)))

    def _named(self, path: str) -> Iterator[str]:
        if not self.texts:
            yield from _IN_SKILLS.findall(path)
            return
        parts = [part for part in path.split("/") if part.strip(".")]
        if not parts or (len(parts) == 1 and "*" in path):  # It may be SQL, as in `slice.*`.
            return
        is_glob = "*" in parts[-1]
        for name in self.files if is_glob else self._by_base_name.get(parts[-1], ()):
            # What comes before `skills/` differs by agent, and a variable may stand for any folder.
            own = name.rpartition("skills/")[2].split("/")
            pairs = zip(reversed(own), reversed(parts), strict=False)
            if all(fnmatchcase(one, other) or other.isupper() for one, other in pairs):
                yield name

    def lines_with(self, name: str, sql: str, read: Collection[str]) -> list[SkillLine]:
        """Where the agent may have learnt a name, with the line most like its query first.

        Only the files in `read` count, and those that an agent is shown without reading them.
        """
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
        query, found = words_in(sql), []
        for file in dict.fromkeys((*sorted(read), SYSTEM_PROMPT, *self.entries.values())):
            in_block = False
            for number, line in enumerate((self.texts.get(file) or "").split("\n"), 1):
                in_block ^= line.lstrip().startswith(("```", "~~~"))
                if at := word.search(line):
                    shared = len(query & words_in(line))
                    is_code = in_block or line.count("`", 0, at.start()) % 2
                    # A plain word in a sentence, such as "name", teaches no column.
                    if is_code or not name.isalpha() or file.endswith((".sql", ".py", ".sh")):
                        found.append((-shared, SkillLine(file, number, clipped(line.strip(), 200))))
        return [line for _, line in sorted(found, key=lambda pair: pair[0])[:MOST_LINES]]


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def differences(before: Arm, after: Arm) -> str:
    """A unified diff of two arms' settings, and of their text files if both stored them."""
    arms = before, after
    stored = all(arm.setup.condition in arm.folders[-1].config.condition_files for arm in arms)
    old, new = (
        {"settings": _settings(arm, stored), **(Skill.of(arm).texts if stored else {})}
        for arm in arms
    )
    lines: list[str] = []
    for name in sorted(old.keys() | new.keys()):
        one, other = old.get(name, ""), new.get(name, "")
        if one is None or other is None:
            lines.append(f"{name} was too large to store, and may differ")
        else:
            titles = f"{before.label}/{name}", f"{after.label}/{name}"
            sides = one.splitlines(), other.splitlines()
            lines += difflib.unified_diff(*sides, *titles, n=2, lineterm="")
    if not stored and before.has_skill:
        lines.append("These results do not hold the files of both versions.")
    elif not lines and before.setup.key != after.setup.key:
        lines.append("What differs is not stored: a binary, a variable, or a file named in `env`.")
    return "\n".join(lines)


def _settings(arm: Arm, has_files: bool) -> str:
    given = arm.folders[-1].config.conditions.get(arm.setup.condition, {})
    settings = {"agent": arm.setup.agent, "model": arm.setup.model, **given}
    left_out = ("_doc", SYSTEM_PROMPT) if has_files else ("_doc",)
    return "\n".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in sorted(settings.items())
        if key not in left_out
    )
