"""Writing synthetic traces to files."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casekit.errors import CasekitError
from casekit.files import write_atomic
from casekit.synth import SCENARIOS, synthesize


@dataclass(frozen=True)
class SyntheticTrace:
    """A trace on disk. `planted` holds its facts, as a dataclass that the scenario defines."""

    path: Path
    planted: Any


def synth_trace(
    scenario: str,
    *,
    seed: int = 1,
    out: str | Path | None = None,
    dump: int | None = None,
    force: bool = False,
) -> list[SyntheticTrace]:
    """Write a synthetic trace with a planted fault to `out`, gzipped if that ends in .gz.

    A scenario of two builds writes two files, with `-before` and `-after` in their names. `dump`
    writes only the first or second of two builds or heap dumps. A file that holds something else
    is replaced only with `force`.
    """
    stem = f"{scenario}-{dump}" if dump else scenario
    path = Path(out or f"{stem}.pftrace")
    dumps = {path: dump}
    if dump is None and scenario in SCENARIOS and SCENARIOS[scenario].two_builds:
        name, dot, extensions = path.name.partition(".")
        dumps = {
            path.parent / f"{name}-{build}{dot}{extensions}": number
            for number, build in enumerate(("before", "after"), 1)
        }
    made = {file: synthesize(scenario, seed, number) for file, number in dumps.items()}
    contents = {file: _encoded(trace.data, file) for file, trace in made.items()}
    for file in [file for file, data in contents.items() if _needs_writing(file, data, force)]:
        write_atomic(file, contents[file])
    return [SyntheticTrace(file, trace.planted) for file, trace in made.items()]


def _needs_writing(path: Path, data: bytes, force: bool) -> bool:
    if not path.exists():
        return True
    if not path.is_file():
        raise CasekitError(f"{path}: not a regular file. Give --out the name of a file.")
    if path.stat().st_size == len(data) and path.read_bytes() == data:
        return False
    if not force:
        raise CasekitError(
            f"{path}: exists and holds something else. "
            "Choose another name with --out, or replace it with --force."
        )
    return True


def _encoded(data: bytes, path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return data
    # The header of gzip.compress varies with the version of Python, and GzipFile's does not.
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
        file.write(data)
    return packed.getvalue()
