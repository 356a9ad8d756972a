"""A private folder for one program, with its workspace, HOME and temp folder."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from casekit.errors import CasekitError

_JUST_MADE_SECONDS = 10
_FULL_BYTES, _LOW_BYTES, _FULL_INODES = 1 << 20, 1 << 30, 16
_NO_SPACE = (b"No space left on device", b"ENOSPC", b"database or disk is full")


@dataclass(frozen=True)
class Scratch:
    root: Path

    @cached_property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @cached_property
    def home(self) -> Path:
        return self.root / "user"  # A path with /home/ in it would count as a look at the user's.

    @cached_property
    def temp(self) -> Path:
        return self.root / "tmp"

    @cached_property
    def folders(self) -> tuple[Path, ...]:
        return self.workspace, self.home, self.temp


class DiskWatch:
    """Notices that the disk under a scratch folder was full, which any trial may have caused."""

    _last_full = -1.0
    """Shared by all, since a trial that fills the disk frees it again as soon as it ends."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._since, self._was_low = folder, time.monotonic(), False

    def check(self) -> None:
        with suppress(OSError):
            disk = os.statvfs(self._folder)
            free = (disk.f_bavail if os.getuid() else disk.f_bfree) * disk.f_frsize
            self._was_low |= free < _LOW_BYTES
            # A file system that has no fixed number of blocks or inodes reports none.
            if (
                disk.f_blocks and free < _FULL_BYTES
            ) or disk.f_favail < _FULL_INODES < disk.f_files:
                DiskWatch._last_full = time.monotonic()

    def was_full(self, *outputs: bytes) -> bool:
        """A disk with little space can fill between two checks. Then the program's errors tell."""
        complained = self._was_low and any(text in data for text in _NO_SPACE for data in outputs)
        return complained or DiskWatch._last_full >= self._since


def scratch_root() -> Path:
    """The folder of all scratch folders. Its name does not tell an agent that this is a test."""
    parent = os.environ.get("EVAL_WORKSPACE_ROOT") or tempfile.gettempdir()
    root = Path(os.path.realpath(parent), f"ck-{os.getuid()}")
    if not root.is_dir():
        root.mkdir(0o700, parents=True, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise CasekitError(f"{root} is another user's. Set EVAL_WORKSPACE_ROOT to your own folder.")
    return root


@contextmanager
def new_scratch() -> Iterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="", dir=scratch_root())))
    try:
        with _locked(scratch.root):
            for folder in scratch.folders:
                folder.mkdir()
            yield scratch
    finally:
        try:
            for folder in (*scratch.folders, scratch.root):
                folder.rmdir()
        except OSError:
            _remove(scratch.root)


def sweep() -> None:
    """Remove what a killed runner left, which may include a copy of a login."""
    for folder in scratch_root().iterdir():
        with suppress(OSError):  # It is in use, or has just gone.
            if time.time() - folder.stat().st_mtime > _JUST_MADE_SECONDS:
                with _locked(folder):
                    _remove(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # Go's module cache, for one, is read-only.
        for command in (["/bin/chmod", "-R", "u+rwX"], ["/bin/rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)
