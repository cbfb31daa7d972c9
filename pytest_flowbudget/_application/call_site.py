"""Where in the application a request was made."""

import asyncio
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType

from pytest_flowbudget._provider.exchange import CallSite

_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")),
    str(Path(__file__).parent.parent),
    "<",
)


def find_call_site(root: Path, test_thread: threading.Thread) -> CallSite | None:
    """The innermost frame of the user's own code, with its file relative to `root` if it can be."""
    for frame in _frames(test_thread):
        code = frame.f_code
        if file := _users_file(code.co_filename, root):
            # A lambda or a comprehension is known by the function that it is in.
            names = [name for name in code.co_qualname.split(".") if not name.startswith("<")]
            return CallSite(file, frame.f_lineno, names[-1] if names else code.co_name)
    return None


def _frames(test_thread: threading.Thread) -> Iterator[FrameType]:
    """A framework may send from a task or a thread of its own, while the user's code waits."""
    yield from _stack(sys._getframe())
    with suppress(RuntimeError):  # No loop is running.
        for task in asyncio.all_tasks():
            yield from reversed(list(_awaiting(task.get_coro())))
    yield from _stack(sys._current_frames().get(test_thread.ident or 0))


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _awaiting(coroutine: object) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = getattr(coroutine, "cr_await", None)


@cache
def _users_file(name: str, root: Path) -> str | None:
    path = Path(name)
    if name.startswith(_NOT_THE_USERS) or {"site-packages", "dist-packages"} & set(path.parts):
        return None
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else name
