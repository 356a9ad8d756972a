"""Measurements as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.timing import Timing


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterable[str]:
    """Line by line, so that a row shows as soon as it is measured."""
    yield _line(heading)
    yield "|---" * len(heading) + "|"
    yield from map(_line, rows)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def spent(timing: Timing) -> str:
    wall = f"{timing.wall * 1e3:.0f} ms" if timing.wall < 1 else f"{timing.wall:.2f} s"
    return f"{wall}, {timing.peak_mib:.0f} MiB"


def met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def size(count: int) -> str:
    unit, factor = next((u, f) for u, f in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)) if count >= f)
    return f"{count / factor:g} {unit}"
