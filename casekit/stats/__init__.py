"""Intervals and sequential tests."""
