"""Content hashes of files, folders and parsed values."""

import hashlib
import json
import os
from pathlib import Path

_NOT_CONTENT = {".git", "__pycache__", ".DS_Store"}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_sha256(path: Path) -> str:
    """The hash of a file, or of a folder's relative names, contents and executable bits."""
    if not path.is_dir():
        return file_sha256(path)
    entries = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = set(subfolders) - _NOT_CONTENT
        for name in set(names) - _NOT_CONTENT:
            file = Path(folder, name)
            if file.is_file():
                executable = bool(file.stat().st_mode & 0o100)
                entries.append((file.relative_to(path).as_posix(), file_sha256(file), executable))
    return value_sha256(sorted(entries))


def value_sha256(value: object) -> str:
    """The hash of JSON-like data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
