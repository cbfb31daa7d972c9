"""Calling into an implementation, plain or async."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import threading
from bdb import BdbQuit
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._values.errors import AdapterError, Crash

if TYPE_CHECKING:
    from pytest_flowbudget._harness.event_loop import EventLoop

_NEVER_AWAITABLE = (type(None), bool, int, float, str, dict)


class Caller:
    """Plain and async calls share one set of context variables, as in one task of a program."""

    def __init__(
        self, implementation: Implementation, on_return: Callable[[], None] = lambda: None
    ) -> None:
        self._implementation = implementation
        self._on_return = on_return
        self._variables = contextvars.copy_context()
        # Held by the outermost call. The others come from listeners.
        self._outermost = threading.Lock()
        self._loop: EventLoop | None = None

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """The function's result. Whatever it raises comes out as a `Crash`."""
        is_outermost = self._outermost.acquire(blocking=False)
        try:
            if is_outermost:
                result = self._variables.run(function, *args, **kwargs)
            else:
                result = function(*args, **kwargs)
            if type(result) not in _NEVER_AWAITABLE and _is_pending(result):
                return self._await(result, is_outermost)
            return result
        except (KeyboardInterrupt, AdapterError, Crash):
            raise
        except BdbQuit:  # `q` at a breakpoint is no fault of the implementation's.
            raise KeyboardInterrupt from None
        except BaseException as error:
            if str(error).startswith("fill in ") and not isinstance(error, AssertionError):
                raise self._implementation.mistake(str(error).split("\n")[0]) from None
            raise Crash(error) from None
        finally:
            if is_outermost:
                self._outermost.release()
                self._on_return()

    @contextlib.contextmanager
    def entered(self, value: Any) -> Iterator[Any]:
        """Enter and exit the value if it is a context manager. Gives what entering gave."""
        for enter, leave in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
            if hasattr(type(value), enter):
                inside = self(getattr(value, enter))
                try:
                    yield inside
                except BaseException:
                    with contextlib.suppress(Crash):  # The first failure is the one to report.
                        self(getattr(value, leave), None, None, None)
                    raise
                self(getattr(value, leave), None, None, None)
                return
        yield value

    def close(self) -> None:
        if self._loop:
            self._loop.close()

    def _await(self, awaitable: Awaitable[Any], is_outermost: bool) -> Any:
        from pytest_flowbudget._harness.event_loop import EventLoop  # asyncio is slow to import.

        self._loop = self._loop or EventLoop(self._variables)
        return self._loop.wait_for(awaitable, is_outermost=is_outermost)


def is_context_manager(value: object) -> bool:
    return hasattr(type(value), "__enter__") or hasattr(type(value), "__aenter__")


def _is_pending(value: object) -> bool:
    # A signal may be awaitable too, but awaiting it would wait for the abort.
    return inspect.isawaitable(value) and not hasattr(value, "aborted")
