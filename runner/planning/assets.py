"""Building the assets that the shipped conditions name."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown

BUNDLER = Path("tools/release/build_ai_agents.py")
PLUGIN = Path("plugins/perfetto")
_MARK = ".casekit-asset"


@dataclass(frozen=True)
class Sources:
    checkout: Path
    published_ref: str
    tp_binary: Path | None


def build_assets(sources: Sources, out: Path) -> Iterator[tuple[str, str | None]]:
    """Yields each asset's name, and why it was skipped or None. A failure keeps the old asset."""
    if out.resolve().is_relative_to(sources.checkout):
        raise CasekitError(
            f"{shown(out)} is inside the checkout, which agents must not see. "
            "Give --out a folder outside it."
        )
    is_perfetto = (sources.checkout / BUNDLER).is_file()
    not_perfetto = f"{shown(sources.checkout)} is no Perfetto checkout; name one with --perfetto"
    if not is_perfetto and sources.tp_binary is None:
        raise CasekitError(f"Nothing to build: {not_perfetto}, or give --tp-binary.")
    for name, build, skipped in (
        ("bin", _bin, None if sources.tp_binary else "no --tp-binary"),
        ("skill-local", _local_skill, None if is_perfetto else not_perfetto),
        ("skill-published", _published_skill, None if is_perfetto else not_perfetto),
    ):
        if not skipped:
            _replace(out / name, build, sources)
        yield name, skipped


def _replace(asset: Path, build: Callable[[Sources, Path], None], sources: Sources) -> None:
    if asset.exists() and not (asset / _MARK).exists():
        raise CasekitError(
            f"{shown(asset)} was not made by `runner setup`. Move it, or give another --out."
        )
    asset.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=asset.parent, prefix=".building-") as scratch:
        built = Path(scratch, "new")
        build(sources, built)
        (built / _MARK).touch()
        if asset.exists():
            asset.rename(Path(scratch, "old"))
        built.rename(asset)


def _bin(sources: Sources, folder: Path) -> None:
    assert sources.tp_binary
    folder.mkdir()
    shutil.copyfile(sources.tp_binary, folder / "trace_processor")
    (folder / "trace_processor").chmod(0o755)
    (folder / "trace_processor_shell").symlink_to("trace_processor")


def _local_skill(sources: Sources, folder: Path) -> None:
    command = [sys.executable, str(BUNDLER), "--output", str(folder.absolute())]
    _run(command, sources.checkout, f"{BUNDLER} failed")


def _published_skill(sources: Sources, folder: Path) -> None:
    archive = folder.absolute().with_name("published.tar")
    command = ["git", "archive", "-o", str(archive), "--end-of-options", sources.published_ref]
    problem = (
        f"Cannot read {PLUGIN} at {sources.published_ref}. "
        "Fetch that branch, or give --published-ref"
    )
    _run([*command, str(PLUGIN)], sources.checkout, problem)
    folder.mkdir()
    _run(["tar", "-xf", str(archive)], folder, "Cannot unpack the published skill")


def _run(command: list[str], checkout: Path, problem: str) -> None:
    done = subprocess.run(command, cwd=checkout, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise CasekitError(f"{shown(checkout)}: {problem}: {said[-1] if said else 'no message'}")
