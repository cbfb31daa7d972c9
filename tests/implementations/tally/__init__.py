"""Tallies. `budget.py` is the correct one that most of the others change."""

from .budget import Budget, Controller, TallyAdapter

__all__ = ["Budget", "Controller", "TallyAdapter"]
