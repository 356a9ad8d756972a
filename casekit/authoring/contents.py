"""What a trace holds, in words."""

from dataclasses import dataclass

from casekit.engine.trace import Trace

_COUNTS = {
    "processes": "SELECT count(*) FROM process WHERE pid > 0",
    "scheduling slices": "SELECT count(*) FROM sched",
    "slices on threads": "SELECT count(*) FROM slice JOIN thread_track t ON t.id = track_id",
    "slices in all": "SELECT count(*) FROM slice",
    "binder slices": "SELECT count(*) FROM slice WHERE category = 'binder'",
    "frame timeline entries": "SELECT count(*) FROM actual_frame_timeline_slice",
    "GPU slices or kernels": "SELECT (SELECT count(*) FROM gpu_slice) + count(*) FROM slice "
    "WHERE category = 'kernel'",
    "counter tracks in all": "SELECT count(*) FROM counter_track",
    "GPU counter tracks": "SELECT count(*) FROM gpu_counter_track",
    "process memory counter tracks": "SELECT count(*) FROM track WHERE name GLOB 'mem.*'",
    "CPU stack samples": "SELECT (SELECT count(*) FROM cpu_profile_stack_sample) + count(*) "
    "FROM perf_sample",
    "Java heap dumps": "SELECT count(DISTINCT graph_sample_ts) FROM heap_graph_object",
    "heap profile records": "SELECT count(*) FROM heap_profile_allocation",
    "log messages": "SELECT count(*) FROM android_logs",
}

_ANDROID = """
SELECT EXISTS (SELECT 1 FROM metadata WHERE name GLOB 'android_*')
  OR EXISTS (SELECT 1 FROM process WHERE name = 'system_server')
  OR EXISTS (SELECT 1 FROM thread WHERE name IN ('RenderThread', 'surfaceflinger'))
"""

_SYNTHETIC = """
SELECT count(*) FROM metadata WHERE name = 'unique_session_name' AND str_value GLOB 'synthetic *'
"""


@dataclass(frozen=True)
class Contents:
    seconds: float
    is_android: bool
    is_synthetic: bool
    counts: dict[str, int]

    def __str__(self) -> str:
        held = ", ".join(f"{what} ({count:,})" for what, count in self.counts.items() if count)
        lacked = ", ".join(what for what, count in self.counts.items() if not count)
        platform = "is from Android" if self.is_android else "shows no sign of Android"
        return (
            f"It spans {self.seconds:.2f} s and {platform}. It holds {held or 'next to nothing'}."
            + (f" It has none of these: {lacked.replace(' in all', '')}." if lacked else "")
        )


def read_contents(trace: Trace) -> Contents:
    parts = ["SELECT trace_dur()", _ANDROID, _SYNTHETIC, *_COUNTS.values()]
    columns = ", ".join(f"({part}) AS c{index}" for index, part in enumerate(parts))
    duration, android, synthetic, *counts = (
        int(cell or 0) for cell in trace.query(f"SELECT {columns}").rows[0]
    )
    return Contents(
        duration / 1e9, bool(android), bool(synthetic), dict(zip(_COUNTS, counts, strict=True))
    )
