"""What the harness needs of an implementation that lives in a child process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol


class Output(Protocol):
    @property
    def size(self) -> int: ...

    def take(self) -> str: ...


class Remote(Protocol):
    # Entered while the child starts, which may take longer than a call.
    starting: Callable[[], AbstractContextManager[None]]

    @property
    def stderr(self) -> Output: ...

    def interrupt(self) -> None: ...

    def end_scenario(self) -> None: ...

    def stop(self) -> object: ...
