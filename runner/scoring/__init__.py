"""Grading stored trials: the judge, the reader, labels and indicators."""
