"""Small synthetic Perfetto traces, each with a planted fault whose facts are known without SQL."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from casekit.errors import CasekitError
from casekit.synth.recording import Recording
from casekit.synth.scenarios import (
    anr,
    frames,
    gpu,
    java_heap,
    memory,
    misleading,
    profiles,
    scrolling,
    stalls,
    startup,
    threads,
)


@dataclass(frozen=True)
class Scenario:
    summary: str
    plant: Callable[[Recording], Any]
    two_dumps: bool = False
    two_builds: bool = False
    """It makes two traces, of an app before and after a change."""


@dataclass(frozen=True)
class Synthetic:
    """A trace and its facts. `planted` is a frozen dataclass that the scenario defines."""

    data: bytes
    planted: Any


SCENARIOS = {
    "anr": Scenario("Two apps hit ANRs of different types.", anr.anr),
    "startup": Scenario("A cold start with one slow phase.", startup.startup),
    "startup-states": Scenario("A start that waits for CPUs and sleeps.", startup.startup_states),
    "jank": Scenario("An app with janky frames of several types.", frames.jank),
    "cpu-top-thread": Scenario("A busy thread, and one with a like name.", threads.cpu_top_thread),
    "binder": Scenario("A slow binder call on an app's main thread.", threads.binder),
    "lock-contention": Scenario("A long wait for a Java monitor.", threads.lock_contention),
    "cpu-hotspot": Scenario("CPU samples with one hot function.", profiles.cpu_hotspot),
    "heap-retained": Scenario("A Java heap that one class retains.", java_heap.heap_retained),
    "heap-diff": Scenario("Two Java heap dumps and a leak.", java_heap.heap_diff, two_dumps=True),
    "native-heap": Scenario(
        "Two heapprofd dumps and a leak.", profiles.native_heap, two_dumps=True
    ),
    "memory-peak": Scenario("An app whose resident memory spikes.", memory.memory_peak),
    "gc": Scenario("Garbage collections, one of them long.", memory.gc),
    "gpu-busy": Scenario("A GPU that is starved (odd seeds) or saturated (even).", gpu.gpu_busy),
    "top-slices": Scenario("Slices of several names inside a wrapper.", threads.top_slices),
    "desktop-gpu": Scenario("For traps: a desktop GPU trace with no startup.", gpu.desktop_gpu),
    "quiet": Scenario("For traps: an Android trace in which nothing goes wrong.", frames.quiet),
    "why-slow": Scenario(
        "A start held up by work, I/O, a worker, binder or a lock.", stalls.why_slow
    ),
    "why-slow-frame": Scenario("One frame held up in the same ways.", stalls.why_slow_frame),
    "startup-query": Scenario("A query on the main thread at start.", stalls.startup_query),
    "serial-initializers": Scenario(
        "Many short steps in a row at start.", stalls.serial_initializers
    ),
    "main-thread-cost": Scenario(
        "One long section on the main thread.", scrolling.main_thread_cost
    ),
    "frame-section": Scenario("A small section on every frame.", scrolling.frame_section),
    "tap-io": Scenario("I/O on the main thread on each tap.", scrolling.tap_io),
    "what-changed": Scenario(
        "Two builds: one section changes, or none.", scrolling.what_changed, two_builds=True
    ),
    "thread-per-request": Scenario(
        "Two builds: a pool, then a thread for each request.",
        scrolling.thread_per_request,
        two_builds=True,
    ),
    "claim": Scenario("Four measurements that a tempting method gets wrong.", misleading.claim),
    "partial-memory": Scenario("Frames, but none of the app's memory.", misleading.partial_memory),
    "partial-cut-off": Scenario("A freeze that outlasts the trace.", misleading.partial_cut_off),
    "partial-data-loss": Scenario("A slow frame amid lost events.", misleading.partial_data_loss),
    "partial-wall-time": Scenario("Slices with no CPU time.", misleading.partial_wall_time),
}


def synthesize(scenario: str, seed: int = 1, dump: int | None = None) -> Synthetic:
    """Make a trace. The same arguments always give the same bytes.

    `dump` keeps only the first (1) or second (2) of two heap dumps. Of two builds it chooses the
    one before (1) or after (2, the default).
    """
    if scenario not in SCENARIOS:
        hint = "".join(f" Did you mean {n}?" for n in get_close_matches(scenario, SCENARIOS, n=1))
        raise CasekitError(f"No scenario is named {scenario!r}.{hint} `casekit synth` lists them.")
    able = [name for name, entry in SCENARIOS.items() if entry.two_dumps or entry.two_builds]
    if dump is not None and (scenario not in able or dump not in (1, 2)):
        raise CasekitError(
            f"{scenario} has no dump {dump}. --dump is 1 or 2, for {', '.join(able)}."
        )
    recording = Recording(scenario, seed, dump)
    planted = SCENARIOS[scenario].plant(recording)
    return Synthetic(recording.to_bytes(), planted)
