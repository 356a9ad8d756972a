"""The Wasm trace processor as machine code: compiled once, then mapped from a file."""

import hashlib
import logging
import os
import platform
import threading
from contextlib import suppress
from pathlib import Path

import platformdirs
import wasmtime

from casekit.engine.identity import wasm_file
from casekit.files import write_atomic
from casekit.hashing import file_sha256, value_sha256

_KEPT = 6
"""Two builds each for a few installations that share a home."""

_log = logging.getLogger(__name__)
_lock = threading.Lock()
_unsaved: dict[bool, bytes] = {}


def new_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.epoch_interruption = True
    config.wasm_memory64 = True
    return wasmtime.Engine(config)


def load_module(engine: wasmtime.Engine, wide: bool) -> wasmtime.Module:
    """The 32-bit build, or with `wide` the 64-bit one."""
    source = wasm_file(wide)
    with _lock:
        if wide in _unsaved:
            return wasmtime.Module.deserialize(engine, _unsaved[wide])
        key = _key(source)
        return _saved(engine, key) or _compile(engine, source, key, wide)


def _folder() -> Path:
    chosen = os.environ.get("CASEKIT_ENGINE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("casekit-engine")


def _key(source: Path) -> str:
    """Wasmtime itself refuses code from another version of it, or for another processor."""
    return value_sha256([source.parts[-2:], platform.machine()])[:16]


def _saved(engine: wasmtime.Engine, key: str) -> wasmtime.Module | None:
    with suppress(OSError):
        for file in _folder().glob(f"{key}-*.cwasm"):
            with suppress(OSError, wasmtime.WasmtimeError):
                # Wasmtime runs whatever the file holds, so damage has to be found first.
                if file.stem == f"{key}-{file_sha256(file)}":
                    return wasmtime.Module.deserialize_file(engine, str(file))
    return None


def _compile(engine: wasmtime.Engine, source: Path, key: str, wide: bool) -> wasmtime.Module:
    _log.info("Compiling the trace processor. This takes a few seconds, once.")
    module = wasmtime.Module(engine, source.read_bytes())
    code = bytes(module.serialize())
    try:
        write_atomic(_folder() / f"{key}-{hashlib.sha256(code).hexdigest()}.cwasm", code)
    except OSError as error:
        _unsaved[wide] = code
        _log.info(
            f"{_folder()}: {error.strerror}. Set CASEKIT_ENGINE_DIR to a folder that can be "
            "written, or every start will compile again."
        )
    with suppress(OSError):
        for old in sorted(_folder().glob("*-*.cwasm"), key=lambda f: -f.stat().st_mtime)[_KEPT:]:
            old.unlink()
    return module
