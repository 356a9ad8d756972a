"""The Wasm trace processor as machine code: compiled once, then mapped from a file.

Optimising takes several seconds. So the first start runs quickly compiled code, which is about a
third slower, and leaves the optimising to a process in the background.
"""

import hashlib
import logging
import os
import platform
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
import wasmtime

from casekit.engine.identity import wasm_file
from casekit.engine.wasm import new_engine
from casekit.files import write_atomic
from casekit.hashing import file_sha256, value_sha256

_KEPT = 6
"""Two builds each for a few installations that share a home."""

_log = logging.getLogger(__name__)
_lock = threading.Lock()


def load_module(wide: bool) -> tuple[wasmtime.Engine, wasmtime.Module]:
    """The 32-bit build, or with `wide` the 64-bit one, in an engine of its own."""
    source, folder = wasm_file(wide), engine_folder()
    with _lock:
        engine = new_engine()
        if saved := _saved(engine, source, folder):
            return engine, saved[1]
        with suppress(wasmtime.WasmtimeError):  # Winch lacks some processors.
            quick = new_engine(quick=True)
            return quick, wasmtime.Module.deserialize(quick, _quick_code(source, folder))
        return engine, wasmtime.Module.deserialize_file(engine, str(_optimised(source, folder)))


def compiled_file(wide: bool) -> Path:
    """The optimised code, which is compiled now if need be."""
    return _optimised(wasm_file(wide), engine_folder())


def engine_folder() -> Path:
    chosen = os.environ.get("CASEKIT_ENGINE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("casekit-engine")


def _key(source: Path) -> str:
    return value_sha256([source.parts[-2:], platform.machine()])[:16]


def _saved(
    engine: wasmtime.Engine, source: Path, folder: Path
) -> tuple[Path, wasmtime.Module] | None:
    key = _key(source)
    with suppress(OSError):
        for file in folder.glob(f"{key}-*.cwasm"):
            with suppress(OSError, wasmtime.WasmtimeError):
                # Wasmtime runs whatever the file holds, so damage has to be found first. It
                # refuses code from another version of it, or for another processor, itself.
                if file.stem == f"{key}-{file_sha256(file)}":
                    return file, wasmtime.Module.deserialize_file(engine, str(file))
    return None


@cache
def _quick_code(source: Path, folder: Path) -> bytes:
    """Compiles without optimising, and starts the process that optimises for later starts."""
    code = bytes(wasmtime.Module(new_engine(quick=True), source.read_bytes()).serialize())
    try:
        write_atomic(folder / ".writable", "")
    except OSError as error:
        _log.info(
            f"{folder}: {error.strerror}. Set CASEKIT_ENGINE_DIR to a folder that can be "
            "written, or every start will be slower."
        )
        return code
    # The shell ends at once, so that nobody has to wait for the compiler.
    command = [sys.executable, "-P", "-m", __name__, str(source), str(folder)]
    subprocess.run(
        ["/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh", *command],
        start_new_session=True,
        check=False,
    )
    return code


def _optimised(source: Path, folder: Path) -> Path:
    from filelock import FileLock

    engine = new_engine()
    if saved := _saved(engine, source, folder):
        return saved[0]
    with FileLock(folder / f"{_key(source)}.lock"):
        if saved := _saved(engine, source, folder):
            return saved[0]
        _log.info("Compiling the trace processor. This takes a few seconds, once.")
        code = bytes(wasmtime.Module(engine, source.read_bytes()).serialize())
        file = folder / f"{_key(source)}-{hashlib.sha256(code).hexdigest()}.cwasm"
        write_atomic(file, code)
    with suppress(OSError):
        for old in sorted(folder.glob("*-*.cwasm"), key=lambda f: -f.stat().st_mtime)[_KEPT:]:
            old.unlink()
    return file


if __name__ == "__main__":
    os.nice(10)
    _optimised(*map(Path, sys.argv[1:]))
