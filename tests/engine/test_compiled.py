import pytest
import wasmtime

from casekit.engine import compiled


@pytest.fixture
def start(tmp_path, monkeypatch, capsys):
    """Starts a module that compiles at once, and gives what was said meanwhile."""
    source = tmp_path / "tiny.wasm"
    source.write_bytes(wasmtime.wat2wasm('(module (func (export "f") (result i32) i32.const 7))'))
    monkeypatch.setattr(compiled, "wasm_file", lambda _: source)
    monkeypatch.setattr(compiled, "_unsaved", {})
    monkeypatch.setenv("CASEKIT_ENGINE_DIR", str(tmp_path / "engine"))

    def start():
        engine = compiled.new_engine()
        store = wasmtime.Store(engine)
        store.set_epoch_deadline(1)
        instance = wasmtime.Instance(store, compiled.load_module(engine, wide=False), [])
        assert instance.exports(store)["f"](store) == 7
        said = capsys.readouterr()
        assert not said.out
        return said.err

    return start


def test_only_the_first_start_says_that_it_compiles(start, tmp_path, monkeypatch):
    assert "Compiling" in start()
    monkeypatch.setenv("CASEKIT_CACHE_DIR", str(tmp_path / "another"))
    assert start() == ""


@pytest.mark.parametrize("damage", [lambda code: code[:100], lambda code: code[:-1] + b"\xff"])
def test_damaged_code_is_compiled_again_and_never_run(start, tmp_path, damage):
    start()
    (file,) = (tmp_path / "engine").iterdir()
    code = file.read_bytes()
    file.unlink()
    file.write_bytes(damage(code))
    assert "Compiling" in start()
    assert start() == ""


def test_a_folder_that_cannot_be_written_costs_one_compile_a_process(start, tmp_path):
    (tmp_path / "engine").write_text("in the way")
    assert "CASEKIT_ENGINE_DIR" in start()
    assert start() == ""
