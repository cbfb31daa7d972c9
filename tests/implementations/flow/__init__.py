"""Flow engines. `engine.py` is the correct one that most of the others change."""

from .engine import Engine

__all__ = ["Engine"]
