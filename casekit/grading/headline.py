"""Moved to casekit.grading.names."""

from casekit.grading.names import without_signature

__all__ = ["without_signature"]
