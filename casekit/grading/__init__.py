"""Grading what an agent did."""
