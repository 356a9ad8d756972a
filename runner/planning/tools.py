"""The trace_processor that `tools` gives an agent, and the binaries that skills download.

A native one is an asset like any other from the plan on, so it is hashed and sent to workers.
The embedded one is machine code for one processor, so each machine stages its own.
"""

import ast
import compileall
import hashlib
import logging
import os
import platform
import re
import shlex
import shutil
import sys
import sysconfig
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import casekit
from casekit.api import NATIVE_VARIABLE, native_engine
from casekit.engine.identity import EMBEDDED_BUILD
from casekit.errors import CasekitError
from casekit.files import shown, write_atomic
from casekit.hashing import file_sha256, value_sha256
from casekit.suite.conditions import Condition
from runner.agents.base import skills

NAMES = ("trace_processor", "trace_processor_shell")

ASSETS_VARIABLE = "EVAL_ASSETS"
"""Names the folder in which `runner setup` has built the assets."""

PREBUILTS = ".local/share/perfetto/prebuilts"
"""In a home, where Perfetto's wrapper and its Python package keep what they download."""

_PACKAGE = Path(casekit.__file__).parent
_SHELL_SOURCES = (
    *("engine/shell.py", "engine/wasm.py", "engine/errors.py", "engine/limits.py"),
    *("engine/sql.py", "errors.py", "files.py"),
)
"""All of casekit that an agent can read. The rest has the recipes, which are the answer key."""
_SHELL_LIBRARIES = ("wasmtime", "click")
_NOT_STDLIB = shutil.ignore_patterns(
    *("site-packages", "dist-packages", "lib-dynload", "config-*", "sitecustomize*", "*.opt-?.pyc"),
    *("test", "tests", "idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "pydoc_data"),
)
_SHARED_OBJECTS = ("libpython*", "libffi*", "libgcc_s*", "libz.*")
"""What a Python outside /usr may keep in its own lib/."""

_MANIFEST = re.compile(rb"^TRACE_PROCESSOR_SHELL_MANIFEST = (\[.*?^\}\])", re.DOTALL | re.MULTILINE)
_DOWNLOAD_SECONDS = 60
_KEPT_SECONDS = 30 * 86400

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prebuilt:
    """An official binary for this machine, as one of Perfetto's manifests names it."""

    url: str
    sha256: str

    @classmethod
    def of(cls, manifest: Iterable[Mapping[str, Any]]) -> "Prebuilt | None":
        for entry in manifest:
            fits = platform.machine().lower() in entry.get("machine", ())
            if fits and entry.get("platform") == sys.platform and entry.get("url"):
                is_hash = re.fullmatch(r"[0-9a-f]{64}", str(entry.get("sha256")))
                return cls(entry["url"], entry["sha256"]) if is_hash else None
        return None

    @property
    def place(self) -> str:
        return f"{PREBUILTS}/trace_processor_shell-{self.sha256[:16]}"

    @property
    def fetched(self) -> Path | None:
        """The user's copy, if it is there and whole."""
        file = Path.home() / self.place
        return file if file.is_file() and file_sha256(file) == self.sha256 else None

    def fetch(self) -> Path:
        """Download the binary, unless the user has it already."""
        if fetched := self.fetched:
            return fetched
        _log.info(f"Downloading {self.url}")
        try:
            with urllib.request.urlopen(self.url, timeout=_DOWNLOAD_SECONDS) as reply:
                content = reply.read()
        except (OSError, HTTPException, ValueError) as error:
            raise CasekitError(f"{self.url}: {error}") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise CasekitError(f"{self.url}: the download does not have the manifest's sha256")
        file = Path.home() / self.place
        write_atomic(file, content)
        file.chmod(0o755)
        return file


def official() -> Prebuilt | None:
    """Return the binary that the `perfetto` package pins."""
    from perfetto.prebuilts.manifests import trace_processor_shell

    return Prebuilt.of(trace_processor_shell.TRACE_PROCESSOR_SHELL_MANIFEST)


def pinned_by(file: Path) -> Prebuilt | None:
    """Return the binary that a file downloads, if it is Perfetto's wrapper script."""
    with suppress(OSError, ValueError, SyntaxError, AttributeError), file.open("rb") as opened:
        if found := _MANIFEST.search(opened.read(1 << 16)):
            return Prebuilt.of(ast.literal_eval(found[1].decode()))
    return None


def tool_folders(condition: Condition) -> tuple[Path, ...]:
    """Return a condition's path, and its skills' bin folders."""
    return *condition.path, *(skill / "bin" for skill in skills(condition).values())


def downloads(condition: Condition) -> list[Prebuilt]:
    """Return what the wrappers in a condition's skills and on its path would download."""
    files = (file for folder in tool_folders(condition) for file in folder.glob("trace_processor*"))
    return list(dict.fromkeys(filter(None, map(pinned_by, files))))


def require_program(file: Path) -> None:
    """Refuse a file that no system could start, such as a saved error page."""
    with file.open("rb") as opened:
        start = opened.read(4)
    if not start.startswith((b"\x7fELF", b"#!", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        raise CasekitError(
            f"{shown(file)} is no program. Name a trace_processor_shell binary, or leave it out."
        )


def native_binary() -> Path | None:
    """Return the trace processor that the user has named, or else has fetched."""
    if named := native_engine(None):
        if not named.is_file():
            raise CasekitError(f"{NATIVE_VARIABLE}: {named} is no file. Correct it, or unset it.")
        require_program(named)
        return named
    assets = os.environ.get(ASSETS_VARIABLE)
    if assets and (built := Path(assets, "bin", NAMES[0])).is_file():
        return built
    pinned = official()
    return pinned.fetched if pinned else None


def put_binary(binary: Path, folder: Path) -> None:
    """Copy a binary into a folder, under both of its names."""
    folder.mkdir(exist_ok=True)
    shutil.copyfile(binary, folder / NAMES[0])
    (folder / NAMES[0]).chmod(0o755)
    (folder / NAMES[1]).symlink_to(NAMES[0])


def with_native_tools(condition: Condition) -> Condition:
    """Move the tool into `path` where it is a native one."""
    binary = native_binary() if condition.tools else None
    if binary is None:
        return condition
    folder = _staged(file_sha256(binary), lambda folder: put_binary(binary, folder))
    return replace(condition, path=(*condition.path, folder), tools=())


@cache
def tool_identity(name: str) -> str:
    """Identify the embedded tool, in the same way on every machine."""
    return value_sha256([name, EMBEDDED_BUILD, [file_sha256(_PACKAGE / f) for f in _SHELL_SOURCES]])


def supplied(condition: Condition) -> tuple[Condition, dict[str, Path]]:
    """Return a condition with the embedded tool in `path`, and the files for the agent's home."""
    if condition.tools:
        here = [os.path.realpath(sys.executable), sys.version, *map(_library, _SHELL_LIBRARIES)]
        folder = _staged(value_sha256([tool_identity(NAMES[0]), here, _engines()]), _put_embedded)
        condition = replace(condition, path=(*condition.path, folder), tools=())
    seeds = {each.place: file for each in downloads(condition) if (file := each.fetched)}
    return condition, seeds


def _staged(key: str, build: Callable[[Path], None]) -> Path:
    """Return a folder in the user's cache, which is built once."""
    from filelock import FileLock

    from casekit.engine.compiled import engine_folder

    folder = engine_folder().resolve() / "tools" / key[:16] / "bin"
    if not folder.exists():
        with FileLock(folder.parent / "lock"):
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                    build(Path(scratch, "bin"))
                    Path(scratch, "bin").rename(folder)
                _remove_unused(folder.parent.parent)
    with suppress(OSError):
        os.utime(folder.parent)
    return folder


def _remove_unused(tools: Path) -> None:
    for tool in tools.iterdir():
        with suppress(OSError):
            if time.time() - tool.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(tool)


@cache
def _engines() -> tuple[Path, Path]:
    from casekit.engine.compiled import compiled_file

    return compiled_file(wide=False), compiled_file(wide=True)


def _library(name: str) -> Path:
    found = find_spec(name)
    assert found and found.origin
    return Path(found.origin).parent.resolve()


def _put_embedded(folder: Path) -> None:
    """Build the tool, with a Python that has nothing but what it needs.

    A sandbox shows what an asset links to. The standard library is copied, since it may hold
    site-packages, and in it casekit or Perfetto's own package.
    """
    runtime = folder / ".runtime"
    shutil.copytree(sysconfig.get_path("stdlib"), runtime, ignore=_NOT_STDLIB, symlinks=True)
    for source in _SHELL_SOURCES:
        write_atomic(runtime / "casekit" / source, (_PACKAGE / source).read_bytes())
    compileall.compile_dir(runtime / "casekit", quiet=2, ddir="")
    for bits, engine in zip((32, 64), _engines(), strict=True):
        shutil.copyfile(engine, runtime / f"{bits}.cwasm")
    python = Path(os.path.realpath(sys.executable))
    linked = (
        *(python, *map(_library, _SHELL_LIBRARIES)),
        *(Path(entry) for entry in sys.path if entry.endswith("lib-dynload")),
        *(file for name in _SHARED_OBJECTS for file in Path(sys.base_prefix, "lib").glob(name)),
    )
    for target in dict.fromkeys(linked):
        (runtime / target.name).symlink_to(target)
    script = (
        '#!/bin/sh\nhere=$(dirname "$(realpath "$0")")/.runtime\n'
        "PYTHONHOME=$here PYTHONPATH=$here:$here/lib-dynload PYTHONUTF8=1 \\\n"
        f'  exec {shlex.quote(str(python))} -S -B -P -m casekit.engine.shell "$here" "$@"\n'
    )
    write_atomic(folder / NAMES[0], script)
    (folder / NAMES[0]).chmod(0o755)
    (folder / NAMES[1]).symlink_to(NAMES[0])
