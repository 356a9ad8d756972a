"""Small synthetic Perfetto traces, each with a planted fault whose facts are known without SQL."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from casekit.errors import CasekitError
from casekit.synth.recording import Recording
from casekit.synth.scenarios import anr, frames, gpu, java_heap, memory, profiles, startup, threads


@dataclass(frozen=True)
class Scenario:
    summary: str
    plant: Callable[[Recording], Any]
    two_dumps: bool = False


@dataclass(frozen=True)
class Synthetic:
    """`planted` is a frozen dataclass of the scenario's own."""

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
}


def synthesize(scenario: str, seed: int = 1, dump: int | None = None) -> Synthetic:
    """The same arguments always give the same bytes.

    `dump` keeps only the first (1) or second (2) of two heap dumps. What was planted is the same.
    """
    if scenario not in SCENARIOS:
        hint = "".join(f" Did you mean {n}?" for n in get_close_matches(scenario, SCENARIOS, n=1))
        raise CasekitError(f"No scenario is named {scenario!r}.{hint} `casekit synth` lists them.")
    if dump and not SCENARIOS[scenario].two_dumps:
        able = " and ".join(name for name, entry in SCENARIOS.items() if entry.two_dumps)
        raise CasekitError(f"{scenario} does not have two dumps. --dump is for {able}.")
    recording = Recording(scenario, seed, dump)
    planted = SCENARIOS[scenario].plant(recording)
    return Synthetic(recording.to_bytes(), planted)
