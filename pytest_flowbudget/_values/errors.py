"""The ways in which a check can end early."""

from typing import Any

from pytest_flowbudget._values.tracebacks import their_traceback

# Begins the reason why streams were not tested, which another mode of the adapter can make good.
NEVER_STREAMED = "it never streamed"
# The reason where that costs nothing.
DOES_NOT_STREAM = "it does not stream here"
# The reason for a requirement about a kind of limit that the implementation lacks.
DOES_NOT_BIND = "it has no such limit"
# Begins the reason of a check that has seen another fault in its way.
HIDDEN_BY = "hidden by "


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

    def __init__(self, message: str, scenario: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.scenario = scenario


class Halt(BaseException):
    """Thrown into a running implementation. Not an `Exception`, which it might swallow."""

    def __init__(self, why: str, *, hung_or_exited: bool = True, stack: str = "") -> None:
        super().__init__(why)
        self.hung_or_exited = hung_or_exited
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
        self.hung_or_exited = isinstance(error, Halt) and error.hung_or_exited
        super().__init__(self.summary)

    @property
    def summary(self) -> str:
        return str(self.error) if self.halted else f"raised {error_name(self.error)}"

    @property
    def message(self) -> str:
        return f"it {self.summary}\n{their_traceback(self.error)}".rstrip()


def error_name(error: object) -> str:
    name = getattr(error, "name", None)
    is_label = isinstance(name, str) and not isinstance(
        error, AttributeError | NameError | ImportError
    )
    return str(name) if is_label else type(error).__name__
