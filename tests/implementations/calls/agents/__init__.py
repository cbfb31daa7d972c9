"""Limits in an agent that runs its own loop."""
