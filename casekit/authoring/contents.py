"""What a trace holds, in words."""

import json
from dataclasses import dataclass
from functools import cached_property

from casekit.authoring.recipe import shared_sql
from casekit.engine.evaluate import CachedTrace
from casekit.engine.sql import select

_COUNTS = {
    "processes": "SELECT count(*) FROM process WHERE pid > 0",
    "scheduling events": "SELECT count(*) FROM sched",
    "slices": "SELECT count(*) FROM slice",
    "slices on threads": "SELECT count(*) FROM slice JOIN thread_track t ON t.id = track_id",
    "binder slices": "SELECT count(*) FROM slice WHERE category = 'binder'",
    "frame timeline entries": "SELECT count(*) FROM actual_frame_timeline_slice",
    "GPU slices or kernels": "SELECT (SELECT count(*) FROM gpu_slice) + count(*) FROM slice "
    "WHERE category = 'kernel'",
    "counter tracks": "SELECT count(*) FROM counter_track",
    "GPU counters with samples": "SELECT count(*) FROM gpu_counter_track t "
    "WHERE EXISTS (SELECT 1 FROM counter WHERE track_id = t.id)",
    "process memory counter tracks": "SELECT count(*) FROM track WHERE name GLOB 'mem.*'",
    "CPU stack samples": "SELECT (SELECT count(*) FROM cpu_profile_stack_sample) + count(*) "
    "FROM perf_sample",
    "Java heap dumps": "SELECT count(DISTINCT graph_sample_ts) FROM heap_graph_object",
    "heap profile records": "SELECT count(*) FROM heap_profile_allocation",
    "log messages": "SELECT count(*) FROM android_logs",
}

_PROFILES = ("CPU stack samples", "Java heap dumps", "heap profile records")

_EXAMPLES = {
    "processes": "SELECT p.name FROM process p JOIN thread USING (upid) WHERE p.name != ''",
    "slices": "SELECT name FROM slice WHERE name GLOB '*[A-Za-z]*'",
    "counters": "SELECT name FROM track WHERE id IN (SELECT track_id FROM counter) AND name != ''",
}

_ANDROID = """
SELECT EXISTS (SELECT 1 FROM metadata WHERE name GLOB 'android_*')
  OR EXISTS (SELECT 1 FROM process WHERE name = 'system_server')
  OR EXISTS (SELECT 1 FROM thread WHERE name IN ('RenderThread', 'surfaceflinger'))
  OR EXISTS (SELECT 1 FROM slice WHERE name = 'Choreographer#doFrame')
  OR EXISTS (SELECT 1 FROM heap_graph_class WHERE name GLOB 'android.*')
"""

_SYNTHETIC = """
SELECT count(*) FROM metadata WHERE name = 'unique_session_name' AND str_value GLOB 'synthetic *'
"""


@dataclass(frozen=True)
class Contents:
    trace: CachedTrace
    seconds: float
    is_android: bool
    is_synthetic: bool
    counts: dict[str, int]

    @property
    def is_only_a_profile(self) -> bool:
        """A heap dump or a file of samples, which nobody takes for a system trace."""
        has_profile = any(self.counts[what] for what in _PROFILES)
        return has_profile and not (self.counts["slices"] or self.counts["scheduling events"])

    @property
    def targets(self) -> tuple[str, ...]:
        """The apps that the recording was made for, as far as it tells."""
        return tuple(str(row[0]) for row in self.trace.query(shared_sql("target")).rows)

    @property
    def main_app(self) -> str | None:
        """The first of the targets, or else the app whose main thread is busiest drawing."""
        if self.targets:
            return self.targets[0]
        apps = self.trace.query(select(shared_sql("ui_apps"), ["name"], 1)).rows
        return str(apps[0][0]) if apps and apps[0][0] else None

    @cached_property
    def description(self) -> str:
        """The contents in sentences, for a judge, who cannot open the trace."""
        counts = self.counts
        held = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
        lacked = ", ".join(what for what, count in counts.items() if not count)
        platform = "is from Android" if self.is_android else "has no mark of Android"
        sentences = [f"It spans {self.seconds:.2f} s and {platform}."]
        sentences += [f"It holds {held}."] * bool(held) + [f"It has no {lacked}."] * bool(lacked)
        for what, sql in _EXAMPLES.items():
            rows = self.trace.query(f"{sql} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 4").rows
            names = ", ".join(json.dumps(str(row[0])[:60], ensure_ascii=False) for row in rows)
            sentences += [f"Among its {what}: {names}."] * bool(names)
        return " ".join(sentences)


def read_contents(trace: CachedTrace) -> Contents:
    parts = ["SELECT trace_dur()", _ANDROID, _SYNTHETIC, *_COUNTS.values()]
    columns = ", ".join(f"({part}) AS c{index}" for index, part in enumerate(parts))
    duration, android, synthetic, *counts = (
        int(cell or 0) for cell in trace.query(f"SELECT {columns}").rows[0]
    )
    return Contents(
        trace,
        duration / 1e9,
        bool(android),
        bool(synthetic),
        dict(zip(_COUNTS, counts, strict=True)),
    )
