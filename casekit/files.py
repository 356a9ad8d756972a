"""Writing files so that a crash leaves the old content or the new, and placing them."""

import os
import stat
from pathlib import Path


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, creating its folder. Text is UTF-8, with line ends as given.

    A file keeps its permissions, a link stays a link, and a device or pipe is written to.
    """
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = None
        path.parent.mkdir(parents=True, exist_ok=True)
    if mode and not stat.S_ISREG(mode):
        path.write_bytes(data)
        return
    if mode and path.is_symlink():
        path = path.resolve()
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        temporary.write_bytes(data)
        if mode:
            temporary.chmod(stat.S_IMODE(mode))
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def shown(path: Path) -> str:
    """A path as messages give it: relative to the working directory."""
    return os.path.relpath(path)


def checkout_around(folder: Path) -> Path | None:
    """The root of the git checkout or work tree that holds `folder`."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
