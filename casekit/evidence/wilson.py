"""The interval for one case's rate. Trials of several cases are not independent enough for it."""

import math

_Z = 1.959963984540054


def wilson(successes: float, trials: int) -> tuple[float, float]:
    """The 95% score interval."""
    if not trials:
        return 0.0, 1.0
    centre = successes + _Z**2 / 2
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    scale = trials + _Z**2
    return max(0.0, (centre - half) / scale), min(1.0, (centre + half) / scale)


def described_rate(count: int, trials: int) -> str:
    low, high = wilson(count, trials)
    return f"{count} of {trials} trials (95% interval {low:.0%} to {high:.0%})"
