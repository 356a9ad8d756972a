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
    return f"{_duration(timing.wall)} (CPU {_duration(timing.cpu)}, {timing.peak_mib:.0f} MiB)"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def size(count: int) -> str:
    unit, factor = next((u, f) for u, f in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)) if count >= f)
    return f"{count / factor:g} {unit}"
