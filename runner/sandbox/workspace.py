"""Putting a case's inputs into a workspace, and keeping what the agent wrote there."""

import fcntl
import os
import shutil
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from casekit.hashing import tree_entries
from casekit.suite.case import InputFile

COPIED_BYTES = 16 << 20
"""Inputs are private copies up to this total, and past it are shared read-only."""
FILE_BYTES = 4 << 20
TOTAL_BYTES = 32 << 20
ENTRIES = 2000

_UNPACKED_IN_PLACE = (".gz", ".bz2", ".xz")
"""`gunzip` deletes its input, which a shared file does not allow."""
_FICLONE = 0x40049409
_LONGEST_PATH = 1000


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
    staged, room = Staged(), COPIED_BYTES
    for size, source, place in sorted(_inputs(files, workspace)):
        place.parent.mkdir(parents=True, exist_ok=True)
        original = source.stat()
        # In the sandbox even root cannot read what another user keeps to themselves.
        readable = original.st_uid == os.getuid() or original.st_mode & stat.S_IROTH
        if not _clone(source, place):
            if can_share and readable and size > room and place.suffix not in _UNPACKED_IN_PLACE:
                staged.shared[place] = source.resolve()
            else:
                shutil.copyfile(source, place)
                room -= size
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
    """Leaves a copy-on-write clone where the file system has them, and else an empty file."""
    with source.open("rb") as original, place.open("wb") as clone:
        try:
            return sys.platform == "linux" and not fcntl.ioctl(clone, _FICLONE, original.fileno())
        except OSError:
            return False


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def read_regular(path: Path, limit: int) -> bytes | None:
    """The start of a file that an agent controls. None for a link, a pipe or no file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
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
) -> tuple[str, ...]:
    """Copy what the agent wrote, and return the names of what was cut short or left out."""
    staged_folders = {folder for place in stamps for folder in place.parents}
    cut: list[str] = []
    room, count = TOTAL_BYTES, 0
    for path, status in _entries(workspace):
        if stamps.get(path) == _stamp(status) or path in staged_folders:
            continue
        name = os.fsdecode(redact(os.fsencode(path.relative_to(workspace))))
        if (count := count + 1) > ENTRIES:
            return (*cut, f"everything after {ENTRIES} entries")
        copy = kept / name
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
        elif (data := read_regular(path, min(FILE_BYTES, room))) is not None:
            if len(data) < status.st_size:
                cut.append(os.fsencode(name).decode("utf-8", "replace"))
                # An unpacked trace counts only by its name. A key may be cut in two at the end.
                data = b"" if b"\0" in data else data[:-64]
            room -= len(data)
            copy.write_bytes(redact(data))
    return tuple(cut)


def _entries(workspace: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Shallow and small ones first, so that a virtualenv cannot crowd out a report."""
    folders = deque([] if workspace.is_symlink() or not workspace.is_dir() else [workspace])
    while folders:
        folder = folders.popleft()
        folder.chmod(0o700)
        found = [(path, path.lstat()) for path in folder.iterdir()]
        for path, status in sorted(found, key=lambda entry: (entry[1].st_size, entry[0])):
            yield path, status
            if stat.S_ISDIR(status.st_mode) and len(os.fsencode(path)) < _LONGEST_PATH:
                folders.append(path)
