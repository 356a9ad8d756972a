"""What is wrong with a trace file that the engine would misreport, or not report at all."""

import gzip
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from casekit.engine.errors import TraceError
from casekit.engine.limits import MIB
from casekit.files import shown

Stream = IO[bytes] | BufferedIOBase

COPY_AGAIN = "Copy or record the trace again."
_GZIP, _ZIP, _ZSTD = b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd"
_LFS_POINTER = b"version https://git-lfs"
_PACKET = 0x0A
_LONGEST_HEADER = 11


def refusal(path: Path, reason: str) -> TraceError:
    return TraceError(f"{shown(path)}: {reason}")


def absence(path: Path) -> str | None:
    """Why `path` does not hold an input's content, where it is missing or only stands for it."""
    placeholder = "The content is kept outside the repository: download it"
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        if path.suffix == ".sha256" and status.st_size < 1024:
            if path.with_suffix("").exists():
                return f"this is only the hash of {path.stem}. Name that file in its place."
            return f"this is only a placeholder for {path.stem}. {placeholder}."
        if status.st_size < 1024 and path.read_bytes().startswith(_LFS_POINTER):
            return "this is a Git LFS pointer, not the file itself. Run `git lfs pull`."
    except FileNotFoundError:
        if os.path.exists(f"{path}.sha256"):  # noqa: PTH110
            return (
                f"no such file, only its placeholder {path.name}.sha256. {placeholder} "
                "(in a Perfetto checkout, with `tools/test_data download`)."
            )
        return "no such file. Check the path."
    except OSError as error:
        return f"{error.strerror}. Check the path and its permissions."
    return None


def check_before_loading(path: Path) -> None:
    if reason := absence(path):
        raise refusal(path, reason)
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise refusal(path, f"this is {kind}. Name a trace file.")
    try:
        head = _head(path)
    except OSError as error:
        raise refusal(path, f"{error.strerror}. Check its permissions.") from error
    if not head:
        raise refusal(path, f"the file is empty. {COPY_AGAIN}")
    if head == _ZIP and not zipfile.is_zipfile(path):
        raise refusal(path, f"the zip archive is cut off. {COPY_AGAIN}")


def is_zstd(path: Path) -> bool:
    return _head(path) == _ZSTD


def unpacked_size(path: Path) -> int:
    """An estimate, which reads only what the archive says of itself."""
    with suppress(OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        size, head = path.stat().st_size, _head(path) if path.is_file() else b""
        if head == _ZIP:
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist())
        if head.startswith(_GZIP):
            with path.open("rb") as file:
                file.seek(-4, os.SEEK_END)
                (stated,) = struct.unpack("<I", file.read(4))
            # A cut-off file ends in any four bytes.
            return max(size, min(int(stated), 30 * size))
        return size
    return 0


def check_whole(path: Path, proto_names: Collection[str | None]) -> None:
    """Refuse a cut-off proto trace, which the engine loads in silence and answers wrongly.

    `proto_names` are the files that the engine read as protos: members, if `path` is a zip.
    """
    try:
        if _head(path) != _ZIP:
            with path.open("rb") as file:
                whole = not proto_names or _packets_are_whole(file)
        else:
            with zipfile.ZipFile(path) as archive:
                members = [name for name in archive.namelist() if name in proto_names]
                whole = all(_member_is_whole(archive, name) for name in members)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise refusal(path, f"the archive is cut off or damaged ({error}). {COPY_AGAIN}") from error
    if not whole:
        raise refusal(path, f"the trace is cut off in the middle of a packet. {COPY_AGAIN}")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _member_is_whole(archive: zipfile.ZipFile, name: str) -> bool:
    with archive.open(name) as member:
        return _packets_are_whole(member)


def _packets_are_whole(stream: Stream) -> bool:
    """Whether the last packet ends where the file does. True for what is not a row of packets."""
    head = stream.read(2)
    stream.seek(0)
    if head == _GZIP:
        with gzip.GzipFile(fileobj=stream) as unpacked:
            return _packets_are_whole(unpacked)
    data, at = b"", 0
    while True:
        more = stream.read(4 * MIB)
        data, at = data[at:] + more, max(0, at - len(data))
        end = len(data) - _LONGEST_HEADER if more else len(data)
        try:
            while at < end:
                if data[at] != _PACKET:
                    return True
                at = _end_of_packet(data, at)
        except IndexError:
            return False
        if not more:
            return at == len(data)


def _end_of_packet(data: bytes, at: int) -> int:
    length = shift = 0
    while True:
        at += 1
        length |= (data[at] & 0x7F) << shift
        if data[at] < 0x80:
            return at + 1 + length
        shift += 7
