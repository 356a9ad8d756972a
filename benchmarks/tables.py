"""Measurements as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.timing import Timing

Row = tuple[str, ...]


def at_most(most: float, work: str, ours: Timing, baseline: str, theirs: Timing) -> Row:
    ratio = ours.wall / theirs.wall
    against = f"{baseline}: {duration(theirs.wall)}"
    return work, spent(ours), against, f"{ratio:.2f}×", goal(f"≤{most:g}×", ratio <= most)


def faster(least: float, work: str, ours: Timing, baseline: str, theirs: Timing) -> Row:
    ratio = theirs.wall / ours.wall
    against = f"{baseline}: {duration(theirs.wall)}"
    return work, spent(ours), against, f"{ratio:.1f}× faster", goal(f"≥{least:g}×", ratio >= least)


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterable[str]:
    """Line by line, so that a row shows as soon as it is measured."""
    yield _line(heading)
    yield "|---" * len(heading) + "|"
    yield from map(_line, rows)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def spent(timing: Timing) -> str:
    return f"{duration(timing.wall)} (CPU {duration(timing.cpu)})"


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.999 else f"{seconds:.3g} s"


def goal(words: str, is_met: bool) -> str:
    return words if is_met else f"{words}, **not met**"


def size(count: int) -> str:
    unit, factor = next((u, f) for u, f in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)) if count >= f)
    return f"{count / factor:.3g} {unit}"
