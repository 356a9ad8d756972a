"""What is wrong with a trace file. The engine loads a cut-off one in silence."""

import struct
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from os import SEEK_END
from pathlib import Path

from casekit.engine.archives import ZIP, ZSTD, Stream, head_of, unpacked
from casekit.engine.errors import TraceError
from casekit.suite.case import Scalar

_TAIL = 4096
_HPROF = b"JAVA PROFILE 1.0."
_HPROF_HEADER = 31
_HPROF_RECORD = struct.Struct(">5xI")
_PACKET = 0x0A
_ZSTD_PACKETS = b"\xaa\x08"
"""The tag of `TracePacket.zstd_compressed_packets`."""
_FIXED_BYTES = {1: 8, 5: 4}
_LONGEST_HEADER = 32
_CHUNK = 4 << 20


class Framing(Enum):
    WHOLE = auto()
    """Or in a format that has no records to walk."""
    WHOLE_WITH_ZSTD = auto()
    BROKEN = auto()


Skip = Callable[[bytes, int, int], tuple[int, bool]]
"""Passes the records that start from here to there. Gives their end, and whether any is zstd."""


def framing_of(stream: Stream, kinds: Mapping[Scalar, Scalar]) -> Framing:
    """Whether a file ends where its last record does.

    `kinds` has, by their sizes, the formats that the engine found. Text can start with anything.
    """
    head = stream.read(len(_HPROF))
    stream.seek(0)
    if head == _HPROF:
        return _walk(stream, _skip_records, _HPROF_HEADER)
    if head.lower().startswith((b"<!doctype html", b"<html")):
        return Framing.WHOLE if b"</html>" in _tail(stream).lower() else Framing.BROKEN
    if head.lstrip().startswith(b"[") and "json" in kinds.values():
        # A JSON array of events need not be closed.
        closed = _tail(stream).rstrip(b", \t\r\n\0").endswith((b"}", b"]"))
        return Framing.WHOLE if closed or kinds.get(stream.tell()) != "json" else Framing.BROKEN
    if head.startswith(bytes([_PACKET])):
        framing = _walk(stream, _skip_packets, 0)
        return framing if kinds.get(stream.seek(0, SEEK_END), "proto") == "proto" else Framing.WHOLE
    return Framing.WHOLE


def _tail(stream: Stream) -> bytes:
    stream.seek(max(0, stream.seek(0, SEEK_END) - _TAIL))
    return stream.read()


def _walk(stream: Stream, skip: Skip, at: int) -> Framing:
    data, whole = b"", Framing.WHOLE
    while True:
        more = stream.read(_CHUNK)
        data, at = data[at:] + more, max(0, at - len(data))
        try:
            at, zstd = skip(data, at, len(data) - _LONGEST_HEADER if more else len(data))
        except (LookupError, struct.error):
            return Framing.BROKEN
        if zstd:
            whole = Framing.WHOLE_WITH_ZSTD
        if not more:
            return whole if at == len(data) else Framing.BROKEN


def _skip_records(data: bytes, at: int, end: int) -> tuple[int, bool]:
    while at < end:
        at += _HPROF_RECORD.size + _HPROF_RECORD.unpack_from(data, at)[0]
    return at, False


def _skip_packets(data: bytes, at: int, end: int) -> tuple[int, bool]:
    zstd = False
    while at < end:
        if data[at] != _PACKET:
            at = _skip_field(data, at)
            continue
        length, at = data[at + 1], at + 2
        if length > 0x7F:
            length, at = _varint(data, at - 1)
        if length and data[at] == _ZSTD_PACKETS[0]:
            zstd = zstd or data.startswith(_ZSTD_PACKETS, at)
        at += length
    return at, zstd


def _skip_field(data: bytes, at: int) -> int:
    """The engine passes over fields that are not packets, and so over padding."""
    tag, at = _varint(data, at)
    if tag == 0:
        return at
    if tag & 7 not in (0, 2):
        return at + _FIXED_BYTES[tag & 7]
    value, at = _varint(data, at)
    return at + value if tag & 7 else at


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise LookupError


COPY_AGAIN = "Copy or record the trace again."
_USE_NEWER = "pass a newer trace processor with --trace-processor"

FILES_SQL = """
SELECT trace_type, size FROM __intrinsic_trace_file WHERE trace_type NOT IN ('gzip', 'zip', 'tar')
"""


def check_complete(path: Path, files: Sequence[Sequence[Scalar]], version: str) -> None:
    """`files` are the rows of FILES_SQL. Raises one of BAD_ARCHIVE too."""
    kinds = {size: kind for kind, size in files}
    with path.open("rb") as file:
        framings = {framing_of(content, kinds) for content in unpacked(file)}
    if Framing.BROKEN in framings:
        raise TraceError(damaged("it ends in the middle of a record"), path)
    major = version.removeprefix("v").partition(".")[0]
    if Framing.WHOLE_WITH_ZSTD in framings and major.isdigit() and int(major) < 58:
        raise TraceError(
            f"its packets are compressed with zstd, and trace processor {version} would skip "
            f"them. They need v58: {_USE_NEWER}.",
            path,
        )


def why_refused(path: Path, said: str, version: str) -> str:
    """What to tell the user, given what the engine said when it refused `path`."""
    said = " ".join(said.rpartition("Error message: ")[2].split())
    if "Unknown trace type" not in said:
        return damaged(f"trace processor {version} says: {said}")
    head = head_of(path)
    if head.startswith(ZSTD):
        return (
            f"this is compressed with zstd, which trace processor {version} does not read. "
            f"Unpack it with `zstd -d`, or {_USE_NEWER}."
        )
    if head.startswith(ZIP):
        return (
            f"the zip archive holds a file or a folder that trace processor {version} does not "
            "read as a trace. Unpack it, and name the trace."
        )
    return (
        f"this is not in a format that trace processor {version} reads. Check that it is a trace. "
        f"For a format that came later, such as pprof, {_USE_NEWER}."
    )


def damaged(sign: str) -> str:
    return f"the file is cut off or damaged ({sign}). {COPY_AGAIN}"
