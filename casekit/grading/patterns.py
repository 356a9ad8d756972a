"""Users' patterns: Python `re` syntax, run with a time limit."""

from functools import lru_cache

import regex

from casekit.grading.check import GraderFault

TIME_LIMIT = 2.0
"""Seconds for one pattern on one text."""


@lru_cache(maxsize=4096)
def compiled(pattern: str, flags: str = "") -> regex.Pattern[str]:
    """Of `flags`, `i` and `s` act, as in Perfetto's runner."""
    bits = (regex.IGNORECASE if "i" in flags else 0) | (regex.DOTALL if "s" in flags else 0)
    try:
        return regex.compile(pattern, bits | regex.VERSION0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise GraderFault(f"/{pattern}/ does not compile: {error}") from error


def spans(
    pattern: str, text: str, flags: str = "", limit: float = TIME_LIMIT
) -> list[tuple[int, int]]:
    """Every non-overlapping match."""
    try:
        return [found.span() for found in compiled(pattern, flags).finditer(text, timeout=limit)]
    except TimeoutError as error:
        raise _too_slow(pattern, limit) from error


def matches(pattern: str, text: str, flags: str = "", limit: float = TIME_LIMIT) -> bool:
    try:
        return compiled(pattern, flags).search(text, timeout=limit) is not None
    except TimeoutError as error:
        raise _too_slow(pattern, limit) from error


def _too_slow(pattern: str, limit: float) -> GraderFault:
    return GraderFault(f"/{pattern}/ was stopped after {limit:g} s: it backtracks too much")
