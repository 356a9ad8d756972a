"""Files that are missing, or only stand for their content."""

import stat
from pathlib import Path

_LFS_POINTER = b"version https://git-lfs"
_LONGEST_STAND_IN = 1024


def absence(path: Path) -> str | None:
    """Why there is no content at `path`, which may be missing or only stand for a file."""
    download = "The content is kept outside the repository: download it"
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            return f"this is {kind}. Name a file."
        with path.open("rb", buffering=0) as file:
            small = file.read() if status.st_size < _LONGEST_STAND_IN else b""
    except FileNotFoundError:
        if Path(f"{path}.sha256").is_file():
            return (
                f"no such file, only its placeholder {path.name}.sha256. {download} "
                "(in a Perfetto checkout, with `tools/test_data download`)."
            )
        return "no such file. Check the path."
    except OSError as error:
        return f"{error.strerror}. Check the path and its permissions."
    if small.startswith(_LFS_POINTER):
        return "this is a Git LFS pointer, not the file itself. Run `git lfs pull`."
    if small and path.suffix == ".sha256":
        if path.with_suffix("").exists():
            return f"this is only the hash of {path.stem}. Name that file in its place."
        return f"this is only a placeholder for {path.stem}. {download}."
    return None
