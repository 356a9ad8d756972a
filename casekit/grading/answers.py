"""Moved to casekit.oracle.answers."""

from casekit.oracle.answers import fabricated_answer, oracle_answer

__all__ = ["fabricated_answer", "oracle_answer"]
