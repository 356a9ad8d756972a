"""One sandbox in use: its folders, its environment, its network, its logins and its secrets."""

import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from casekit.errors import CasekitError
from casekit.files import write_atomic
from casekit.hashing import NOT_CONTENT
from casekit.suite.conditions import Condition
from casekit.suite.secrets import values_to_redact
from runner.sandbox import bubblewrap, process, seatbelt
from runner.sandbox.access import Access, LoginCopies, extra_names, matching
from runner.sandbox.helper import HELPER
from runner.sandbox.policy import SYSTEM_PATH, Sandbox, view
from runner.sandbox.redact import Redactor, secrets_in_file, secrets_in_variables
from runner.sandbox.scratch import DiskWatch, Scratch, new_scratch
from runner.sandbox.workspace import read_regular

if TYPE_CHECKING:
    from runner.sandbox.proxy import Proxy

BACKEND = seatbelt if sys.platform == "darwin" else bubblewrap

NO_CONDITION = Condition("none")


@dataclass(frozen=True)
class Job:
    """A program to run in a sandbox."""

    argv: Sequence[str]
    timeout: float
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    install: Sequence[Path] = ()
    """The files and folders that it needs to start."""
    inputs: Mapping[Path, Path] = field(default_factory=dict)
    """By its place in the workspace, each original to share there."""
    grace_seconds: float = 0
    retry_notice: re.Pattern[bytes] | None = None


