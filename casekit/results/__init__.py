"""Stored trials and baselines: their records, their folders and their keys."""
