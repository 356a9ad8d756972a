"""The real `runner` and the real agent CLIs, in a network that has only loopback.

They get a dummy key, a scratch HOME and a clean environment. The scripted model runs in the test's
own process, on a socket that was made inside that network.
"""

import importlib.util
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from runner.sandbox.helper import HELPER
from tests.support.model import Model
from tests.support.parts import ROOT, missing_part
from tests.support.suites import write

KEY = "dummy-0f3a9c1e7b5d4862a1c3e5f7092b4d6f"

MODELS = {"claude": "claude-opus-5-6", "codex": "gpt-5.5", "gemini": "gemini-2.5-flash"}

_IN_PACKAGES = {
    "claude": ("claude_agent_sdk", "_bundled/claude"),
    "codex": ("codex_cli_bin", "bin/codex"),
}

_HOLD_NETWORK = """
import fcntl, socket, struct, sys
listener = socket.socket()
SIOCSIFFLAGS, UP = 0x8914, 1
fcntl.ioctl(listener, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
listener.bind(("127.0.0.1", 0))
listener.listen(64)
test = socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""


def agent_program(name):
    if name == "gemini":
        return Path(sys.prefix, "gemini/node_modules/.bin/gemini")
    package, program = _IN_PACKAGES[name]
    found = importlib.util.find_spec(package)
    return Path(found.origin).parent / program if found else Path("/absent")


class Lab:
    def __init__(self, folder, suite):
        if not all(map(shutil.which, ("bwrap", "unshare", "nsenter"))):
            missing_part("install bubblewrap and util-linux: apt install bubblewrap util-linux")
        self.folder, self.suite = folder, suite
        self.home, self.bin, self.temp = folder / "home", folder / "bin", folder / "temp"
        for made in (self.home, self.bin, self.temp):
            made.mkdir(parents=True)
        self.model = Model(self._hold_network())
        self.env = self._environment()
        """The whole environment of what is started. Change it freely."""
        self.need("claude")

    def _hold_network(self):
        as_root = os.getuid() == 0
        self._ours, theirs = socket.socketpair()
        with theirs:
            unshare = ["unshare", "--net", *([] if as_root else ["-c", "--keep-caps"])]
            self._holder = subprocess.Popen(
                [*unshare, sys.executable, "-S", "-c", _HOLD_NETWORK], stdin=theirs
            )
        _, descriptors, _, _ = socket.recv_fds(self._ours, 1, 1)
        if not descriptors:
            self._release_network()
            missing_part("allow user namespaces, so that tests can have a network of their own")
        self._enter = [shutil.which("nsenter"), f"--target={self._holder.pid}", "--net"]
        self._enter += [] if as_root else ["--user", "--preserve-credentials"]
        return socket.socket(fileno=descriptors[0])

    def _release_network(self):
        self._ours.close()
        self._holder.wait()

    def _environment(self):
        url = self.model.url
        return {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self.temp),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(ROOT),
            "CASEKIT_CACHE_DIR": os.environ["CASEKIT_CACHE_DIR"],
            "CASEKIT_ENGINE_DIR": os.environ["CASEKIT_ENGINE_DIR"],
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": KEY,
            "CODEX_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": KEY,
        }

    def listen(self, ip="127.0.0.1"):
        """A listening socket in the lab's network, which is given `ip` if it lacks it."""
        (listener,) = HELPER.listen(self._holder.pid, [(ip, 0)])
        return listener

    def use_tls(self, context):
        """Call it before `need`."""
        self.model.use_tls(context)
        self.env = self._environment()

    def use_private_authority(self, *names):
        """The model speaks TLS, with a certificate that the CLIs are told to trust."""
        import trustme

        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1", *names).configure_cert(context)
        authority.cert_pem.write_to_path(path := self.home / "ca.pem")
        self.use_tls(context)
        self.env |= dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), str(path))
        return context

    def move_model(self, ip):
        """Serve a new model at an address that is no loopback, and so only the proxy reaches."""
        self.model.close()
        self.model = Model(self.listen(ip))
        self.model.url = f"http://{ip}:{self.model.port}"
        self.env = self._environment()

    def need(self, agent):
        """Put an agent's CLI on PATH, with its own retries off. `claude` is there already."""
        program = agent_program(agent)
        if not program.exists() or (agent == "gemini" and not shutil.which("node")):
            missing_part(f"install {agent}: `make test` does it, and gemini needs Node 20")
        if (self.bin / agent).exists():
            return
        (self.bin / agent).symlink_to(program)
        if agent == "gemini":
            (self.bin / "node").symlink_to(shutil.which("node"))
            write(self.home / ".gemini/settings.json", json.dumps({"general": {"maxAttempts": 1}}))
        if agent == "codex":
            config = f"""
                model_provider = "scripted"
                [model_providers.scripted]
                name = "scripted"
                base_url = "{self.model.url}/v1"
                env_key = "CODEX_API_KEY"
                request_max_retries = 0
                stream_max_retries = 0
            """
            write(self.home / ".codex/config.toml", config)

    def leave_retries_on(self):
        """The CLIs retry as they do for users. Call it after `need`."""
        del self.env["CLAUDE_CODE_MAX_RETRIES"]
        (self.home / ".gemini/settings.json").unlink(missing_ok=True)
        if (config := self.home / ".codex/config.toml").exists():
            config.write_text(re.sub(r".*_max_retries.*\n", "", config.read_text()))

    def start(self, *argv, **options):
        """Any program inside the network, as a Popen whose pid is the program's own."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.suite, "env": self.env, "text": True, **pipes, **options}
        return subprocess.Popen([*self._enter, *map(str, argv)], **options)

    def run(self, *argv):
        with self.start(*argv) as process:
            try:
                stdout, stderr = process.communicate(timeout=240)
            finally:
                process.kill()
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def runner(self, *args):
        return self.run(sys.executable, "-m", "runner", *args)

    def close(self):
        self.model.close()
        self._release_network()


@pytest.fixture
def lab(tmp_path, suite):
    made = Lab(tmp_path / "lab", suite)
    yield made
    made.close()
