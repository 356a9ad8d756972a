"""Small synthetic Perfetto traces, each with a planted fault whose facts are known without SQL."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from casekit.synth.recording import Recording
from casekit.synth.scenarios import anr, gpu, startup

DEFAULT_SEED = 1


@dataclass(frozen=True)
class Scenario:
    summary: str
    plant: Callable[[Recording], Any]


@dataclass(frozen=True)
class Synthetic:
    """`planted` is a frozen dataclass of the scenario's own."""

    data: bytes
    planted: Any


SCENARIOS = {
    "anr": Scenario("Two apps hit ANRs of different types.", anr.anr),
    "startup": Scenario("A cold start with one slow phase.", startup.startup),
    "startup-states": Scenario(
        "A cold start whose main thread runs, waits for a CPU and sleeps.", startup.startup_states
    ),
    "gpu-busy": Scenario("A GPU that is starved (odd seeds) or saturated (even).", gpu.gpu_busy),
    "desktop-gpu": Scenario("For traps: a desktop GPU trace with no startup.", gpu.desktop_gpu),
}


def synthesize(scenario: str, seed: int = DEFAULT_SEED) -> Synthetic:
    """The same scenario and seed always give the same bytes."""
    recording = Recording(scenario, seed)
    planted = SCENARIOS[scenario].plant(recording)
    return Synthetic(recording.to_bytes(), planted)
