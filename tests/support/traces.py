"""Tiny traces whose content a test chooses, and an executable that speaks as a native engine."""

import json
import shlex
import sys

from tests.support.parts import ROOT


def json_trace(path, *slices):
    """Each slice is a name and a duration in microseconds. They follow one another."""
    events = [
        {"name": name, "ph": "X", "pid": 1, "tid": 1, "ts": 10**9 * index, "dur": dur}
        for index, (name, dur) in enumerate(slices)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    # The embedded engine does not decode \u escapes.
    text = json.dumps({"traceEvents": events}, ensure_ascii=False).replace(r"\u001b", "\x1b")
    path.write_text(text, "utf-8")
    return path


def field(number, value):
    """One protobuf field: a whole number, or bytes."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def packet(*fields):
    return field(1, field(10, 1) + b"".join(fields))


def proto_trace(slices=20, lost_events=False):
    """The bytes of a trace of atrace slices named `work`, one in each packet."""

    def bundle(index):
        marks = ((1000 * index + 1, b"B|7|work\n"), (1000 * index + 501, b"E|7\n"))
        events = [field(2, field(1, ts) + field(2, 7) + field(3, field(2, m))) for ts, m in marks]
        return packet(field(1, field(1, 0) + b"".join(events) + field(3, int(lost_events))))

    return b"".join(map(bundle, range(slices)))


def stdio_engine(path, version="v52.0"):
    """An executable that serves the real, embedded engine as `trace_processor --stdiod` does."""
    server = ROOT / "tests" / "support" / "stdio_engine.py"
    command = shlex.join([sys.executable, str(server), version])
    path.write_text(f'#!/bin/sh\n{command} "$@"\n')
    path.chmod(0o755)
    return path


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
