"""Tracebacks that show the implementation's frames, and none of the kit's."""

import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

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


def their_frames(frames: Iterable[traceback.FrameSummary]) -> str:
    theirs = [frame for frame in frames if not frame.filename.startswith(_OUR_FRAMES)]
    return "".join(traceback.format_list(theirs[-_MOST_FRAMES:]))


def their_traceback(error: BaseException) -> str:
    ending = getattr(error, "stack", None)
    if not isinstance(ending, str):
        ending = "".join(traceback.format_exception_only(error))
    frames = their_frames(traceback.extract_tb(error.__traceback__))
    return (frames + shortened(ending, _LONGEST_ERROR)).rstrip()
