"""Putting a case's inputs into a workspace, and keeping what the agent wrote there."""

import fcntl
import os
import shutil
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain, islice
from pathlib import Path

from casekit.hashing import tree_entries
from casekit.suite.case import InputFile

COPIED_BYTES = 16 << 20
"""Inputs are private copies up to this total, and past it are shared read-only."""
FILE_BYTES = 4 << 20
TOTAL_BYTES = 32 << 20
ENTRIES = 2000
TOO_MANY = f"everything after {ENTRIES} entries"
"""Stands among the names of cut files for all that the cap on entries left out."""

_UNPACKED_IN_PLACE = (".gz", ".bz2", ".xz")
"""`gunzip` deletes its input, which a shared file does not allow."""
_FICLONE = 0x40049409
_LONGEST_PATH = 1000
_MATCHES = 100
"""So many matches of a graded glob are kept beyond the cap."""


@dataclass
class Staged:
    shared: dict[Path, Path] = field(default_factory=dict)
    """By its place in the workspace, each original that the sandbox must mount there."""
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)
    """Size and time of each staged file, which tell whether the agent changed it."""
    originals: dict[Path, Path] = field(default_factory=dict)

    def copy_untouched(self, workspace: Path, kept: Path) -> None:
        """Add the inputs that are still as they were staged, whole, to a kept workspace."""
        for place, original in self.originals.items():
            copy = kept / place.relative_to(workspace)
            if place.is_file() and _stamp(place.lstat()) == self.stamps[place]:
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not os.path.lexists(copy) and not _clone(original, copy):
                    shutil.copyfile(original, copy)


def stage(files: Sequence[InputFile], workspace: Path, can_share: bool) -> Staged:
    """Put the inputs into a workspace, as clones, copies or places to mount them."""
    staged, left = Staged(), COPIED_BYTES
    for size, source, place in sorted(_inputs(files, workspace)):
        place.parent.mkdir(parents=True, exist_ok=True)
        original = source.stat()
        # In the sandbox even root cannot read what another user keeps to themselves.
        readable = original.st_uid == os.getuid() or original.st_mode & stat.S_IROTH
        if not _clone(source, place):
            if can_share and readable and size > left and place.suffix not in _UNPACKED_IN_PLACE:
                staged.shared[place] = source.resolve()
            else:
                shutil.copyfile(source, place)
                left -= size
        place.chmod(original.st_mode & 0o777 | 0o600)
        os.utime(place, ns=(original.st_atime_ns, original.st_mtime_ns))
        staged.originals[place] = source
        staged.stamps[place] = _stamp(place.stat())
    return staged


def _inputs(files: Sequence[InputFile], workspace: Path) -> Iterator[tuple[int, Path, Path]]:
    for file in files:
        sources = tree_entries(file.path) if file.path.is_dir() else [file.path]
        for source in filter(Path.is_file, sources):
            place = workspace / file.dst / source.relative_to(file.path)
            yield source.stat().st_size, source, place


def _clone(source: Path, place: Path) -> bool:
    """Make a copy-on-write clone where the file system has them, and else an empty file."""
    with source.open("rb") as original, place.open("wb") as clone:
        try:
            return sys.platform == "linux" and not fcntl.ioctl(clone, _FICLONE, original.fileno())
        except OSError:
            return False


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def read_regular(path: Path, limit: int, follow: bool = False) -> bytes | None:
    """The start of a file. None for a pipe or no file, and for a link unless `follow` is set."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW))
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        regular = stat.S_ISREG(status.st_mode)
        return os.read(descriptor, min(limit, status.st_size)) if regular else None
    finally:
        os.close(descriptor)


def keep(
    workspace: Path,
    kept: Path,
    stamps: Mapping[Path, tuple[int, int]],
    redact: Callable[[bytes], bytes],
    graded: Sequence[str] = (),
) -> tuple[str, ...]:
    """Copy what the agent wrote, and return the names of what was cut short or left out.

    The paths and globs in `graded` come first, and do not count as entries.
    """
    staged_folders = {folder for place in stamps for folder in place.parents}
    cut: list[str] = []
    left, count, real = TOTAL_BYTES, 0, cache(kept.resolve)
    first = _graded(workspace, graded)
    rest = (entry for entry in _entries(workspace) if entry[0] not in first)
    for path, status in chain(first.items(), rest):
        if stamps.get(path) == _stamp(status) or path in staged_folders:
            continue
        name = os.fsdecode(redact(os.fsencode(path.relative_to(workspace))))
        if path not in first and (count := count + 1) > ENTRIES:
            return (*cut, TOO_MANY)
        copy = real() / name
        if os.path.lexists(copy) or copy.parent.resolve() != copy.parent:
            continue  # Two names became one when they were redacted.
        copy.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(status.st_mode):
            copy.mkdir()
        elif stat.S_ISLNK(status.st_mode):
            target = Path(os.path.realpath(path))
            if target.is_relative_to(workspace):
                inside = os.path.relpath(target, path.parent)
                copy.symlink_to(os.fsdecode(redact(os.fsencode(inside))))
        elif (data := read_regular(path, min(FILE_BYTES, left))) is not None:
            if len(data) < status.st_size:
                cut.append(os.fsencode(name).decode("utf-8", "replace"))
                # An unpacked trace counts only by its name. A key may be cut in two at the end.
                data = b"" if b"\0" in data else data[:-64]
            left -= len(data)
            copy.write_bytes(redact(data))
    return tuple(cut)


def _graded(workspace: Path, patterns: Sequence[str]) -> dict[Path, os.stat_result]:
    """Outermost first, the entries that match, and the links and folders on the way to them."""
    if not patterns:
        return {}
    entries = dict(_entries(workspace))
    names = [path.parts[len(workspace.parts) :] for path in entries]
    wanted = set()
    for pattern in patterns:
        parts = Path(os.path.normpath(pattern)).parts
        for match in (parts, *islice((name for name in names if _matches(name, parts)), _MATCHES)):
            for end in range(len(match)):
                folder = Path(os.path.realpath(workspace.joinpath(*match[:end])))
                target = Path(os.path.realpath(folder / match[end]))
                wanted |= {folder / match[end], target, *target.parents}
    return {path: status for path, status in entries.items() if path in wanted}


def _matches(name: Sequence[str], pattern: Sequence[str]) -> bool:
    """Match the parts of a path as `glob` does, without following links as it would."""
    if not name or not pattern:
        return not name and all(part == "**" for part in pattern)
    is_visible = pattern[0].startswith(".") or not name[0].startswith(".")
    if pattern[0] == "**":
        return _matches(name, pattern[1:]) or (is_visible and _matches(name[1:], pattern))
    return is_visible and fnmatchcase(name[0], pattern[0]) and _matches(name[1:], pattern[1:])


def _entries(workspace: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Every entry, shallow and small ones first, so that a virtualenv cannot crowd out a report."""
    folders = deque([] if workspace.is_symlink() or not workspace.is_dir() else [workspace])
    while folders:
        folder = folders.popleft()
        folder.chmod(0o700)
        found = [(path, path.lstat()) for path in folder.iterdir()]
        for path, status in sorted(found, key=lambda entry: (entry[1].st_size, entry[0])):
            yield path, status
            if stat.S_ISDIR(status.st_mode) and len(os.fsencode(path)) < _LONGEST_PATH:
                folders.append(path)
