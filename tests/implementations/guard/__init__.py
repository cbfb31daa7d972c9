"""Guards. `guard.py` is the correct one that most of the others change."""

from .guard import Guard, GuardAdapter

__all__ = ["Guard", "GuardAdapter"]
