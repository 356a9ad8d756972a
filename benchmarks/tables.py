"""Measurements as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.timing import Timing

Row = tuple[str, ...]


def at_most(goal: float | None, work: str, ours: Timing, baseline: str, theirs: Timing) -> Row:
    ratio = ours.wall / theirs.wall
    against = (f"at most {goal:g}×", met(ratio <= goal)) if goal else ("", "")
    return work, spent(ours), baseline, spent(theirs), f"{ratio:.2f}×", *against


def faster(goal: float, work: str, ours: Timing, baseline: str, theirs: Timing) -> Row:
    ratio = theirs.wall / ours.wall
    result = f"{ratio:.1f}× faster", f"at least {goal:g}×", met(ratio >= goal)
    return work, spent(ours), baseline, spent(theirs), *result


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


def met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def size(count: int) -> str:
    unit, factor = next((u, f) for u, f in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)) if count >= f)
    return f"{count / factor:.3g} {unit}"
