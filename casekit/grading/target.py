"""Moved to casekit.grading.check."""

from casekit.grading.check import Target

__all__ = ["Target"]
