"""Copying login files into a private HOME, without leaving the user's own stale.

A CLI that refreshes its token spends the old one. So a refreshed file is carried back to the
user's, and from there to the trials that run beside this one.
"""

import json
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from runner.sandbox.workspace import read_regular

_LARGEST = 1 << 20
_LOCK = threading.Lock()


class LoginCopies:
    """One trial's copies of the user's login files."""

    def __init__(self, logins: Mapping[str, Path], home: Path) -> None:
        self._pairs = {home / place: own.resolve() for place, own in logins.items()}
        self._synced = {copy: own.read_bytes() for copy, own in self._pairs.items()}
        self.versions = set(self._synced.values())
        """Every content that the files have had, to be redacted."""
        for copy, content in self._synced.items():
            _write_private(copy, content)

    def sync(self) -> None:
        """Carry a refreshed login from either side to the other."""
        with _LOCK:
            for copy, own in self._pairs.items():
                if copy.parent.resolve() == copy.parent:  # The agent may have put a link there.
                    self._sync(copy, own)

    def _sync(self, copy: Path, own: Path) -> None:
        synced = self._synced[copy]
        inside, outside = read_regular(copy, _LARGEST), read_regular(own, _LARGEST)
        self.versions.update(filter(None, (inside, outside)))
        if outside and outside != synced:
            _write_private(copy, outside)
            self._synced[copy] = outside
        elif outside and inside and inside != synced and _is_refreshed(inside, synced):
            _write_private(own, inside)
            self._synced[copy] = inside


def _write_private(path: Path, content: bytes) -> None:
    """Atomic, and at no moment readable by another user."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).replace(path)


def _is_refreshed(new: bytes, old: bytes) -> bool:
    """A file that is half written, emptied or logged out must not replace a working login."""
    try:
        before = _tokens(json.loads(old))
        return bool(before) and before <= _tokens(json.loads(new))
    except (ValueError, RecursionError):
        return False


def _tokens(value: object, place: str = "") -> set[str]:
    """The places in a JSON value that hold a token."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in _tokens(item, f"{place}/{key}")}
    return (
        {place} if value and isinstance(value, str) and place.lower().endswith("token") else set()
    )
