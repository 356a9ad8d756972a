"""Trying a sandbox's promises from a real shell inside it."""

import os
import select
import socket
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from shlex import quote

from casekit.errors import CasekitError
from casekit.suite.conditions import Condition
from runner.sandbox.access import Access, allowed
from runner.sandbox.instance import BACKEND, NO_CONDITION, Job, open_sandbox
from runner.sandbox.policy import Sandbox

PROBE_SECONDS = 60

_SHELL_WORKS = """
for asset; do test -r "$asset" || { echo "$asset cannot be read" >&2; exit 1; }; done
: </dev/null >probe >"$HOME/probe" >"$TMPDIR/probe" && echo works | cat
"""

_NETWORK = """
: <"/dev/tcp/127.0.0.1/$1" || echo own
for port; do
    exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"
    printf 'CONNECT 127.0.0.1:%s HTTP/1.0\\r\\n\\r\\n' "$port" >&3
    read -r _ status _ <&3 && echo "$status"
done
"""


def require_shell(sandbox: Sandbox, condition: Condition = NO_CONDITION) -> None:
    """Check that a shell works in the sandbox. An agent's CLI exits 0 with a broken one."""
    with open_sandbox(sandbox, Access(allowed(os.environ, ())), condition) as instance:
        argv = ("/bin/bash", "-c", _SHELL_WORKS, "bash", *map(str, condition.assets))
        done = instance.run(Job(argv, PROBE_SECONDS))
    if done.stdout.strip() == b"works":
        return
    said = done.stderr.decode("utf-8", "replace").strip()
    where = "" if condition is NO_CONDITION else f" of condition {condition.name}"
    if said.startswith(("bwrap:", "sandbox-exec:")):
        raise CasekitError(
            f"The sandbox cannot start: {said}\n{BACKEND.WHY_IT_FAILS}\n"
            "Or pass --no-sandbox to let the agent see all you can."
        )
    if instance.proxy and instance.proxy.fault:
        raise CasekitError(
            f"A trial cannot get a network of its own, as {instance.proxy.fault}. "
            'Give the conditions "network": "host" to share this machine\'s, unfiltered.'
        )
    raise CasekitError(
        f"A shell does not work in the sandbox{where}: {said or f'exit code {done.exit_code}'}\n"
        "Check the condition's `env` and `path`, and run `runner doctor`."
    )


def promises(sandbox: Sandbox) -> Iterator[tuple[str, bool]]:
    """Each promise, and whether it holds on this machine."""
    with tempfile.TemporaryDirectory() as name:
        asset = Path(name).resolve()
        (asset / "cases").mkdir()
        for file in ("tool", "cases/grader"):
            (asset / file).write_text("planted")
        planted = replace(sandbox, hidden=(*sandbox.hidden, asset / "cases"))
        access = Access(allowed({**os.environ, "PLANTED": "1"}, ()))
        with (
            open_sandbox(planted, access, Condition("probe", path=(asset,))) as instance,
            open_sandbox(planted, access) as other,
        ):

            def holds(script: str) -> bool:
                return not instance.run(Job(("/bin/bash", "-c", script), PROBE_SECONDS)).exit_code

            def unseen(*folders: Path) -> bool:
                files = (next(filter(Path.is_file, f.glob("*")), None) for f in folders)
                return holds(" && ".join([":", *(f"! : <{quote(str(f))}" for f in files if f)]))

            tool = quote(str(asset / "tool"))
            (other.scratch.workspace / "answer").write_text("planted")
            yield "the system is read-only", holds("! test -w /usr/bin && ! test -w /etc")
            yield "assets are read-only", holds(f"test -r {tool} && ! test -w {tool}")
            cases = (case for folder in sandbox.hidden for case in list(folder.glob("*/"))[:1])
            yield "cases and results are hidden", unseen(asset / "cases", *sandbox.hidden, *cases)
            yield "the checkout is hidden", unseen(*sandbox.private)
            yield "your home is hidden", unseen(Path.home())
            yield "other trials are hidden", unseen(other.scratch.workspace)
            yield "only allowed variables pass", holds('test -z "$PLANTED"')
            started = holds("(set -m; (sleep 0.3; : >late) >/dev/null 2>&1 &)")
            time.sleep(0.6)
            late = instance.scratch.workspace / "late"
            yield "nothing outlives a trial", started and not late.exists()
    if BACKEND.CAN_ISOLATE_NETWORK:
        yield from _network_promises(sandbox)


def _network_promises(sandbox: Sandbox) -> Iterator[tuple[str, bool]]:
    """Try the network against two ports that are opened for it on this machine's loopback."""
    with (
        socket.create_server(("127.0.0.1", 0)) as closed,
        socket.create_server(("127.0.0.1", 0)) as opened,
    ):
        ports = [server.getsockname()[1] for server in (closed, opened)]
        condition = Condition("probe", allow=(f"127.0.0.1:{ports[1]}",))
        with open_sandbox(sandbox, Access({}), condition) as instance:
            argv = ("/bin/bash", "-c", _NETWORK, "bash", *map(str, ports))
            said = instance.run(Job(argv, PROBE_SECONDS)).stdout.split()
        reached, _, _ = select.select([closed, opened], [], [], 0)
    yield "a trial has its own loopback", b"own" in said
    yield "the proxy refuses this machine's servers", b"403" in said and closed not in reached
    yield "an address in `allow` is reached", b"200" in said and opened in reached
