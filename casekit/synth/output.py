"""A synthetic trace as a file, and what was planted in it as text."""

import gzip
import io
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from casekit.errors import CasekitError
from casekit.files import write_atomic
from casekit.synth.recording import MS


def save(trace: bytes, path: Path, force: bool = False) -> None:
    """Write the trace, gzipped if the name says so. A file that has it already is left alone."""
    data = _gzipped(trace) if path.suffix.lower() == ".gz" else trace
    if path.exists():
        if not path.is_file():
            raise CasekitError(f"{path}: not a regular file. Give --out the name of a file.")
        if path.stat().st_size == len(data) and path.read_bytes() == data:
            return
        if not force:
            raise CasekitError(
                f"{path}: exists and holds something else. "
                "Choose another name with --out, or replace it with --force."
            )
    write_atomic(path, data)


def _gzipped(data: bytes) -> bytes:
    # The header of gzip.compress varies with the version of Python, and GzipFile's does not.
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
        file.write(data)
    return packed.getvalue()


def describe(planted: Mapping[str, Any]) -> str:
    text = yaml.safe_dump(_readable(planted), sort_keys=False, width=1000)
    return textwrap.indent(text.rstrip(), "  ")


def _readable(value: Any) -> Any:
    """The same data, with nanoseconds as milliseconds."""
    if isinstance(value, tuple):
        return [_readable(item) for item in value]
    if isinstance(value, Mapping):
        return {
            key.removesuffix("_ns"): f"{v / MS:.3f} ms" if key.endswith("_ns") else _readable(v)
            for key, v in value.items()
        }
    return value
