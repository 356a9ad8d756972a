"""A bounded store of bytes, under keys that name everything their value depends on.

An entry is one file with a checksum, replaced in one step. So processes need no lock, and an entry
that is damaged or lost is only a miss. Paths are strings, because pathlib is slow here.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from casekit.files import read_bytes, write_atomic

SHARD_BYTES = 4 << 20
"""The bound on each of the 64 folders that entries are spread over."""
_SHARDS = 64
_BLOCK = 4096
_CHECKSUM_BYTES = 32

_room: dict[str, int] = {}
"""By shard, what this process may write before it looks at the shard's size again."""
_unsaved: dict[str, bytes] = {}
_scratch: dict[str, bytes] | None = None


def get(key: str) -> bytes | None:
    if _scratch is not None:
        return _scratch.get(key)
    shard, name = _place(key)
    try:
        entry = read_bytes(f"{shard}/{name}")
    except OSError:
        return _unsaved.get(f"{shard}/{name}")
    value = entry[_CHECKSUM_BYTES:]
    return value if entry[:_CHECKSUM_BYTES] == _checksum(name, value) else None


def put(key: str, value: bytes) -> None:
    """Never fails. A value of more than a quarter of a shard is not kept."""
    if _scratch is not None:
        _scratch[key] = value
    elif len(value) <= SHARD_BYTES // 4:
        shard, name = _place(key)
        try:
            _make_room(shard, len(value) + _BLOCK)
            write_atomic(f"{shard}/{name}", _checksum(name, value) + value)
        except OSError:
            _unsaved[f"{shard}/{name}"] = value


@contextmanager
def bypassed(bypass: bool = True) -> Iterator[None]:
    """Inside, nothing from an earlier run is read, and nothing is kept for a later one."""
    global _scratch
    before = _scratch
    if bypass and before is None:
        _scratch = {}
    try:
        yield
    finally:
        _scratch = before


def _place(key: str) -> tuple[str, str]:
    digest = hashlib.sha256(key.encode("utf-8", "surrogatepass")).digest()
    folder = os.environ.get("CASEKIT_CACHE_DIR") or _default_folder()
    return f"{folder}/entries/{digest[0] % _SHARDS:02x}", digest.hex()


@cache
def _default_folder() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("casekit")


def _checksum(name: str, value: bytes) -> bytes:
    return hashlib.sha256(name.encode() + value).digest()


def _make_room(shard: str, size: int) -> None:
    room = _room.get(shard, 0)
    if room < size:
        room = SHARD_BYTES // 4 + _BLOCK
        _shrink(shard, SHARD_BYTES - room)
    _room[shard] = room - size


def _shrink(shard: str, size: int) -> None:
    """Remove the entries that were used longest ago, until the rest fit in `size`."""
    entries = []
    with suppress(FileNotFoundError), os.scandir(shard) as listing:
        for entry in listing:
            with suppress(FileNotFoundError):
                status = entry.stat()
                entries.append((max(status.st_atime, status.st_mtime), status.st_size, entry.path))
    for _, entry_size, path in sorted(entries, reverse=True):
        size -= entry_size + _BLOCK
        if size < 0:
            Path(path).unlink(missing_ok=True)
