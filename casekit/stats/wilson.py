"""The interval for one case's rate. Trials of several cases are not independent enough for it."""

import math

Z = 1.959963984540054
"""The normal quantile of a 95% interval."""


def wilson(successes: float, trials: int) -> tuple[float, float]:
    """The 95% score interval."""
    if not trials:
        return 0.0, 1.0
    centre = successes + Z**2 / 2
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    scale = trials + Z**2
    return max(0.0, (centre - half) / scale), min(1.0, (centre + half) / scale)


def described_rate(count: int, trials: int) -> str:
    low, high = wilson(count, trials)
    return f"{count} of {trials} trials (95% interval {low:.0%} to {high:.0%})"
