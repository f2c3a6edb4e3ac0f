"""Metrics, significance tests and baselines."""
