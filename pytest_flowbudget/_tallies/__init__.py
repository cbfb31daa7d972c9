"""Tallies: operations, played against a small model."""
