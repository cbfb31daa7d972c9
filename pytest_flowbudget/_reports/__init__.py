"""Verdicts, baselines and reports."""
