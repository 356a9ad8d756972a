"""Moved to compare.py."""

from runner.cli.compare import report

__all__ = ["report"]
