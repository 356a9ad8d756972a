"""Moved to casekit.checks.graders."""

from casekit.checks.graders import PARTIAL_LEAK, UNTESTED

__all__ = ["PARTIAL_LEAK", "UNTESTED"]
