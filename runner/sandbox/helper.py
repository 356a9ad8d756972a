"""One process beside the runner, for two jobs that the runner cannot do itself.

It opens listening sockets inside a trial's network namespace, which a process with threads may not
join, and it ends the running trials if the runner is killed. It is started once, as a script, so
this file imports only the standard library.
"""

import _thread
import atexit
import fcntl
import io
import marshal
import os
import signal
import socket
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

_MOST_SOCKETS = 250
"""One message on a Unix socket carries no more."""

_LENGTH = struct.Struct("I")
_NS_GET_USERNS, _SIOCSIFADDR, _IP_FREEBIND = 0xB701, 0x8916, 15


class _Helper:
    """The runner's end of the Unix socket to the helper."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        self._socket: socket.socket | None = None
        self._groups: dict[int, str] = {}
        atexit.register(self._stop)

    def listen(self, pid: int, addresses: Sequence[tuple[str, int]]) -> list[socket.socket]:
        """Listen on each IP address and port in the network of process `pid`. Raises OSError."""
        # A socket for each reply, so that an interrupted call leaves none for the next to read.
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, io.FileIO(f"/proc/{pid}/ns/net") as namespace, self._lock:
                message = ("listen", [*map(tuple, addresses)])
                self._send(message, [namespace.fileno(), theirs.fileno()])
            reply = _receive(ours)
        error, descriptors = reply or ("the helper process did not answer", [])
        listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        if len(listeners) == len(addresses):
            return listeners
        for listener in listeners:
            listener.close()
        raise OSError(error or "too many open files")

    @contextmanager
    def watching(self, group: int, home: str) -> Iterator[None]:
        """Should the runner die in this block, kill the group and all that has this HOME."""
        with self._lock:
            self._send(("watch", group, home))
            self._groups[group] = home
        try:
            yield
        finally:
            with self._lock:
                del self._groups[group]
                self._send(("forget", group))

    def _send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        # A child of a killed helper may hold the socket open for a moment, so ask the process too.
        if self._socket and self._process.poll() is None:
            with suppress(ConnectionError):  # It was killed, so another takes over.
                return _send(self._socket, message, descriptors)
        self._stop()
        return _send(self._start(), message, descriptors)

    def _start(self) -> socket.socket:
        import subprocess  # The helper itself has no use for it, and forks faster without.

        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        self._socket = ours
        for group, home in self._groups.items():
            _send(ours, ("watch", group, home))
        return ours

    def _stop(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            self._socket = None
            self._process.wait()


HELPER = _Helper()


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def processes() -> frozenset[tuple[str, int]]:
    """Each process id, with an inode that differs when the id is used again. Empty on macOS."""
    with suppress(FileNotFoundError), os.scandir("/proc") as entries:
        return frozenset((entry.name, entry.inode()) for entry in entries if entry.name.isdigit())
    return frozenset()


def kill_by_home(home: str, among: Iterable[tuple[str, int]]) -> None:
    """Kill what has left a trial's process group. It still has the trial's own HOME."""
    variable = os.fsencode(f"HOME={home}")
    for pid, _ in among:
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as file:  # noqa: PTH123
            if variable in file.read().split(b"\0"):
                os.kill(int(pid), signal.SIGKILL)


def _send(peer: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    data = marshal.dumps(message)
    data = _LENGTH.pack(len(data)) + data
    sent = socket.send_fds(peer, [data], descriptors) if descriptors else 0
    if sent < len(data):
        peer.sendall(data[sent:])


def _receive(peer: socket.socket) -> tuple[Any, list[int]] | None:
    """The next message with its file descriptors, or None when the peer has gone."""
    length, descriptors, _, _ = socket.recv_fds(peer, _LENGTH.size, _MOST_SOCKETS)
    if not length:
        return None
    return marshal.loads(peer.recv(_LENGTH.unpack(length)[0], socket.MSG_WAITALL)), descriptors


def _serve(runner: socket.socket) -> None:
    groups: dict[int, str] = {}
    try:
        while received := _receive(runner):
            match received:
                case ("watch", group, home), _:
                    groups[group] = home
                case ("forget", group), _:
                    groups.pop(group, None)
                case ("listen", addresses), [namespace, reply]:
                    with socket.socket(fileno=reply) as peer, suppress(OSError):
                        _send_listeners(peer, namespace, addresses)
                    os.close(namespace)
    finally:
        for group, home in groups.items():
            kill_group(group)
            kill_by_home(home, processes())


def _send_listeners(
    runner: socket.socket, namespace: int, addresses: Sequence[tuple[str, int]]
) -> None:
    """Reply from a child process, since there is no way back out of a user namespace."""
    import ctypes

    setns = ctypes.CDLL(None, use_errno=True).setns
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        # An ordinary user may join the network only from the user namespace that owns it.
        if setns(namespace, 0) and (
            setns(fcntl.ioctl(namespace, _NS_GET_USERNS), 0) or setns(namespace, 0)
        ):
            raise OSError(f"cannot join it: {os.strerror(ctypes.get_errno())}")
        listeners = [_listener(*address) for address in addresses]
        _send(runner, "", [listener.fileno() for listener in listeners])
    except OSError as error:
        _send(runner, str(error))
    finally:
        os._exit(0)


def _listener(ip: str, port: int) -> socket.socket:
    """Listen on any address, by first giving it to the loopback interface."""
    family = socket.AF_INET6 if ":" in ip else socket.AF_INET
    listener, packed = socket.socket(family), socket.inet_pton(family, ip)
    if not ip.startswith("127.") and ip not in ("::1", "0.0.0.0"):
        if family == socket.AF_INET:
            request = struct.pack("16sH2x4s16x", f"lo:{packed.hex()}".encode(), family, packed)
        else:
            request = struct.pack("16sIi", packed, 128, socket.if_nametoindex("lo"))
        with suppress(FileExistsError):
            fcntl.ioctl(listener, _SIOCSIFADDR, request)
    # bubblewrap may not have brought the interface up yet.
    listener.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)
    listener.bind((ip, port))
    listener.listen(socket.SOMAXCONN)
    return listener


if __name__ == "__main__":
    _serve(socket.socket(fileno=0))