class SandboxInstance:
    def __init__(
        self, sandbox: Sandbox, scratch: Scratch, access: Access, condition: Condition
    ) -> None:
        if withheld := condition.withheld:
            sandbox = replace(sandbox, hidden=(*sandbox.hidden, *withheld))
        self.sandbox, self.scratch, self.disk = sandbox, scratch, DiskWatch(scratch.root)
        self.access, self.condition = access, condition
        self.proxy = self._new_proxy()
        """None where the program shares the host's network."""
        self._logins = LoginCopies(access.logins, scratch.home)
        self.add_home_files(access.settings)

    def _new_proxy(self) -> "Proxy | None":
        condition = self.condition
        if condition.network == "host":
            return None
        if not self.sandbox.enabled or not BACKEND.CAN_ISOLATE_NETWORK:
            if condition.network == "model":
                where = "on macOS" if self.sandbox.enabled else "with --no-sandbox"
                raise CasekitError(
                    f'Condition {condition.name}: "network": "model" cannot be enforced {where}. '
                    "Run it in the sandbox on Linux, or remove that key."
                )
            return None
        # Imported here, since asyncio and h11 take long to load.
        from runner.sandbox.network import Network
        from runner.sandbox.proxy import Proxy

        variables = {**self.access.variables, **condition.env}
        return Proxy(Network.of(condition, self.access.endpoints, variables))

    @property
    def can_share_inputs(self) -> bool:
        return self.sandbox.enabled and BACKEND.CAN_SHARE_INPUTS

    @property
    def path(self) -> str:
        """The program's PATH. The user's own leads into folders that a sandbox does not have."""
        env = self.condition.env
        usual = SYSTEM_PATH if self.sandbox.enabled else os.get_exec_path()
        rest = [env["PATH"]] if "PATH" in env else usual
        return os.pathsep.join((*map(str, self.condition.path), *rest))

    def add_home_files(self, files: Mapping[str, str | Path]) -> None:
        """By its place in HOME, write each text, and copy each file or folder."""
        for place, content in files.items():
            copy = self.scratch.home / place
            if not isinstance(content, Path):
                write_atomic(copy, content)
            elif content.is_dir():
                shutil.copytree(content, copy, ignore=self._left_out)
            else:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(content, copy)

    def _left_out(self, folder: str, names: list[str]) -> list[str]:
        """What a copy leaves out: hidden paths, links in a loop, and files that no key covers."""
        real, closed = Path(folder).resolve(), self.sandbox.closed
        above = {path.resolve() for path in (Path(folder), *Path(folder).parents)}

        def is_closed(path: Path) -> bool:
            if path.is_symlink():
                return not self.sandbox.follows(path) or path.resolve() in above
            return path in closed

        return [name for name in names if NOT_CONTENT.fullmatch(name) or is_closed(real / name)]

    def _command_line(self, job: Job, options: Sequence[str]) -> list[str]:
        if not self.sandbox.enabled:
            return list(job.argv)
        files = (*job.install, *self.access.files.values())
        seen = view(self.sandbox, self.condition.assets, files, self.scratch.root.parent)
        return [
            *BACKEND.wrapper(seen, self.scratch, {**job.inputs, **self._hosts_file()}, options),
            *job.argv,
        ]

    def _hosts_file(self) -> dict[Path, Path]:
        """A mount over /etc/hosts, if a name must lead to a forwarded port."""
        entries = self.proxy.network.host_entries if self.proxy else {}
        if not entries or not (system := Path("/etc/hosts").resolve()).exists():
            return {}
        lines = "".join(f"{ip} {name}\n" for name, ip in entries.items())
        (self.scratch.root / "hosts").write_bytes(lines.encode() + system.read_bytes())
        return {system: self.scratch.root / "hosts"}

    def _environment(self, job: Job) -> dict[str, str]:
        return {
            "LANG": "C.UTF-8",
            **self.access.variables,
            **{name: str(path) for name, path in self.access.files.items()},
            "SHELL": "/bin/bash",
            "TMPDIR": str(self.scratch.temp),
            "PIP_REQUIRE_VIRTUALENV": "1",
            **job.env,
            **self.condition.env,
            **(self.proxy.network.variables if self.proxy else {}),
            "PATH": self.path,
            "HOME": str(self.scratch.home),
        }

    def run(self, job: Job, cancel: threading.Event | None = None) -> process.Finished:
        """Run a program to its end. Raises Cancelled once `cancel` is set."""
        with ExitStack() as stack:
            stack.callback(self._tick)
            namespace = bubblewrap.NetworkNamespace(stack) if self.proxy else None
            command = process.Command(
                argv=self._command_line(job, namespace.options if namespace else ()),
                env=self._environment(job),
                cwd=self.scratch.workspace,
                stdin=job.stdin.encode("utf-8", "replace"),
                timeout=job.timeout,
                grace_seconds=job.grace_seconds,
                in_namespace=self.sandbox.enabled and BACKEND is bubblewrap,
                retry_notice=job.retry_notice,
                pass_fds=namespace.pass_fds if namespace else (),
            )
            return process.run(command, cancel, self._tick, lambda: self._connect(namespace, stack))

    def _connect(self, namespace: bubblewrap.NetworkNamespace | None, stack: ExitStack) -> None:
        """Put the proxy's sockets into the program's network, and let the program start."""
        if not (self.proxy and namespace and (pid := namespace.pid())):
            return
        network = self.proxy.network
        targets = {network.proxy_address: None, **network.forwards}
        try:
            listeners = list(map(stack.enter_context, HELPER.listen(pid, list(targets))))
            stack.enter_context(
                self.proxy.serving(dict(zip(listeners, targets.values(), strict=True)))
            )
        except OSError as error:
            self.proxy.fail(f"its sockets could not be opened: {error}")
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        else:
            namespace.start_program()

    def _tick(self) -> None:
        self._logins.sync()
        self.disk.check()

    def redactor(self, private: Iterable[str] | None = None) -> Redactor:
        """Redact every credential that has been in the sandbox so far, and the `private` values.

        By default those are the values that CASEKIT_PASS_ENV lets through.
        """
        variables = {**self.access.variables, **self.condition.env}
        named = (read_regular(path, 1 << 16, follow=True) for path in {*self.access.files.values()})
        settings = (text.encode("utf-8", "replace") for text in self.access.settings.values())
        files = filter(None, (*self._logins.versions, *named, *settings))
        secrets = (
            *secrets_in_variables(variables),
            *(secret for data in files for secret in _secrets_in(data)),
            *matching(variables, self.access.secret).values(),
        )
        if private is None:
            private = values_to_redact(extra_names(os.environ), os.environ)
        return Redactor(secrets, private)


@lru_cache(maxsize=16)
def _secrets_in(file: bytes) -> tuple[str, ...]:
    return tuple(secrets_in_file(file.decode("utf-8", "replace")))


@contextmanager
def open_sandbox(
    sandbox: Sandbox, access: Access, condition: Condition = NO_CONDITION
) -> Iterator[SandboxInstance]:
    """Make the private folders of a sandbox, and remove them afterwards."""
    with new_scratch() as scratch:
        yield SandboxInstance(sandbox, scratch, access, condition)
