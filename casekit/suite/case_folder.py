"""Finding case folders, and reading their files."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.document import FILE_BYTES

_MAYBE_GRADER = re.compile(
    r"graders/(.*/)?([^./]+|[^/]+\.(md|txt|ya?ml|markdown|mdx))|[^/]+\.md", re.IGNORECASE
)
_GRADER_TYPE = re.compile(rb"^type: *['\"]?\w", re.MULTILINE)


def find_cases(top: Path) -> list[Path]:
    """The case folders at any depth under `top`, by id. What lies inside a case is no case.

    One whose prompt.md is missing or misnamed counts, so that lint can say so.
    """
    found: dict[str, Path] = {}
    pending = [(top, frozenset[Path]())] if top.is_dir() else []
    while pending:
        group, above = pending.pop()
        if (real := group.resolve()) in above:
            continue
        for folder in (group / name for name in _listing(str(group)) if name.endswith("/")):
            if not is_case(folder):
                pending.append((folder, above | {real}))
            elif (other := found.setdefault(folder.name, folder)) != folder:
                raise CasekitError(
                    f"{shown(other)} and {shown(folder)}: two cases have the id {folder.name}. "
                    "Rename one folder."
                )
    return [found[case_id] for case_id in sorted(found)]


def is_case(folder: Path) -> bool:
    if (folder / "prompt.md").exists():
        return True
    names = _listing(str(folder)) if folder.is_dir() else ()
    return any(name.lower().startswith(("prompt.", "graders/")) for name in names)


@dataclass(frozen=True)
class Snapshot:
    """A case's files, read once, so that what is hashed for the cache is what is checked."""

    folder: Path
    names: tuple[str, ...]
    """What the folder and `graders/` hold, with a `/` after a folder's name."""
    contents: Mapping[str, bytes]
    """By name: prompt.md, the graders, baseline.json, and what may be a misnamed grader."""

    @classmethod
    def of(cls, folder: Path) -> "Snapshot":
        names = _listing(str(folder))
        for _ in range(2):  # A folder in graders/ is listed too, for the graders that it hides.
            inner = [name for name in names if name.startswith("graders/") and name.endswith("/")]
            listed = (above + name for above in inner for name in _listing(f"{folder}/{above}"))
            names = list(dict.fromkeys((*names, *listed)))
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
    return name.startswith("graders/") and name.endswith(".md") and name.count("/") == 1


def _listing(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(e.name + "/" * e.is_dir() for e in entries if not e.name.startswith("."))


def _read(path: str) -> bytes:
    # A string path, because pathlib is slow on this hot path.
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(min(os.fstat(file.fileno()).st_size, FILE_BYTES) + 1)
