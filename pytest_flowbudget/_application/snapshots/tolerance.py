"""How far the figures of a snapshot may move."""

import math
import warnings
from fractions import Fraction
from typing import Any

from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.text import brief


class Tolerance:
    """A fraction of each recorded figure, either way. A move of exactly that much is accepted."""

    def __init__(self, fraction: float = 0) -> None:
        __tracebackhide__ = True
        if not is_number(fraction) or not math.isfinite(fraction) or fraction < 0:
            raise ValueError(
                f"tolerance is {brief(fraction)}, but must be a number, zero or more: "
                "0.05 lets each figure move by 5%"
            )
        if fraction > 1:
            meant = f"for {fraction:g}%, write {fraction / 100:g}"
            warnings.warn(f"tolerance={fraction:g} is {fraction:.0%}; {meant}", stacklevel=3)
        self._fraction = _as_written(fraction)

    def accepts(self, old: Any, new: Any) -> bool:
        if old == new:
            return True
        if isinstance(old, dict) and isinstance(new, dict):
            figures = old.keys() - {"id"}  # An id is a name, even if it is a number.
            return (
                old.keys() == new.keys()
                and old.get("id") == new.get("id")
                and all(self.accepts(old[key], new[key]) for key in figures)
            )
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and all(map(self.accepts, old, new))
        if not all(is_number(figure) and math.isfinite(figure) for figure in (old, new)):
            return False
        return abs(_as_written(new) - _as_written(old)) <= self._fraction * _as_written(old)


def _as_written(number: float) -> Fraction:
    """In binary, 1.05 - 1 is more than 0.05."""
    return Fraction(str(number))
