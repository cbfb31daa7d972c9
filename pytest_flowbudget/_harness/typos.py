"""Telling a slip of the pen in an adapter from a fault in what it translates for."""

import difflib
import inspect
import traceback
from collections.abc import Callable
from types import CodeType
from typing import Any


def is_misspelt(error: BaseException, member: Callable[..., Any]) -> bool:
    """A name that does not exist. It must be in the member's own file, and not in the library."""
    if not _where_raised(error, member):
        return False
    if isinstance(error, AttributeError) and error.name:
        return bool(difflib.get_close_matches(error.name, dir(error.obj)))
    return isinstance(error, NameError | ImportError)


def is_a_typo(error: BaseException, member: Callable[..., Any]) -> bool:
    """For a member that only translates, and so has no logic of its own to go wrong."""
    if is_misspelt(error, member):
        return True
    code = _where_raised(error, member)
    if not code or code is not inspect.unwrap(member).__code__:
        return False
    if isinstance(error, KeyError):  # A key that is spelt out, and not one that it was given.
        return any(key in code.co_consts for key in error.args)
    return isinstance(error, TypeError) or isinstance(error, AttributeError) and bool(error.name)


def _where_raised(error: BaseException, member: Callable[..., Any]) -> CodeType | None:
    """The function that raised it, if that is in the member's file."""
    own = getattr(inspect.unwrap(member), "__code__", None)
    frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[-1] if own and frames and frames[-1].co_filename == own.co_filename else None
