"""The sandbox on Linux: an empty root, into which only what is allowed is mounted."""

import io
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from casekit.errors import CasekitError
from runner.sandbox.policy import View
from runner.sandbox.scratch import Scratch

CAN_SHARE_INPUTS = True
CAN_ISOLATE_NETWORK = True

WHY_IT_FAILS = (
    "bubblewrap needs unprivileged user namespaces, which some systems forbid. "
    "On Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict or set "
    "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`. On Debian, set "
    "`sysctl kernel.unprivileged_userns_clone=1`; elsewhere, raise `user.max_user_namespaces`. "
    "In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)

_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
)

_SYSTEM = (
    *("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/sys/devices/system/cpu", "/etc/resolv.conf"),
)


class NetworkNamespace:
    """A network of its own for one program, which waits until the network has been set up."""

    def __init__(self, stack: ExitStack) -> None:
        (self._info, self._their_info), (self._their_start, self._start) = (
            [stack.enter_context(io.FileIO(*end)) for end in zip(os.pipe(), "rw", strict=True)]
            for _ in range(2)
        )
        self.pass_fds = info, start = self._their_info.fileno(), self._their_start.fileno()
        self.options = ("--unshare-net", "--info-fd", str(info), "--block-fd", str(start))

    def pid(self) -> int | None:
        """The first process in the namespace, or None if bubblewrap has failed."""
        self._their_info.close()
        found = re.search(rb'"child-pid": *(\d+)', self._info.readall())
        return int(found[1]) if found else None

    def start_program(self) -> None:
        self._start.write(b".")


def wrapper(
    view: View, scratch: Scratch, mounts: Mapping[Path, Path], options: Sequence[str] = ()
) -> list[str]:
    """The words before a program's command line. They hold no variable, and so no credential.

    `mounts` has, by its place, each further file to show read-only.
    """
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise CasekitError(
            "No sandbox: bwrap is not on PATH. Install bubblewrap (`apt install bubblewrap`, "
            "`dnf install bubblewrap`), or pass --no-sandbox to let the agent see all you can."
        )
    names = [Path(os.path.normpath(path)) for path in (*map(Path, _SYSTEM), *view.shown)]
    real = {name: Path(os.path.realpath(name)) for name in names if name.exists()}
    layers = _layers(set(real.values()), {path for path in view.hidden if path.exists()})
    words: list[str | Path] = [bwrap, *_ISOLATION, *options]
    words += ("--bind", scratch.temp, "/tmp", "--bind", scratch.temp, "/var/tmp")
    for path, shown in layers.items():
        if shown:
            words += ("--ro-bind", path, path)
        else:
            words += ("--tmpfs", path) if path.is_dir() else ("--ro-bind", os.devnull, path)
    for name in _links(real, layers):
        words += ("--symlink", real[name], name)
    for folder in scratch.folders:
        words += ("--bind", folder, folder)
    for place, original in mounts.items():
        words += ("--ro-bind", original, place)
    for path in (*(p for p, shown in layers.items() if not shown and p.is_dir()), Path("/")):
        words += ("--remount-ro", path)
    return [*map(str, words), "--chdir", str(scratch.workspace), "--"]


def _layers(shown: set[Path], hidden: set[Path]) -> dict[Path, bool]:
    """Outermost first, each path at which what can be seen changes."""
    layers: dict[Path, bool] = {}
    for path in sorted(shown | hidden, key=lambda path: path.parts):
        if (path in shown) != _is_visible(path, layers):
            layers[path] = path in shown
    return layers


def _is_visible(path: Path, layers: Mapping[Path, bool]) -> bool:
    return next((layers[above] for above in (path, *path.parents) if above in layers), False)


def _links(real: Mapping[Path, Path], layers: Mapping[Path, bool]) -> Iterator[Path]:
    """The names that reach their file through a link which the sandbox does not have yet."""
    made: set[Path] = set()
    for name in sorted(real, key=lambda path: path.parts):
        if name != real[name] and not _is_visible(name, layers) and made.isdisjoint(name.parents):
            made.add(name)
            yield name
