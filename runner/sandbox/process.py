"""Running one program with limits on time and output, and ending all that it started."""

import io
import os
import re
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from runner.sandbox.helper import HELPER, kill_by_home, kill_group, processes

STDOUT_BYTES = 64 << 20
"""A program that writes more is stopped."""
STDERR_BYTES = 1 << 20
"""Only the end of more is kept."""

_TICK_SECONDS = 0.25
_DRAIN_SECONDS = 2.0

_earlier_processes: frozenset[tuple[str, int]] = frozenset()
"""The latest listing. None of these can belong to a program that starts after it."""


class Cancelled(Exception):
    """The run is ending, so this attempt was stopped and counts for nothing."""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    cwd: Path
    stdin: bytes
    timeout: float
    grace_seconds: float
    """Between SIGINT and SIGKILL."""
    in_namespace: bool
    """bubblewrap starts the program in a PID namespace, which ends as a whole."""
    retry_notice: re.Pattern[bytes] | None = None
    pass_fds: Sequence[int] = ()


@dataclass(frozen=True)
class Finished:
    command: Command
    stdout: bytes
    stderr: bytes
    exit_code: int
    timed_out: bool
    runaway: bool
    seconds: float
    waits: "Waits"
    stdout_in_time: bytes
    """Where its time ran out, what it had written before it was interrupted."""


@dataclass(frozen=True)
class Waits:
    """How long a program waited, in seconds, until it ended or its time ran out."""

    quiet: float
    """Since it last wrote to standard output."""
    retrying: float
    """All the silences before and after its notices of a retry."""


class _Stopwatch:
    def __init__(self, notice: re.Pattern[bytes] | None) -> None:
        self._notice = notice
        self._output = self._news = time.monotonic()
        self._retrying, self._total = False, 0.0

    def saw(self, chunk: bytes, on_stdout: bool) -> None:
        now, notice = time.monotonic(), bool(self._notice and self._notice.search(chunk))
        if notice or on_stdout:
            self._total += now - self._news if notice or self._retrying else 0
            self._news, self._retrying = now, notice
        if on_stdout:
            self._output = now

    def waits(self) -> Waits:
        now = time.monotonic()
        return Waits(now - self._output, self._total + (now - self._news if self._retrying else 0))


def run(
    command: Command,
    cancel: threading.Event | None,
    tick: Callable[[], None],
    on_start: Callable[[], None] = lambda: None,
) -> Finished:
    """Run a program to its end. `tick` is called a few times a second meanwhile."""
    started = time.monotonic()
    stopwatch = _Stopwatch(command.retry_notice)
    with _started(command) as process, _Pipes(process, stopwatch) as pipes:
        on_start()

        def wait(seconds: float) -> None:
            deadline = time.monotonic() + seconds
            while (left := deadline - time.monotonic()) > 0:
                if cancel and cancel.is_set():
                    raise Cancelled
                pipes.read(min(left, _TICK_SECONDS))
                if pipes.overflowed or process.poll() is not None:
                    return
                tick()

        wait(command.timeout)
        timed_out = process.poll() is None and not pipes.overflowed
        waits = stopwatch.waits()
        in_time = pipes.contents()[0] if timed_out else b""
        if timed_out and command.grace_seconds:
            _interrupt(process.pid, command)
            wait(command.grace_seconds)
        kill_group(process.pid)
        pipes.read(_DRAIN_SECONDS)
        seconds = time.monotonic() - started
        stdout, stderr = pipes.contents()
        code = process.wait()
        return Finished(
            command, stdout, stderr, code, timed_out, pipes.overflowed, seconds, waits, in_time
        )


@contextmanager
def _started(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """Start the program, and afterwards kill all that is left of it."""
    global _earlier_processes
    earlier, home = _earlier_processes, command.env["HOME"]
    with _unnamed_file(command.cwd.parent) as stdin:
        stdin.write(command.stdin)
        stdin.seek(0)
        process = subprocess.Popen(
            command.argv,
            env=command.env,
            cwd=command.cwd,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            pass_fds=command.pass_fds,
        )
    with process:
        try:
            with HELPER.watching(process.pid, home):
                yield process
        finally:
            if process.returncode is None:
                kill_group(process.pid)
            if not command.in_namespace:
                _earlier_processes = now = processes()
                kill_by_home(home, now - earlier)


def _unnamed_file(folder: Path) -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("stdin"), "w+b", io.DEFAULT_BUFFER_SIZE)
    return tempfile.TemporaryFile(dir=folder)


class _Pipes:
    """Collects a program's output in memory, so that none is on a disk before it is redacted."""

    def __init__(self, process: subprocess.Popen[bytes], stopwatch: _Stopwatch) -> None:
        self._process, self._stopwatch = process, stopwatch
        self._stdout, self._stderr = bytearray(), bytearray()
        self._selector = selectors.PollSelector()
        for pipe, data in ((process.stdout, self._stdout), (process.stderr, self._stderr)):
            assert pipe is not None
            self._selector.register(pipe, selectors.EVENT_READ, data)
        self._total = 0

    def __enter__(self) -> "_Pipes":
        return self

    def __exit__(self, *_: object) -> None:
        self._selector.close()

    @property
    def overflowed(self) -> bool:
        return self._total > STDOUT_BYTES

    def read(self, seconds: float) -> None:
        """Read until the time is up, there is too much, or the program has ended."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not self.overflowed:
            if not self._selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(left)
                return
            for key, _ in self._selector.select(left):
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                    self._total += len(chunk)
                    self._stopwatch.saw(chunk, key.data is self._stdout)
                else:
                    self._selector.unregister(key.fileobj)
            del self._stderr[:-STDERR_BYTES]

    def contents(self) -> tuple[bytes, bytes]:
        stdout = self._stdout[:STDERR_BYTES] if self.overflowed else self._stdout
        return bytes(stdout), bytes(self._stderr)


def _children(pid: int) -> list[int]:
    found = []
    with suppress(OSError):  # It has ended.
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            found += listing.read_text().split()
    return list(map(int, found))


def _interrupt(pid: int, command: Command) -> None:
    # bubblewrap passes no signal on. Its child is the namespace's init, and that runs the program.
    inside = (child for init in _children(pid) for child in _children(init)[:1])
    for target in inside if command.in_namespace else [pid]:
        with suppress(ProcessLookupError):
            os.kill(target, signal.SIGINT)
