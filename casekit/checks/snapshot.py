"""A case's files, read once: what is hashed for the cache is exactly what is checked."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from casekit.suite.limits import FILE_BYTES

_MAYBE_GRADER = re.compile(r"graders/[^./]+(\.md)?(\.(md|txt|ya?ml|markdown|mdx))?|[^/]+\.md", re.I)
_GRADER_TYPE = re.compile(rb"^type: *['\"]?(regex|number|llm|bash|tool_|file_exists)", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    names: tuple[str, ...]
    """What the folder and `graders/` hold, with a `/` after a folder's name."""
    contents: Mapping[str, bytes]
    """By name: prompt.md, the graders, baseline.json, and what may be a misnamed grader."""

    @classmethod
    def of(cls, folder: Path) -> "Snapshot":
        names = _listing(str(folder))
        if "graders/" in names:
            names += [f"graders/{name}" for name in _listing(f"{folder}/graders")]
        wanted = [
            n for n in names if _is_grader(n) or n == "baseline.json" or _MAYBE_GRADER.fullmatch(n)
        ]
        return cls(folder, tuple(names), {name: _read(f"{folder}/{name}") for name in wanted})

    def graders(self) -> list[str]:
        return [name for name in self.names if _is_grader(name)]

    def strays(self) -> Iterator[str]:
        for name, content in self.contents.items():
            if name != "prompt.md" and not _is_grader(name) and _GRADER_TYPE.search(content[:4096]):
                yield name

    def digest(self) -> str:
        sizes = [(name, len(content)) for name, content in self.contents.items()]
        heading = ascii((self.names, sizes)).encode()
        return hashlib.sha256(heading + b"".join(self.contents.values())).hexdigest()


def _is_grader(name: str) -> bool:
    return name.startswith("graders/") and name.endswith(".md")


def _listing(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(e.name + "/" * e.is_dir() for e in entries if not e.name.startswith("."))


def _read(path: str) -> bytes:
    # Paths are strings, as a thousand reads would feel pathlib.
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(min(os.fstat(file.fileno()).st_size, FILE_BYTES) + 1)
