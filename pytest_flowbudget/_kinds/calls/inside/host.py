"""A fresh interpreter that imports the adapter once, and forks a process for each scenario.

It is fresh so that no client that the user's own tests made, with a real key, is in it.
"""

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
from pytest_flowbudget._kinds.calls.inside.orders import END, Import, Raised, decode, encode
from pytest_flowbudget._kinds.calls.inside.session import Session
from pytest_flowbudget._kinds.calls.inside.warm_up import warm_up
from pytest_flowbudget._provider.server import KEY
from pytest_flowbudget._values.errors import AdapterError


def main() -> None:
    """Orders come on stdin and answers go to stdout, so the adapter gets neither."""
    orders, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(value: object) -> None:
        answers.write(encode(value))
        answers.flush()

    first: Import = decode(orders.readline())
    sys.path[:] = first.path
    warm_up(first.sdks, first.surroundings.url, KEY)
    try:
        adapter = import_adapter(first.origin, first.source)
        implementation = Implementation(adapter, first.source, KINDS)
    except AdapterError as error:
        return answer(Raised(error.problem, is_mistake=True))
    forks = can_fork() and not _holds_live_state(first.surroundings.root)
    answer(forks)
    session, forked = Session(implementation), Forked(implementation)
    for order in map(decode, orders):
        if not forks:
            answer(session.serve(order))
        elif order == END:
            forked.end()
            answer(None)
        else:  # The kit says that it is overdue by sending END.
            answer(forked.ask(order, lambda: select.select([orders], [], [], 0)[0]))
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
