"""A fresh interpreter that imports the adapter once, and forks a process for each scenario.

It is fresh so that no client that the user's own tests made, with a real key, is in it.
"""

import gc
import os
import select
import sys
from contextlib import suppress
from pathlib import Path

from pytest_flowbudget._harness import janitor
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.importing import import_adapter
from pytest_flowbudget._harness.worker import can_fork
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.calls.inside.forked import Forked
from pytest_flowbudget._kinds.calls.inside.instructions import END, Import, Raised, decode, encode
from pytest_flowbudget._kinds.calls.inside.session import Session
from pytest_flowbudget._kinds.calls.inside.warm_up import imported_sdks, warm_up
from pytest_flowbudget._values.errors import AdapterError


def main() -> None:
    """Instructions come on stdin and answers go to stdout, so the adapter gets neither."""
    instructions, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(value: object) -> None:
        answers.write(encode(value))
        answers.flush()

    first: Import = decode(instructions.readline())
    sys.path[:] = first.path
    gc.disable()  # Imports make many objects and little garbage.
    warm_up(first.sdks)
    gc.freeze()
    gc.enable()
    try:
        adapter = import_adapter(first.origin, first.source)
        implementation = Implementation(adapter, first.source, KINDS)
    except AdapterError as error:
        return answer(Raised(error.problem, is_mistake=True))
    forks = can_fork() and not _holds_live_state(first.workspace.root)
    answer(forks)
    session, forked = Session(implementation), Forked(implementation)
    for instruction in map(decode, instructions):
        if not forks:
            answer(session.serve(instruction))
        elif instruction == END:
            wanted = set(forked.imported_sdks()).difference(imported_sdks())
            forked.end()
            warm_up(wanted)  # An adapter may import its SDK only once it is called.
            answer(None)
        else:  # The kit says that it is overdue by sending END.
            answer(forked.ask(instruction, lambda: select.select([instructions], [], [], 0)[0]))
    forked.end()


def _holds_live_state(root: Path) -> bool:
    """A process or an open file of its own would carry one scenario's spend into the next."""
    for number in os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else ():
        with suppress(OSError):
            if Path("/proc/self/fd", number).readlink().is_relative_to(root.resolve()):
                return True
    return bool(janitor.descendants(os.getpid()))


if __name__ == "__main__":
    main()
