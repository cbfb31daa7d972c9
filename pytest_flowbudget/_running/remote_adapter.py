"""An adapter whose members are in a child process."""

import contextlib
import difflib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from pytest_flowbudget._harness.command_line import split_command
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.watchdog import Watchdog
from pytest_flowbudget._kinds import FUNCTIONS, KINDS
from pytest_flowbudget._values.errors import AdapterError, Halt
from pytest_flowbudget._values.text import brief
from pytest_flowbudget._wire.child import Child
from pytest_flowbudget._wire.values import error_type

_DECLARED = {"unsupported", "features", "prices"}.union(*(kind.declarations for kind in KINDS))


def connect(source: str, timeout_s: float | None) -> Implementation:
    argv = split_command(source.removeprefix("cmd:"), source, "'cmd:node adapter.mjs'")
    child, watchdog = Child(source, argv), Watchdog(timeout_s)

    def overdue() -> NoReturn:
        raise Halt(f"sent no hello in {watchdog.start_up_s:.3g} s (see --flowbudget-timeout)")

    try:
        with watchdog.watching(watchdog.start_up_s, overdue, child.interrupt):
            hello = child.start()
        remote = Implementation(_adapter(source, child, hello), _name(argv), KINDS, source, child)
        child.has_a_virtual_clock = remote.supports("clock")
        return remote
    except BaseException as error:
        child.stop(politely=False)
        if isinstance(error, Halt):
            problem = str(error).replace("when an answer was due", "before its hello")
            advice = ". Is it the adapter, with its whole command line in quotes?"
            raise AdapterError(source, f"it {problem}{child.stderr.take() or advice}") from None
        raise


def _name(argv: list[str]) -> str:
    files = [argument for argument in argv[1:] if os.path.isfile(argument)]
    return Path((files or argv)[0]).stem


def _adapter(source: str, child: Child, hello: dict[str, Any]) -> SimpleNamespace:
    members, refusals = hello.get("members"), hello.get("refusal_errors") or []
    for key, names in (("members", members), ("refusal_errors", refusals)):
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise AdapterError(source, f"its hello must list {key} by name, not {brief(names)}")
    functions = {name: _remote(child, name) for name in hello["members"]}
    for stranger in functions.keys() - FUNCTIONS.keys():
        known = difflib.get_close_matches(stranger, FUNCTIONS) or FUNCTIONS
        raise AdapterError(
            source, f"{brief(stranger)} is no member. Choose from: {', '.join(known)}"
        )
    declared = {key: hello.get(key) for key in _DECLARED}
    if "create_budget" in functions and "create_controller" not in functions:
        # The kit's own signals cannot be sent, so the child has to make any that it is given.
        functions.pop("any_signal", None)
        if isinstance(declared["unsupported"], list | None):
            declared["unsupported"] = [*(declared["unsupported"] or []), "parent"]
    if "lifetime" in functions:
        functions["lifetime"] = _lifetime(functions["lifetime"])
    declared["refusal_errors"] = tuple(map(error_type, refusals))
    return SimpleNamespace(**functions, **declared)


def _remote(child: Child, member: str) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        return child.request(
            {"type": "call", "method": member, "args": [options] if options else args}
        )

    return call


def _lifetime(begin: Callable[..., Any]) -> Callable[..., Any]:
    @contextlib.contextmanager
    def lifetime(world: object) -> Iterator[None]:
        life = begin(world)
        yield
        life.close()

    return lifetime
