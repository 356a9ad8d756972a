"""`python -m benchmarks`: prints the figures of docs/performance.md."""

import argparse
import os
import platform
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import fleet, goals, growth, large, peers
from benchmarks.bench import FULL, TINY, Bench, scratch_folder
from benchmarks.tables import markdown
from casekit.engine.compiled import compiled_file
from casekit.errors import CasekitError
from tests.support.parts import SHARED

GOALS = {
    "large": large.large,
    "largest": large.largest,
    "first": large.first_query,
    "trials": peers.trials,
    "regrade": peers.regrade,
    "transcripts": goals.grade,
    "input": goals.large_input,
    "validate": goals.validate_uncached,
    "unchanged": goals.validate_unchanged,
    "start": goals.start_up,
    "new": goals.new,
    "mine": goals.mine,
}
TABLES = (
    (("work", "takes", "against", "result", "goal"), GOALS),
    (growth.HEADING, {"growth": growth.growth}),
    (fleet.HEADING, {"fleet": fleet.fleet}),
)


def _arguments() -> argparse.Namespace:
    names = [name for _, benchmarks in TABLES for name in benchmarks]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--traces",
        type=Path,
        default=SHARED / "traces",
        metavar="DIR",
        help="real traces (default: %(default)s)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=[name for name in names if name != "fleet"],
        metavar="NAME",
        help="of %(choices)s (default: all but fleet)",
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        type=Path,
        default=[],
        metavar="DIR",
        help="folders with the programs inspect and promptfoo (default: PATH)",
    )
    parser.add_argument("--tiny", action="store_true", help="only see that the benchmarks run")
    arguments = parser.parse_args()
    if not arguments.traces.is_dir():
        parser.error(f"{arguments.traces}: no such folder. Give a folder of traces with --traces.")
    return arguments


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}. "
        f"Load average at the start: {os.getloadavg()[0]:.1f}."
    )


def _lines(bench: Bench, only: Sequence[str]) -> Iterator[str]:
    yield _machine()
    for heading, benchmarks in TABLES:
        if chosen := [measure for name, measure in benchmarks.items() if name in only]:
            yield ""
            yield from markdown(heading, (row for measure in chosen for row in measure(bench)))


def main() -> None:
    arguments = _arguments()
    with scratch_folder() as folder:
        sizes, folders = TINY if arguments.tiny else FULL, [*map(Path.resolve, arguments.peers)]
        bench = Bench(folder, arguments.traces.resolve(), sizes, folders)
        compiled_file(wide=False)
        try:
            for line in _lines(bench, arguments.only):
                print(line, flush=True)
        except CasekitError as error:
            sys.exit(error.message)


main()
