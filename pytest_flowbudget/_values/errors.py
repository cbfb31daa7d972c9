"""The ways in which a check can end early."""

import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pytest_flowbudget import conformance
from pytest_flowbudget._values.text import shortened

_PACKAGE = Path(__file__).parent.parent
_PLUMBING = ("asyncio", "concurrent", "contextlib.py", "importlib", "threading.py")
_OUR_FRAMES = (
    *(str(_PACKAGE / part) for part in ("_harness", "_kinds", "_running", "_wire", "signals.py")),
    str(Path(conformance.__file__).parent),
    *(str(Path(sysconfig.get_path("stdlib"), part)) for part in _PLUMBING),
    "<frozen ",
)
_MOST_FRAMES = 12
_LONGEST_ERROR = 3000


class InputError(Exception):
    """A file or an argument that cannot be used. The message says where, and why."""


class AdapterError(InputError):
    """The adapter is at fault, not the implementation behind it."""

    def __init__(self, adapter: str, problem: str) -> None:
        super().__init__(f"adapter {adapter}: {problem}")
        self.problem = problem


class Unsupported(Exception):
    """The check needs something that the implementation does not have."""

    def __init__(self, why: str, *, optional: bool = False) -> None:
        super().__init__(why)
        self.optional = optional


class NoVerdict(Exception):
    """Ends a check as an error that names no requirement: a time-out, an exit, a flood of output.

    `scenario` is the stored form of the one that was playing, for a replay.
    """

    def __init__(self, story: str, scenario: dict[str, Any] | None = None) -> None:
        super().__init__(story)
        self.scenario = scenario


class Halt(BaseException):
    """Thrown into a running implementation. Not an `Exception`, which it might swallow."""

    def __init__(self, why: str, *, costly: bool = True, stack: str = "") -> None:
        super().__init__(why)
        self.costly = costly
        # Where it was, beyond what the traceback shows: in other threads, or another process.
        self.stack = stack


class Timeout(Halt):
    pass


class Crash(Exception):
    """The implementation raised, exited or had to be halted."""

    def __init__(self, error: BaseException) -> None:
        self.error = error
        self.halted = isinstance(error, Halt)
        # Running it again would cost another time-out, so it is neither probed nor shrunk.
        self.costly = isinstance(error, Halt) and error.costly
        super().__init__(self.summary)

    @property
    def summary(self) -> str:
        return str(self.error) if self.halted else f"raised {error_name(self.error)}"

    @property
    def story(self) -> str:
        return f"it {self.summary}\n{their_traceback(self.error)}".rstrip()


def error_name(error: object) -> str:
    name = getattr(error, "name", None)
    is_label = isinstance(name, str) and not isinstance(
        error, AttributeError | NameError | ImportError
    )
    return str(name) if is_label else type(error).__name__


def their_frames(frames: Iterable[traceback.FrameSummary]) -> str:
    theirs = [frame for frame in frames if not frame.filename.startswith(_OUR_FRAMES)]
    return "".join(traceback.format_list(theirs[-_MOST_FRAMES:]))


def their_traceback(error: BaseException) -> str:
    """The traceback without the kit's frames."""
    ending = getattr(error, "stack", None)
    if not isinstance(ending, str):
        ending = "".join(traceback.format_exception_only(error))
    frames = their_frames(traceback.extract_tb(error.__traceback__))
    return (frames + shortened(ending, _LONGEST_ERROR)).rstrip()
