"""What the engine's own statistics say about a trace. Intact traces have errors too."""

from collections.abc import Mapping
from dataclasses import dataclass

# Events from before the start are stale in one recording. In an archive they may be all of another.
STATS_SQL = """
SELECT name, sum(value) FROM stats
WHERE value > 0 AND (severity IN ('error', 'data_loss')
  OR name = 'ftrace_packet_before_tracing_start'
    AND (SELECT count(*) FROM __intrinsic_trace_file WHERE trace_type = 'proto') > 1)
GROUP BY name ORDER BY name
"""

ESCAPES_SQL = r"""
SELECT 1 FROM slice WHERE name GLOB '*\u[0-9a-fA-F][0-9a-fA-F][0-9a-fA-F][0-9a-fA-F]*' LIMIT 1
"""

_LOSSES = {
    "ftrace_cpu_has_data_loss": "kernel events were lost during recording",
    "traced_buf_trace_writer_packet_loss": "packets were lost during recording",
    "ftrace_packet_before_tracing_start": "merging the archive's recordings dropped events",
    "hprof_class_errors": "the heap dump is cut off or damaged",
    "heap_graph_non_finalized_graph": "a heap dump is incomplete",
    "heap_graph_missing_packet": "part of a heap dump was lost during recording",
    "heapprofd_buffer_overran": "the heap profile stopped early",
    "heapprofd_missing_packet": "part of a heap profile was lost during recording",
}


@dataclass(frozen=True)
class Health:
    stats: Mapping[str, int]
    """The rows of STATS_SQL."""
    undecoded_names: bool
    """Names from a JSON trace still hold its escapes, as v52 leaves them."""

    @property
    def losses(self) -> list[str]:
        """Signs that data is missing, so that a count may be low and an absence proves nothing."""
        return [f"{meaning} ({name})" for name, meaning in _LOSSES.items() if name in self.stats]

    @property
    def damaged(self) -> bool:
        return bool(self.losses)

    @property
    def warnings(self) -> list[str]:
        """A line for each loss, and one for all the lesser errors."""
        lines = [f"{loss}, so results may be incomplete" for loss in self.losses]
        lesser = [f"{name} {count:,}" for name, count in self.stats.items() if name not in _LOSSES]
        if lesser:
            lines.append(f"some events were not imported ({', '.join(lesser)})")
        if self.undecoded_names:
            lines.append(r"some names still hold JSON escapes such as \u003c, which v58 decodes")
        return lines
