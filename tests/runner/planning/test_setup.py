"""`runner setup`, with a manifest that points at a server of the test's own."""

import hashlib
import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from perfetto.prebuilts.manifests import trace_processor_shell

from casekit.suite.load import load_suite
from runner.api.setup import setup
from runner.planning.tools import PREBUILTS, native_binary, official
from tests.support.parts import ROOT
from tests.support.prebuilts import binary_text, manifest, write_wrapper
from tests.support.suites import run_runner, write

SKILL = "plugins/perfetto/skills/perfetto/SKILL.md"
MANIFEST = trace_processor_shell.TRACE_PROCESSOR_SHELL_MANIFEST


class Host(ThreadingHTTPServer):
    def __init__(self, folder):
        self.folder, self.asked = folder, []

        class Handler(SimpleHTTPRequestHandler):
            def log_request(handler, *_):
                self.asked.append(handler.path)

            def log_error(*_):
                pass

        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))

    def offer(self, version):
        write(self.folder / version, binary_text(version))
        return manifest(f"http://127.0.0.1:{self.server_port}/{version}", version)


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("EVAL_ASSETS", raising=False)
    with Host(tmp_path / "host") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(
            trace_processor_shell, "TRACE_PROCESSOR_SHELL_MANIFEST", server.offer("v60")
        )
        yield server
        server.shutdown()


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def checkout(suite, host):
    """Shaped like Perfetto's: a branch with the published skill, and a script that bundles."""
    git(suite, "init")
    write(suite / SKILL, "published")
    write_wrapper((suite / SKILL).parent, host.offer("v57"))
    git(suite, "add", ".")
    git(suite, "commit", "-m", "Publish")
    git(suite, "update-ref", "refs/remotes/origin/ai-agents", "HEAD")
    write(suite / "ai/skill.md", "local")
    write(
        suite / "tools/release/build_ai_agents.py",
        f"""
        import pathlib, shutil, sys
        skill = pathlib.Path(sys.argv[2], {SKILL!r})
        skill.parent.mkdir(parents=True)
        shutil.copy("ai/skill.md", skill)
        """,
    )
    return suite


def test_the_manifest_of_the_perfetto_package_has_a_binary_for_this_machine(monkeypatch):
    monkeypatch.setattr(trace_processor_shell, "TRACE_PROCESSOR_SHELL_MANIFEST", MANIFEST)

    assert official().url.endswith("/trace_processor_shell")


def test_the_official_binary_is_fetched_once_and_becomes_the_tool(suite, host, tmp_path):
    assert native_binary() is None

    first, again = run_runner("setup"), setup()

    digest = hashlib.sha256(binary_text("v60").encode()).hexdigest()
    cached = tmp_path / "home" / PREBUILTS / f"trace_processor_shell-{digest[:16]}"
    assert (first.exit_code, first.stdout, host.asked) == (0, "", ["/v60"])
    assert (again.fetched, native_binary()) == ((cached,), cached)
    assert os.access(cached, os.X_OK)


@pytest.mark.parametrize(("served", "says"), [("<html>Log in</html>", "sha256"), (None, "404")])
def test_a_download_that_fails_or_is_not_the_manifests_is_not_kept(suite, host, served, says):
    file = host.folder / "v60"
    file.write_text(served) if served else file.unlink()

    result = run_runner("setup")

    assert (result.exit_code, says in result.stderr, native_binary()) == (2, True, None)


def test_a_damaged_binary_in_the_cache_is_not_used_and_is_fetched_again(suite):
    [cached] = setup().fetched
    cached.write_text("#!/bin/sh")

    assert native_binary() is None
    assert setup().fetched[0].read_text() == binary_text("v60")


def test_setup_makes_every_shipped_condition_available(checkout, host, tmp_path, monkeypatch):
    out = tmp_path / "my assets"

    result = run_runner("setup", "--out", out)

    assert result.stdout == f"export EVAL_ASSETS='{out}'\n"
    assert (out / "skill-published" / SKILL).read_text() == "published"
    assert (out / "skill-local" / SKILL).read_text() == "local"
    assert os.access(out / "bin/trace_processor_shell", os.X_OK)
    assert host.asked == ["/v60", "/v57"]
    monkeypatch.setenv("EVAL_ASSETS", str(out))
    assert [c.unavailable for c in load_suite(ROOT).conditions.values()] == [None] * 5


def test_the_shipped_baseline_with_the_tool_needs_no_setup():
    condition = load_suite(ROOT).conditions["baseline-tp"]

    assert (condition.tools, condition.unavailable) == (("trace_processor",), None)


def test_a_binary_of_the_users_becomes_the_tool(suite, host, tmp_path, monkeypatch):
    out, mine = tmp_path / "assets", write(tmp_path / "tp", binary_text("v55"))

    result = run_runner("setup", "--out", out, "--tp-binary", mine)

    assert "skipped skill-local" in result.stderr
    assert ([path.name for path in out.iterdir()], host.asked) == (["bin"], [])
    monkeypatch.setenv("EVAL_ASSETS", str(out))
    assert native_binary().read_text() == binary_text("v55")


@pytest.mark.parametrize("text", ["notes", "", "#!/bin/sh\necho hello", "\x7fELF cut off"])
def test_a_file_that_is_no_trace_processor_is_refused(suite, tmp_path, text):
    file = write(tmp_path / "tp", text)

    result = run_runner("setup", "--out", tmp_path / "assets", "--tp-binary", file)

    assert (result.exit_code, "../tp " in result.stderr) == (2, True)
    assert not (tmp_path / "assets").exists()


def test_the_skills_are_built_though_the_download_fails(checkout, host, tmp_path):
    (host.folder / "v60").unlink()

    assets = setup(out=tmp_path / "assets")

    assert list(assets.built) == ["skill-local", "skill-published"]
    assert "404" in assets.skipped["trace_processor"]


def test_setup_again_takes_up_an_edit_and_a_failure_keeps_the_old_asset(checkout, tmp_path):
    out = tmp_path / "assets"
    run_runner("setup", "--out", out)
    write(checkout / "ai/skill.md", "edited")

    result = run_runner("setup", "--out", out, "--published-ref", "nowhere")

    assert result.exit_code == 2
    assert "at nowhere" in result.stderr
    assert (out / "skill-local" / SKILL).read_text() == "edited"
    assert (out / "skill-published" / SKILL).read_text() == "published"


def test_setup_refuses_a_folder_inside_the_checkout(checkout):
    result = run_runner("setup", "--out", "assets")
    assert (result.exit_code, "inside the checkout" in result.stderr) == (2, True)


def test_setup_never_replaces_a_folder_that_it_did_not_make(suite, tmp_path):
    mine = write(tmp_path / "home/bin/my-tool", "mine")
    result = run_runner("setup", "--out", tmp_path / "home")
    assert (result.exit_code, "was not made by" in result.stderr) == (2, True)
    assert mine.read_text() == "mine"
