"""From what the user typed to an implementation."""

import importlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path
from typing import NoReturn

import psutil

from pytest_flowbudget._harness.exits import exit_guarded
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.importing import Origin, import_adapter
from pytest_flowbudget._harness.watchdog import Watchdog
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._values.errors import AdapterError, Crash, Halt

_ATTRIBUTE = re.compile(r"(.+):([^\W\d][\w.]*)")
_FORMS = (
    "Give reference, pkg.module[:attr], path/file.py[:attr], 'cmd:COMMAND LINE', "
    "'agent:COMMAND LINE', or a name from pytest_flowbudget_adapters"
)


def load_all(
    sources: Iterable[str], named: Mapping[str, object], timeout_s: float | None
) -> list[Implementation]:
    """Each with a name of its own, which is safe in a node id."""
    implementations: list[Implementation] = []
    try:
        for source in dict.fromkeys(sources):
            for implementation in load(source, named, timeout_s).in_each_mode():
                name = re.sub(r"[^\w.-]", "_", implementation.name)
                taken = {earlier.name for earlier in implementations}
                numbered = (f"{name}{number}" for number in range(2, len(taken) + 3))
                implementation.name = next(n for n in (name, *numbered) if n not in taken)
                implementations.append(implementation)
    except BaseException:
        close_all(implementations)
        raise
    return implementations


def close_all(implementations: Iterable[Implementation]) -> None:
    for implementation in implementations:
        if implementation.child:
            implementation.child.stop()


def load(
    source: str, named: Mapping[str, object], timeout_s: float | None = None
) -> Implementation:
    def halt(why: str) -> NoReturn:
        raise Halt(why)

    def overdue() -> NoReturn:
        halt(f"timed out after {watchdog.start_up_s:.3g} s (see --flowbudget-timeout)")

    if source.startswith("cmd:") and source not in named:
        from pytest_flowbudget._running.remote_adapter import connect

        return connect(source, timeout_s)
    watchdog = Watchdog(timeout_s)
    try:
        with exit_guarded(halt), watchdog.watching(watchdog.start_up_s, overdue):
            threads = _thread_count()
            implementation = _load(source, named)
    except Halt as error:
        raise AdapterError(source, f"while loading, {Crash(error).message}") from None
    implementation.may_be_forked = _thread_count() <= threads
    if source not in named:
        implementation.reload = partial(load_in, os.getcwd(), source, dict, timeout_s)
    return implementation


def load_in(
    folder: str, source: str, named: Callable[[], Mapping[str, object]], timeout_s: float | None
) -> Implementation:
    with chdir(folder):
        return load(source, named(), timeout_s)


def _thread_count() -> int:
    """With those of C libraries, which `threading` does not know."""
    return psutil.Process().num_threads()


def _load(source: str, named: Mapping[str, object]) -> Implementation:
    if source in named:
        return Implementation(named[source], source, KINDS)
    if source == "reference":
        reference = importlib.import_module("pytest_flowbudget.reference")
        return Implementation(reference, source, KINDS)
    for kind in KINDS:
        if made := kind.adapter_from(source):
            return Implementation(*made, KINDS, source)
    match = _ATTRIBUTE.fullmatch(source)
    origin = Origin(match[1], match[2]) if match else Origin(source)
    forms = f"{_FORMS} ({', '.join(named) or 'no loaded hook gave any'})."
    _check_place(origin, source, forms)
    name = origin.attribute or (Path(origin.place).stem if origin.is_file else origin.place)
    with ExitStack() as stack:
        for kind in KINDS:
            stack.enter_context(kind.while_importing(origin))
        implementation = Implementation(import_adapter(origin, source, forms), name, KINDS, source)
    implementation.origin = origin
    return implementation


def _check_place(origin: Origin, source: str, forms: str) -> None:
    place = origin.place
    if origin.is_file and not os.path.isfile(place):
        raise AdapterError(source, f"there is no file {place} under {os.getcwd()}")
    if place.endswith((".js", ".mjs", ".cjs", ".ts")) and os.path.isfile(place):
        raise AdapterError(
            source, f"for a file that is not Python, give a command: 'cmd:node {place}'"
        )
    if not origin.is_file and not re.fullmatch(r"[\w-]+(\.[\w-]+)*", place):
        raise AdapterError(source, f"this names no adapter. {forms}")
