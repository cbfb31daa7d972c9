"""Telling a slip of the pen in an adapter from a fault in what it translates for."""

import difflib
import inspect
import traceback
from collections.abc import Callable
from typing import Any


def is_a_typo(error: BaseException, member: Callable[..., Any]) -> bool:
    """It must arise in the member's own file: deeper down, the library raised it."""
    code = getattr(inspect.unwrap(member), "__code__", None)
    frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not code or not frames or frames[-1].co_filename != code.co_filename:
        return False
    if isinstance(error, NameError | ImportError):
        return True
    if isinstance(error, AttributeError) and error.name:
        return frames[-1] is code or bool(difflib.get_close_matches(error.name, dir(error.obj)))
    if isinstance(error, KeyError):  # A key that is spelt out, and not one that it was given.
        return frames[-1] is code and any(key in code.co_consts for key in error.args)
    return isinstance(error, TypeError) and frames[-1] is code
