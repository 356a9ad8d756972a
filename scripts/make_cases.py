"""Write the shipped suite again: `python -m scripts.make_cases`.

The traces in traces/ are synthetic. The negative control in cases/ is written by hand, and is
left alone.
"""

from pathlib import Path
from typing import NamedTuple

from casekit.api.authoring import new
from casekit.api.synth import synth_trace
from casekit.authoring.recipe import BUILT_IN

ROOT = Path(__file__).parent.parent


class Source(NamedTuple):
    """What a shipped case is made from."""

    recipe: str
    scenario: str
    seed: int = 1
    trap: bool = False


_NAMED = {
    "anr-reasons": Source("anr", "anr"),
    "why-slow-start": Source("why-slow-start", "why-slow"),
    "why-slow-frame": Source("why-slow-frame", "why-slow-frame", seed=2),
    "startup-query": Source("why-slow-start", "startup-query"),
    "serial-initializers": Source("why-slow-start", "serial-initializers"),
    "main-thread-cost": Source("main-thread-cost", "main-thread-cost"),
    "frame-section": Source("main-thread-cost", "frame-section"),
    "tap-io": Source("main-thread-cost", "tap-io"),
    "what-changed": Source("what-changed", "what-changed"),
    "nothing-changed": Source("what-changed", "what-changed", seed=5),
    "thread-per-request": Source("what-changed-threads", "thread-per-request"),
    "claim-frames": Source("claim-frames", "claim"),
    "claim-cpu-wait": Source("claim-cpu-wait", "claim"),
    "claim-cpu-time": Source("claim-cpu-time", "claim"),
    "claim-memory": Source("claim-memory", "claim", seed=5),
}
_TRAPS = {
    "no-startup-trap": Source("startup", "desktop-gpu", trap=True),
    "no-anr-trap": Source("anr", "quiet", trap=True),
    "no-jank-trap": Source("jank", "quiet", trap=True),
    "no-scheduling-trap": Source("cpu-top-thread", "memory-peak", trap=True),
    "one-heap-dump-trap": Source("heap-diff", "heap-retained", trap=True),
}
_OTHER_RECIPES = {path.stem for path in BUILT_IN.glob("[!_]*.yaml")} - {
    source.recipe for source in _NAMED.values()
}

CASES = {**{name: Source(name, name) for name in sorted(_OTHER_RECIPES)}, **_NAMED, **_TRAPS}
"""By id. A recipe that is not listed above gets a case from the scenario of its own name."""


def write_traces(root: Path) -> dict[str, list[Path]]:
    """Write the traces under `root`, and return those of each case."""
    traces = {}
    for case_id, (_, scenario, seed, _) in CASES.items():
        name = scenario if seed == 1 else f"{scenario}-{seed}"
        out = root / "traces" / f"synthetic-{name}.pftrace.gz"
        traces[case_id] = [t.path for t in synth_trace(scenario, seed=seed, out=out, force=True)]
    return traces


def write_cases(root: Path, traces: dict[str, list[Path]]) -> None:
    for case_id, (recipe, _, _, trap) in CASES.items():
        new(case_id, trace=traces[case_id], recipe=recipe, trap=trap, force=True, suite=root)


if __name__ == "__main__":
    write_cases(ROOT, write_traces(ROOT))
