"""A large trace, made of copies of an Android trace laid end to end."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

_REPEATED = {"ftrace_events", "process_stats", "sys_stats", "android_log"}
_FRAME_ID = re.compile(r"(doFrame|DrawFrames?|resynced to) (\d+)")


def write_long_trace(source: Path, out: Path, size: int) -> Path:
    """Only the first copy has an app start, and no frame id comes twice, as in a real recording."""
    data = source.read_bytes()
    whole = Trace(packet=_packets(gzip.decompress(data) if source.suffix == ".gz" else data))
    copy = Trace(packet=[p for p in whole.packet if any(map(p.HasField, _REPEATED))])
    timed: list[Any] = [event for p in whole.packet for event in (p, *p.ftrace_events.event)]
    times = [each.timestamp for each in timed if each.timestamp]
    step = max(times) - min(times) + 10**6
    events: list[Any] = [
        e for p in copy.packet for e in (p, *p.ftrace_events.event, *p.android_log.events)
    ]
    events = [event for event in events if event.timestamp]
    compact = [p.ftrace_events.compact_sched for p in copy.packet]
    deltas = [each for c in compact for each in (c.switch_timestamp, c.waking_timestamp) if each]
    marks = [e.print for p in copy.packet for e in p.ftrace_events.event if e.HasField("print")]
    for mark in marks:
        mark.buf = re.sub("launch(ing|Observer)", r"resume\1", mark.buf)
    frames = [mark for mark in marks if _FRAME_ID.search(mark.buf)]
    with out.open("wb") as file:
        file.write(whole.SerializeToString())
        while file.tell() < size:
            for event in events:
                event.timestamp += step
            for each in deltas:
                each[0] += step
            for mark in frames:
                mark.buf = _FRAME_ID.sub(lambda m: f"{m[1]} {int(m[2]) + 10**5}", mark.buf)
            file.write(copy.SerializeToString())
    return out


def _packets(data: bytes) -> Iterator[Any]:
    for packet in Trace.FromString(data).packet:
        packed = packet.compressed_packets
        yield from _packets(zlib.decompress(packed)) if packed else [packet]
