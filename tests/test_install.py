import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.parts import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*argv, **options):
    done = subprocess.run([*map(str, argv)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the work tree as it stands, committed or not."""
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "build")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=unwanted)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_main_job_works_from_an_installed_package_in_an_empty_folder(source, suite, tmp_path):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, source(tmp_path / "source"))
    path = f"{site / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {**os.environ, "PYTHONPATH": str(site), "PATH": path}
    assert str(site) in run(sys.executable, "-c", "import casekit; print(casekit)", env=env)

    said = run("sh", ROOT / "scripts/demo.sh", suite, "2", env=env)
    run("runner", "run", "--agent", "nop", "--runs", 1, "--out", "nop", env=env)

    def scores(results):
        return [json.loads(path.read_text())["score"] for path in results.rglob("grading.json")]

    assert scores(suite / "results/demo") == [1] * 8
    assert set(scores(suite / "nop")) == {0}
    assert "x the cost" in said
    assert "Warning" not in (suite / "demo.log").read_text()
