import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from casekit.synth import SCENARIOS, synthesize
from tests.support.suites import run_casekit

pytestmark = pytest.mark.usefixtures("suite")


def test_without_a_scenario_it_lists_them_and_writes_nothing():
    listed = [line.split()[0] for line in run_casekit("synth").stdout.splitlines()]
    assert listed == list(json.loads(run_casekit("synth", "--format", "json").stdout))
    assert listed == list(SCENARIOS)
    assert list(Path().iterdir()) == []


def test_it_says_that_the_trace_is_synthetic_and_what_was_planted():
    result = run_casekit("synth", "startup", "--seed", 4)
    made = synthesize("startup", 4)
    assert Path("startup.pftrace").read_bytes() == made.data
    assert result.stdout.startswith("startup.pftrace: a synthetic trace (startup, seed 4)")
    assert f"package: {made.planted.package}\n" in result.stdout
    assert f"dur: {made.planted.dur_ns / 1e6:.3f} ms\n" in result.stdout


def test_json_has_the_exact_values():
    printed = json.loads(run_casekit("synth", "gc", "-o", "a b/é.pb", "--format", "json").stdout)
    assert printed["planted"]["longest_ns"] == synthesize("gc").planted.longest_ns
    assert (printed["synthetic"], printed["scenario"], printed["seed"]) == (True, "gc", 1)
    assert Path(printed["path"]).read_bytes() == synthesize("gc").data


def test_a_gzip_holds_neither_its_time_nor_its_name():
    run_casekit("synth", "anr", "-o", "one.pftrace.gz")
    run_casekit("synth", "anr", "-o", "TWO.GZ")
    packed = Path("one.pftrace.gz").read_bytes()
    assert packed == Path("TWO.GZ").read_bytes()
    assert packed[3:8] == bytes(5)
    assert gzip.decompress(packed) == synthesize("anr").data


def test_the_bytes_depend_on_neither_hashing_nor_the_protobuf_implementation():
    script = "from casekit.synth import *; print([synthesize(name).data for name in SCENARIOS])"
    env = {**os.environ, "PYTHONHASHSEED": "7", "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == str([synthesize(name).data for name in SCENARIOS])


def test_another_file_is_replaced_only_with_force():
    path = Path("anr.pftrace")
    path.write_bytes(b"a real trace")
    refused = run_casekit("synth", "anr")
    assert (refused.exit_code, refused.stdout, path.read_bytes()) == (2, "", b"a real trace")
    assert "anr.pftrace" in refused.stderr
    assert "--force" in refused.stderr
    assert run_casekit("synth", "anr", "--force").exit_code == 0
    assert path.read_bytes() == synthesize("anr").data


def test_running_it_again_leaves_the_file_alone():
    run_casekit("synth", "anr")
    before = Path("anr.pftrace").stat()
    assert run_casekit("synth", "anr").exit_code == 0
    assert Path("anr.pftrace").stat().st_ino == before.st_ino


def test_a_pipe_is_never_replaced():
    os.mkfifo("pipe")
    result = run_casekit("synth", "anr", "-o", "pipe", "--force")
    assert (result.exit_code, Path("pipe").is_fifo()) == (2, True)


def test_two_dumps_can_be_written_as_two_files():
    for dump in (1, 2):
        run_casekit("synth", "heap-diff", "--dump", dump)
        assert (
            Path(f"heap-diff-{dump}.pftrace").read_bytes() == synthesize("heap-diff", 1, dump).data
        )


def test_two_builds_are_written_as_two_files_or_not_at_all():
    Path("app-after.pb").write_bytes(b"a real trace")
    assert run_casekit("synth", "what-changed", "-o", "app.pb").exit_code == 2
    assert not Path("app-before.pb").exists()
    assert run_casekit("synth", "what-changed", "-o", "app.pb", "--force").exit_code == 0
    for dump, name in enumerate(("app-before.pb", "app-after.pb"), 1):
        assert Path(name).read_bytes() == synthesize("what-changed", 1, dump).data


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["start-up"], "Did you mean startup?"),
        (["zzz"], "`casekit synth` lists them"),
        (["anr", "--dump", "1"], "heap-diff, native-heap"),
        (["anr", "--seed", "-1"], "--seed"),
        (["anr", "-o", "."], "is a directory"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(args, message):
    result = run_casekit("synth", *args)
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(Path().iterdir()) == []
