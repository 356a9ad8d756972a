import os
import subprocess

import pytest

from casekit.suite.load import load_suite
from tests.support.parts import ROOT
from tests.support.suites import run_runner, write

SKILL = "plugins/perfetto/skills/perfetto/SKILL.md"


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def checkout(suite):
    """Shaped like Perfetto's: a branch with the published skill, and a script that bundles."""
    git(suite, "init")
    write(suite / SKILL, "published")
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


def test_setup_makes_every_shipped_condition_available(checkout, tmp_path, monkeypatch):
    out = tmp_path / "my assets"
    binary = write(tmp_path / "tp", "binary")

    result = run_runner("setup", "--out", out, "--tp-binary", binary)

    assert result.stdout == f"export EVAL_ASSETS='{out}'\n"
    assert (out / "skill-published" / SKILL).read_text() == "published"
    assert (out / "skill-local" / SKILL).read_text() == "local"
    assert os.access(out / "bin/trace_processor_shell", os.X_OK)
    monkeypatch.setenv("EVAL_ASSETS", str(out))
    assert [c.unavailable for c in load_suite(ROOT).conditions.values()] == [None] * 5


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
    result = run_runner("setup", "--out", tmp_path / "home", "--tp-binary", mine)
    assert result.exit_code == 2
    assert mine.read_text() == "mine"


def test_without_a_perfetto_checkout_only_the_binary_is_set_up(suite, tmp_path):
    out = tmp_path / "assets"
    assert "Nothing to build" in run_runner("setup", "--out", out).stderr
    result = run_runner("setup", "--out", out, "--tp-binary", write(tmp_path / "tp", "binary"))
    assert "skipped skill-local" in result.stderr
    assert [path.name for path in out.iterdir()] == ["bin"]
