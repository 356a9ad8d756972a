"""Moved to runner.scoring.ending."""

from runner.scoring.ending import custom_pattern, exposure, grader_seen

__all__ = ["custom_pattern", "exposure", "grader_seen"]
