"""Benchmarks of the real commands, as ratios to baselines that are timed in the same run."""
