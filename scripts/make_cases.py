"""Write the shipped suite again: `python -m scripts.make_cases`.

The traces in traces/ are synthetic. The negative control in cases/ is written by hand, and is
left alone.
"""

from pathlib import Path

from casekit.authoring.recipe import BUILT_IN
from casekit.cli import main

ROOT = Path(__file__).parent.parent

_RECIPES = sorted(path.stem for path in BUILT_IN.glob("[!_]*.yaml"))
_IDS = {"anr": "anr-reasons"}

CASES: dict[str, tuple[str, tuple[str, ...]]] = {
    **{_IDS.get(name, name): (name, ("--recipe", name)) for name in _RECIPES},
    "no-startup-trap": ("desktop-gpu", ("--recipe", "startup", "--trap")),
    "no-anr-trap": ("quiet", ("--recipe", "anr", "--trap")),
    "no-jank-trap": ("quiet", ("--recipe", "jank", "--trap")),
    "no-scheduling-trap": ("memory-peak", ("--recipe", "cpu-top-thread", "--trap")),
    "one-heap-dump-trap": ("heap-retained", ("--recipe", "heap-diff", "--trap")),
}
"""For each id, the scenario of its trace and the arguments of `casekit new`."""


def trace_of(scenario: str, root: Path) -> Path:
    return root / "traces" / f"synthetic-{scenario}.pftrace.gz"


def write_cases(root: Path) -> None:
    for case_id, (scenario, arguments) in CASES.items():
        trace = ["--trace", str(trace_of(scenario, root))]
        main(
            ["new", case_id, *trace, *arguments, "--force", f"--suite={root}"],
            standalone_mode=False,
        )


if __name__ == "__main__":
    for scenario in dict.fromkeys(scenario for scenario, _ in CASES.values()):
        out = str(trace_of(scenario, ROOT))
        main(["synth", scenario, "--out", out, "--force"], standalone_mode=False)
    write_cases(ROOT)
