"""From what the user typed to an implementation."""

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from pytest_flowbudget._harness.backstop import exit_guarded
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.watchdog import Watchdog
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._values.errors import AdapterError, Crash, Halt, their_traceback

_ATTRIBUTE = re.compile(r"(.+):([^\W\d][\w.]*)")
_FORMS = (
    "Give reference, pkg.module[:attr], path/file.py[:attr], 'cmd:COMMAND LINE', "
    "or a name from pytest_flowbudget_adapters"
)


def load_all(
    sources: Iterable[str], named: Mapping[str, object], timeout_s: float | None
) -> list[Implementation]:
    """Each with a name of its own, which is safe in a node id."""
    implementations: list[Implementation] = []
    try:
        for source in dict.fromkeys(sources):
            implementation = load(source, named, timeout_s)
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
            threads = _native_threads()
            implementation = _load(source, named)
    except Halt as error:
        raise AdapterError(source, f"while loading, {Crash(error).story}") from None
    implementation.may_be_forked &= _native_threads() <= threads
    return implementation


def _native_threads() -> set[str]:
    """With those of C libraries, which `threading` does not know."""
    return set(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else set()


def _load(source: str, named: Mapping[str, object]) -> Implementation:
    if source in named:
        return Implementation(named[source], source, KINDS)
    if source == "reference":
        reference = importlib.import_module("pytest_flowbudget.reference")
        return Implementation(reference, source, KINDS)
    match = _ATTRIBUTE.fullmatch(source)
    place, attribute = match.groups() if match else (source, None)
    is_file = place.endswith(".py")
    adapter: object = _import(source, place, is_file, named)
    for part in attribute.split(".") if attribute else ():
        if not hasattr(adapter, part):
            raise AdapterError(source, f"{place} has no {part}. Check the name after the colon.")
        adapter = getattr(adapter, part)
    name = attribute or (Path(place).stem if is_file else place)
    return Implementation(adapter, name, KINDS, source)


def _import(source: str, place: str, is_file: bool, named: Mapping[str, object]) -> ModuleType:
    forms = f"{_FORMS} ({', '.join(named) or 'no loaded hook gave any'})."
    if is_file and not os.path.isfile(place):
        raise AdapterError(source, f"there is no file {place} under {os.getcwd()}")
    if place.endswith((".js", ".mjs", ".cjs", ".ts")) and os.path.isfile(place):
        raise AdapterError(
            source, f"for a file that is not Python, give a command: 'cmd:node {place}'"
        )
    if not is_file and not re.fullmatch(r"[\w-]+(\.[\w-]+)*", place):
        raise AdapterError(source, f"this names no adapter. {forms}")
    _search_in(os.getcwd())  # Plain `pytest` does not.
    try:
        return _import_file(Path(place).resolve()) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise AdapterError(source, f"there is no module {place}. {forms}") from None
        problem = f"importing it failed; fix this and run again:\n{their_traceback(error)}"
        raise AdapterError(source, problem) from None


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    _search_in(str(path.parent))
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_in(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)
