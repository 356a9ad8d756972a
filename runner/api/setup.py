"""`runner.setup`."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from casekit.api import AnyPath
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.suite.conditions import Condition
from casekit.suite.load import load_suite
from runner.planning.tools import (
    Prebuilt,
    downloads,
    official,
    pinned_by,
    put_binary,
    require_program,
)

PUBLISHED_REF = "origin/ai-agents"

_BUNDLER = Path("tools/release/build_ai_agents.py")
_PLUGIN = Path("plugins/perfetto")
_MARK = ".casekit-asset"
_VERSION_SECONDS = 60


@dataclass(frozen=True)
class Assets:
    built: Mapping[str, Path]
    """By name, the folders that were made in `out`."""
    fetched: tuple[Path, ...]
    """The official binaries that are now in the user's cache."""
    skipped: Mapping[str, str]
    """By name, why an asset or a binary is not there."""


@as_casekit_errors()
def setup(
    *,
    out: AnyPath | None = None,
    tp_binary: AnyPath | None = None,
    published_ref: str = PUBLISHED_REF,
    perfetto: AnyPath | None = None,
    suite: AnyPath = ".",
) -> Assets:
    """Fetch the official trace_processor, and the versions of it that the suite's skills pin.

    With `out`, also build the assets there: `bin`, and the skills of a Perfetto checkout.
    An asset that fails to build keeps its old contents.
    """
    if out is None and (tp_binary or perfetto):
        raise CasekitError("--tp-binary and --perfetto are for building assets. Add --out FOLDER.")
    loaded = load_suite(Path(suite))
    checkout = Path(perfetto or loaded.variables.values["repo"]).resolve()
    if out and Path(out).resolve().is_relative_to(checkout):
        raise CasekitError(
            f"{shown(Path(out))} is inside the checkout, which agents must not see. "
            "Give --out a folder outside it."
        )
    fetched: dict[Prebuilt, Path | None] = {}
    skipped: dict[str, str] = {}

    def fetch(prebuilt: Prebuilt | None, name: str) -> Path | None:
        if prebuilt is None:
            skipped[name] = "Perfetto has no binary for this system"
        elif prebuilt not in fetched:
            try:
                fetched[prebuilt] = prebuilt.fetch()
            except CasekitError as error:
                fetched[prebuilt], skipped[name] = None, error.message
        return fetched.get(prebuilt) if prebuilt else None

    binary = _checked_binary(Path(tp_binary)) if tp_binary else fetch(official(), "trace_processor")
    builders: dict[str, Callable[[Path], None]] = {}
    if binary:
        builders["bin"] = partial(put_binary, binary)
    if (checkout / _BUNDLER).is_file():
        builders["skill-local"] = partial(_local_skill, checkout)
        builders["skill-published"] = partial(_published_skill, checkout, published_ref)
    elif out:
        why = f"{shown(checkout)} is no Perfetto checkout; name one with --perfetto"
        skipped |= dict.fromkeys(("skill-local", "skill-published"), why)
    built = {name: _replace(Path(out, name), build) for name, build in builders.items() if out}
    made = [Condition(name, plugin_dirs=(folder / _PLUGIN,)) for name, folder in built.items()]
    for condition in (*made, *loaded.conditions.values()):
        for prebuilt in downloads(condition):
            fetch(prebuilt, f"the trace_processor of {condition.name}")
    if not built and not all((*fetched.values(), binary)):
        causes = "".join(f"{name}: {why}.\n" for name, why in skipped.items())
        raise CasekitError(f"{causes}Without a binary, `tools` gives agents the embedded engine.")
    return Assets(built, tuple(filter(None, fetched.values())), skipped)


def _checked_binary(file: Path) -> Path:
    """Return a binary that says it is Perfetto's, or the one that Perfetto's wrapper pins."""
    require_program(file)
    if pinned := pinned_by(file):
        return pinned.fetch()
    said = b""
    with tempfile.TemporaryDirectory() as scratch, suppress(OSError, subprocess.TimeoutExpired):
        put_binary(file, Path(scratch))  # A download is not executable yet.
        command = [f"{scratch}/trace_processor", "--version"]
        said = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_VERSION_SECONDS
        ).stdout
    if b"Perfetto" not in said:
        raise CasekitError(
            f"{shown(file)} does not answer --version as a trace processor for this system does. "
            "Give --tp-binary a trace_processor_shell, or leave it out."
        )
    return file


def _replace(asset: Path, build: Callable[[Path], None]) -> Path:
    if asset.exists() and not (asset / _MARK).exists():
        raise CasekitError(
            f"{shown(asset)} was not made by `runner setup`. Move it, or give another --out."
        )
    asset.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=asset.parent, prefix=".building-") as scratch:
        built = Path(scratch, "new")
        build(built)
        (built / _MARK).touch()
        if asset.exists():
            asset.rename(Path(scratch, "old"))
        built.rename(asset)
    return asset


def _local_skill(checkout: Path, folder: Path) -> None:
    command = [sys.executable, str(_BUNDLER), "--output", str(folder.absolute())]
    _run(command, checkout, f"{_BUNDLER} failed")


def _published_skill(checkout: Path, ref: str, folder: Path) -> None:
    archive = folder.absolute().with_name("published.tar")
    command = ["git", "archive", "-o", str(archive), "--end-of-options", ref]
    problem = f"Cannot read {_PLUGIN} at {ref}. Fetch that branch, or give --published-ref"
    _run([*command, str(_PLUGIN)], checkout, problem)
    folder.mkdir()
    _run(["tar", "-xf", str(archive)], folder, "Cannot unpack the published skill")


def _run(command: list[str], checkout: Path, problem: str) -> None:
    done = subprocess.run(command, cwd=checkout, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise CasekitError(f"{shown(checkout)}: {problem}: {said[-1] if said else 'no message'}")
