"""Writing files so that a crash leaves the old content or the new, and placing them."""

# Every trial passes through here several times, and pathlib's own cost would show.
# ruff: noqa: PTH101, PTH103, PTH105, PTH114, PTH116, PTH120

import io
import os
import stat
from pathlib import Path


def read_bytes(path: str | Path) -> bytes:
    """As `Path.read_bytes`, with fewer system calls."""
    with io.FileIO(path) as file:
        return file.readall()


def write_bytes(path: str | Path, data: bytes) -> None:
    """As `Path.write_bytes`, with fewer system calls."""
    descriptor, left = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), memoryview(data)
    try:
        while left:
            left = left[os.write(descriptor, left) :]
    finally:
        os.close(descriptor)


def write_atomic(path: str | Path, content: str | bytes) -> None:
    """Replace `path` in one step, creating its folder. Text is UTF-8, with line ends as given.

    A file keeps its permissions, a link stays a link, and a device or pipe is written to.
    """
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if mode and not stat.S_ISREG(mode):
        write_bytes(path, data)
        return
    if mode and os.path.islink(path):
        path = os.path.realpath(path)
    folder = os.path.dirname(path) or "."
    temporary = f"{folder}/.{os.urandom(6).hex()}.tmp"
    try:
        try:
            write_bytes(temporary, data)
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
            write_bytes(temporary, data)
        if mode:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def shown(path: str | Path) -> str:
    """A path as messages give it: relative to the working directory."""
    return os.path.relpath(path)


def checkout_around(folder: Path) -> Path | None:
    """The root of the git checkout or work tree that holds `folder`."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
