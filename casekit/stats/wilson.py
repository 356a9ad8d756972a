"""Moved to estimates.py."""

from casekit.stats.estimates import described_rate, wilson

__all__ = ["described_rate", "wilson"]
