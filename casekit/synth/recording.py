"""A trace being written: its packets, its seeded random numbers and its protobuf encoding."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2

# Protobuf makes these classes at run time, so they have no types to check.
protos: Any = perfetto_trace_pb2

US = 1_000
MS = 1_000_000
SECOND = 1_000_000_000
KIB = 1024

# Neither the scenario nor the seed is in the label: an agent could work out the answer from them.
LABEL = "synthetic trace made by casekit"
_KERNEL_SEQUENCE = 1
_VARINT, _DELIMITED = 0, 2

Message = Mapping[int, "Field | Sequence[Field]"]
Field = int | str | bytes | Message


class Recording:
    """Times are whole nanoseconds since boot."""

    def __init__(self, scenario: str, seed: int, dump: int | None = None) -> None:
        self.seed = seed
        self.dump = dump
        self.random = Random(f"{scenario} {seed}")
        self.start = self.random.randint(600, 90_000) * SECOND + self.random.randrange(SECOND)
        self._trace = protos.Trace()
        self._ftrace: defaultdict[int, list[Any]] = defaultdict(list)
        self._lost = range(0)
        self._config = self.packet(self.start).trace_config
        self._config.unique_session_name = LABEL
        self._config.buffers.add(size_kb=65536)
        clocks = self.packet(self.start).clock_snapshot.clocks
        for clock in ("BOOTTIME", "MONOTONIC", "MONOTONIC_COARSE"):
            clock_id = protos.BuiltinClock.Value(f"BUILTIN_CLOCK_{clock}")
            clocks.add(clock_id=clock_id, timestamp=self.start)

    def ms(self, low: float, high: float) -> int:
        """A duration between two bounds that are given in milliseconds."""
        return self.random.randint(round(low * MS), round(high * MS))

    def share(self, whole: int, low: int, high: int) -> int:
        """Between `low` and `high` percent of `whole`."""
        return self.random.randint(whole * low // 100, whole * high // 100)

    def dump_times(self) -> list[tuple[int, int]]:
        """The index and time of both heap dumps, or of the one that was asked for."""
        times = [self.start + self.ms(200, 900), self.start + self.ms(30_000, 60_000)]
        return [(index, ts) for index, ts in enumerate(times) if self.dump in (None, index + 1)]

    def enable(self, data_source: str, **config: Any) -> None:
        """Name a data source in the trace's config, which is how a reader knows it was on."""
        self._config.data_sources.add(config={"name": data_source, **config})

    def packet(self, ts: int, sequence: int = _KERNEL_SEQUENCE, **fields: Any) -> Any:
        return self._trace.packet.add(timestamp=ts, trusted_packet_sequence_id=sequence, **fields)

    def ftrace(self, cpu: int, ts: int, tid: int, **event: Any) -> None:
        self._ftrace[cpu].append(protos.FtraceEvent(timestamp=ts, pid=tid, **event))

    def lose_ftrace(self, start: int, end: int) -> None:
        """Drop the kernel's events between two times, and flag the loss as a full buffer does."""
        self._lost = range(start, end)

    def to_bytes(self) -> bytes:
        kernel = protos.Trace()
        for cpu, events in sorted(self._ftrace.items()):
            events.sort(key=lambda event: event.timestamp)
            bundles: list[dict[str, Any]] = [{"event": events}]
            if self._lost:
                before = [event for event in events if event.timestamp < self._lost.start]
                after = [event for event in events if event.timestamp >= self._lost.stop]
                bundles = [{"event": before}, {"event": after, "lost_events": True}]
            for bundle in bundles:
                kernel.packet.add(
                    trusted_packet_sequence_id=_KERNEL_SEQUENCE,
                    ftrace_events={"cpu": cpu, **bundle},
                )
        return b"".join(part.SerializeToString() for part in (self._trace, kernel))


def encode(message: Message) -> bytes:
    """Encode a message that the `perfetto` package has no class for.

    Keys are field numbers, and a list repeats its field. Integers are not negative.
    """
    return b"".join(
        _field(number, item)
        for number, value in message.items()
        for item in ([value] if isinstance(value, int | str | bytes | Mapping) else value)
    )


def packed(numbers: Sequence[int]) -> bytes:
    return b"".join(map(_varint, numbers))


def _field(number: int, value: Field) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    if isinstance(value, str):
        value = value.encode()
    elif isinstance(value, Mapping):
        value = encode(value)
    return _varint(number << 3 | _DELIMITED) + _varint(len(value)) + value


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)
