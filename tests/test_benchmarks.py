import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.timing import Job
from casekit.errors import CasekitError
from tests.support.parts import ROOT


def test_every_benchmark_runs_and_gives_its_rows(tmp_path):
    for name in ("startup", "binder"):
        shutil.copy(ROOT / f"traces/synthetic-{name}.pftrace.gz", tmp_path)
    command = [sys.executable, "-m", "benchmarks", "--tiny", "--traces", tmp_path]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"PATH": os.defpath}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    _, goals, growth = (table.splitlines() for table in done.stdout.split("\n\n"))
    assert (len(goals), len(growth)) == (2 + 20, 2 + 18)
    assert all("×" in row for row in growth[2:])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux hands over orphans.")
def test_the_cpu_time_of_a_process_that_nobody_waits_for_counts(tmp_path):
    script = "import os, time\nif not os.fork():\n    while time.process_time() < 0.3: pass"
    assert Job([[sys.executable, "-c", script]], tmp_path, "").run().cpu >= 0.3


@pytest.mark.parametrize(
    ("script", "wrote", "complaint"),
    [
        ("print('done'); exit(2)", True, "exited with 2"),
        ("print('nothing to do')", True, "did not print"),
        ("print('done')", False, "did not write"),
    ],
)
def test_a_command_that_skips_its_job_gets_no_time(tmp_path, script, wrote, complaint):
    job = Job([[sys.executable, "-c", script]], tmp_path, "done", left_behind=lambda: wrote)
    with pytest.raises(CasekitError, match=complaint):
        job.run()
