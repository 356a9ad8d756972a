"""What is wrong with a trace file, where the engine would say too little or nothing."""

import gzip
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from casekit.engine.errors import TraceError
from casekit.engine.framing import GZIP, Framing, framing_of

COPY_AGAIN = "Copy or record the trace again."
USE_NEWER = "pass a newer trace processor with --trace-processor"
_ZIP, _ZSTD = b"PK\x03\x04", b"\x28\xb5\x2f\xfd"
_LFS_POINTER = b"version https://git-lfs"
_LONGEST_STAND_IN = 1024
_BAD_ARCHIVE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


def absence(path: Path) -> str | None:
    """Why there is no content at `path`, which may be missing or only stand for a file."""
    download = "The content is kept outside the repository: download it"
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            return f"this is {kind}. Name a file."
        with path.open("rb", buffering=0) as file:
            small = file.read() if status.st_size < _LONGEST_STAND_IN else b""
    except FileNotFoundError:
        if Path(f"{path}.sha256").is_file():
            return (
                f"no such file, only its placeholder {path.name}.sha256. {download} "
                "(in a Perfetto checkout, with `tools/test_data download`)."
            )
        return "no such file. Check the path."
    except OSError as error:
        return f"{error.strerror}. Check the path and its permissions."
    if small.startswith(_LFS_POINTER):
        return "this is a Git LFS pointer, not the file itself. Run `git lfs pull`."
    if small and path.suffix == ".sha256":
        if path.with_suffix("").exists():
            return f"this is only the hash of {path.stem}. Name that file in its place."
        return f"this is only a placeholder for {path.stem}. {download}."
    return None


def check_before_loading(path: Path) -> None:
    if reason := absence(path):
        raise TraceError(reason, path)
    if not (head := _head(path)):
        raise TraceError(f"the file is empty. {COPY_AGAIN}", path)
    if head == _ZIP and not zipfile.is_zipfile(path):
        raise TraceError(f"the zip archive is cut off. {COPY_AGAIN}", path)


def check_after_loading(path: Path, framed: Collection[object], version: str) -> None:
    """`framed` names the files that the engine read as rows of records: a zip's, or any one."""
    try:
        framings = set(_framings(path, framed))
    except _BAD_ARCHIVE as error:
        raise TraceError(_damaged(str(error)), path) from error
    if Framing.BROKEN in framings:
        raise TraceError(_damaged("it ends in the middle of a record"), path)
    major = version.removeprefix("v").partition(".")[0]
    if Framing.WHOLE_WITH_ZSTD in framings and major.isdigit() and int(major) < 58:
        raise TraceError(
            f"its packets are compressed with zstd, and trace processor {version} would skip "
            f"them. They need v58: {USE_NEWER}.",
            path,
        )


def why_refused(path: Path, said: str, version: str) -> str:
    """What to tell the user, given what the engine said when it refused `path`."""
    said = " ".join(said.rpartition("Error message: ")[2].split())
    if "Unknown trace type" not in said:
        return _damaged(f"trace processor {version} says: {said}")
    if _head(path) == _ZSTD:
        return (
            f"this is compressed with zstd, which trace processor {version} does not read. "
            f"Unpack it with `zstd -d`, or {USE_NEWER}."
        )
    return (
        f"this is not in a format that trace processor {version} reads. Check that it is a trace. "
        f"For a format that came later, such as pprof, {USE_NEWER}."
    )


def unpacked_size(path: Path) -> int:
    """An estimate, from what an archive says of itself. 0 for what cannot be read."""
    with suppress(OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        size, head = path.stat().st_size, _head(path) if path.is_file() else b""
        if head == _ZIP:
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist())
        if head.startswith(GZIP):
            with path.open("rb") as file:
                file.seek(-4, os.SEEK_END)
                (stated,) = struct.unpack("<I", file.read(4))
            # A cut-off file ends in any four bytes.
            return max(size, min(int(stated), 30 * size))
        return size
    return 0


def _damaged(sign: str) -> str:
    return f"the file is cut off or damaged ({sign}). {COPY_AGAIN}"


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _framings(path: Path, framed: Collection[object]) -> Iterator[Framing]:
    if framed and _head(path) != _ZIP:
        with path.open("rb") as file:
            yield framing_of(file)
    elif framed:
        with zipfile.ZipFile(path) as archive:
            for name in set(archive.namelist()).intersection(framed):
                with archive.open(name) as member:
                    yield framing_of(member)
