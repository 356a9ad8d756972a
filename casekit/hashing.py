"""Content hashes of files, folders and parsed values."""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from casekit import cache

NOT_CONTENT = re.compile(
    r"\.git|__pycache__|\.DS_Store|\..+\.sw[a-px]|.+~|\.#.+|#.+#|4913|.+___jb_(tmp|old)___"
)
"""What tools leave in a folder, such as an editor's swap, backup and lock files."""
_WORTH_REMEMBERING = 1 << 16
SETTLED_NS = 3 * 10**9
"""Longer than a tick of any file system's clock. Within one tick, an edit leaves no mark."""


def file_sha256(path: Path) -> str:
    """The hash of a large file is remembered for as long as nothing touches the file."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size < _WORTH_REMEMBERING:
            return hashlib.sha256(file.readall()).hexdigest()
        key = _stamp(status)
        if remembered := cache.get(key):
            return remembered.decode()
        settled = time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns) > SETTLED_NS
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        if settled and _stamp(os.fstat(file.fileno())) == key:
            cache.put(key, digest.encode())
        return digest


def _stamp(status: os.stat_result) -> str:
    # A program can put mtime back, as `cp -p` and `touch` do, but not ctime.
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return f"sha256 {status.st_dev} {status.st_ino} {status.st_size} {times}"


def tree_sha256(path: Path) -> str:
    """The hash of a file, or of a folder's relative names, contents and executable bits."""
    if not path.is_dir():
        return file_sha256(path)
    entries = (
        (file.relative_to(path).as_posix(), file_sha256(file), bool(file.stat().st_mode & 0o100))
        for file in filter(Path.is_file, tree_entries(path))
    )
    return value_sha256(sorted(entries))


def tree_entries(path: Path) -> Iterator[Path]:
    """All that counts as a folder's content, at any depth and through links."""
    pending = [(path, frozenset([path.resolve()]))] if path.is_dir() else []
    while pending:
        folder, above = pending.pop()
        for entry in folder.iterdir():
            if NOT_CONTENT.fullmatch(entry.name):
                continue
            if entry.is_dir():
                if (real := entry.resolve()) in above:
                    continue  # A link back to a folder around it adds nothing, and has no end.
                pending.append((entry, above | {real}))
            yield entry


def value_sha256(value: object) -> str:
    """The hash of JSON-like data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
