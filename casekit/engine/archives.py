"""Traces inside gzip, zip and tar files."""

import codecs
import gzip
import os
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO

Stream = IO[bytes] | BufferedIOBase

GZIP, ZIP, ZSTD = b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd"
BAD_ARCHIVE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)
_TAR, _TAR_AT = b"ustar", 257


@contextmanager
def open_content(path: Path) -> Iterator[Stream]:
    """What to give the engine, which stumbles over what zip programs and editors add to a trace."""
    with ExitStack() as stack:
        stream: Stream = stack.enter_context(path.open("rb"))
        if _peek(stream).startswith(ZIP):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if len(members := _members(archive)) == 1:
                stream = stack.enter_context(_open_member(archive, members[0]))
        stream.seek(0)
        if _peek(stream).startswith(codecs.BOM_UTF8):
            stream.seek(len(codecs.BOM_UTF8))
        yield stream


def unpacked(stream: Stream) -> Iterator[Stream]:
    """Each file in `stream` that is not an archive itself."""
    head = _peek(stream)
    if head.startswith(GZIP):
        with gzip.GzipFile(fileobj=stream, mode="rb") as content:
            yield from unpacked(content)
    elif head.startswith(ZIP):
        with zipfile.ZipFile(stream) as archive:
            for member in _members(archive):
                with _open_member(archive, member) as file:
                    yield from unpacked(file)
    elif head.startswith(_TAR, _TAR_AT):
        with tarfile.TarFile(fileobj=stream) as tar:
            for entry in filter(None, map(tar.extractfile, tar)):
                yield from unpacked(entry)
    else:
        yield stream


def unpacked_size(path: Path) -> int:
    """An estimate, from what an archive says of itself. 0 for what cannot be read."""
    with suppress(OSError, ValueError, NotImplementedError, *BAD_ARCHIVE):
        size, head = path.stat().st_size, head_of(path) if path.is_file() else b""
        if head.startswith(ZIP):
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


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return _peek(file)


def _peek(stream: Stream) -> bytes:
    head = stream.read(_TAR_AT + len(_TAR))
    stream.seek(0)
    return head


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(("._", ".DS_Store"))
    ]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:
        raise zipfile.BadZipFile("it is encrypted, or packed by an unknown method") from error
