import logging
import resource
import subprocess
import sys
import time

import pytest
import wasmtime

from casekit.engine import compiled
from tests.support.traces import json_trace


@pytest.fixture
def folder(tmp_path, monkeypatch, caplog):
    """Where the code of a tiny module goes, which stands in for the trace processor."""
    source = tmp_path / "tiny.wasm"
    source.write_bytes(wasmtime.wat2wasm('(module (func (export "f") (result i32) i32.const 7))'))
    monkeypatch.setattr(compiled, "wasm_file", lambda _: source)
    monkeypatch.setenv("CASEKIT_ENGINE_DIR", str(tmp_path / "engine"))
    caplog.set_level(logging.INFO)
    return tmp_path / "engine"


def start():
    engine, module = compiled.load_module(wide=False)
    store = wasmtime.Store(engine)
    store.set_epoch_deadline(1)
    assert wasmtime.Instance(store, module, []).exports(store)["f"](store) == 7


def test_the_first_start_runs_at_once_and_later_ones_get_optimised_code(folder, monkeypatch):
    start()
    deadline = time.monotonic() + 120
    while not list(folder.glob("*.cwasm")) and time.monotonic() < deadline:
        time.sleep(0.05)
    monkeypatch.delattr(compiled, "_quick_code")
    start()


@pytest.mark.parametrize("damage", [lambda code: code[:-9], lambda code: code[::-1]])
def test_damaged_code_is_compiled_again_and_never_run(folder, damage):
    file = compiled.compiled_file(wide=False)
    code = file.read_bytes()
    file.write_bytes(damage(code))
    start()
    assert compiled.compiled_file(wide=False).read_bytes() == code


def test_a_folder_that_cannot_be_written_is_named_once(folder, caplog):
    folder.write_text("a file")
    start()
    start()
    assert caplog.text.count("CASEKIT_ENGINE_DIR") == 1


def test_a_limit_on_addresses_gives_a_message_and_no_traceback(tmp_path):
    trace = json_trace(tmp_path / "a.json", ("draw", 5))
    done = subprocess.run(
        [sys.executable, "-m", "casekit", "query", trace, "SELECT 1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3_500_000 << 10,) * 2),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "ulimit -v" in done.stderr
    assert "Traceback" not in done.stderr
