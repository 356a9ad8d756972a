"""Noticing that a trial met another's server on trace_processor's fixed HTTP port."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from casekit.grading.transcript import Transcript
from runner.sandbox.process import children

PORT = 9001

_LISTENING = "0A"
_USES_PORT = re.compile(
    rf"(?:localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0)\W{{1,4}}{PORT}\b|port[ =]+{PORT}\b"
    r"|(?:--httpd|\bserver\s+http\b|trace_processor\S*\s(?:\S+\s)?-D\b)(?![^\n;|]*port[ =]+\d)"
)
_TAKEN = re.compile(r"Failed to listen on IPv4|Address already in use")


class PortWatch:
    def __init__(self) -> None:
        self._own: set[str] = set()
        self._foreign = False

    def look(self, pid: int) -> None:
        """Note whose socket is listening, if one is."""
        if not self._foreign and (unknown := _listeners() - self._own):
            self._own |= unknown & set(_sockets(pid))
            # One that has closed in the meantime may have been this trial's.
            self._foreign = bool((unknown - self._own) & _listeners())

    def collision(self, transcript: Transcript, stderr: str, alone: bool) -> str | None:
        """Call it when the trial has ended."""
        calls = [call for call in transcript.calls if call.name in ("Bash", "Write", "Edit")]
        texts = (str(value) for call in calls for value in call.input.values())
        if not (any(map(_USES_PORT.search, texts)) or _USES_PORT.search(stderr)):
            return None
        if self._foreign or _listeners() - self._own:
            return f"it used port {PORT} while a server that it had not started was listening there"
        # Alone, or with a server of its own, the agent can only have collided with itself.
        outputs = (stderr, *(call.output for call in calls))
        if not alone and not self._own and any(map(_TAKEN.search, outputs)):
            return f"it could not listen on port {PORT}"
        return None


def _listeners() -> set[str]:
    found = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), Path(table).open() as lines:  # There is no /proc on macOS.
            next(lines, None)
            for fields in map(str.split, lines):
                if fields[3] != _LISTENING:
                    break  # Listening sockets come first.
                if fields[1].endswith(f":{PORT:04X}"):
                    found.add(f"socket:[{fields[9]}]")
    return found


def _sockets(pid: int) -> Iterator[str]:
    """What a process and its descendants have open."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                yield str(descriptor.readlink())
    for child in children(pid):
        yield from _sockets(child)
