"""What a long-lived parent keeps alive."""

import contextlib
import gc
import tracemalloc
from collections.abc import Callable, Iterator

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.tally.context import TallyContext
from pytest_flowbudget._kinds.tally.subject import KitReason
from pytest_flowbudget._values.errors import Unsupported

# Less than one pointer: anything that is kept for each cycle takes more.
BYTES_PER_CYCLE = 5
# A bounded cache, or a list that is pruned now and then, stops growing within the last round.
ROUNDS = (400, 400, 400, 3000)
# A weak table keeps the size that it had when fullest, so garbage must not be left to pile up.
CYCLES_PER_COLLECTION = 50


@check("tally.no_retention", state=["unread", "read", "exhausted"])
def test_memory_does_not_grow_with_start(kit: TallyContext, state: str) -> None:
    kit.require("parent", "start")
    with _collecting_cheaply(kit), kit.by_hand() as driver:
        parent = driver.controller()
        budget = driver.budget(max=100, signal=driver.read(parent, "signal")[0])
        driver.invoke(budget, "consume", {"amount": 100 if state == "exhausted" else 0})

        def cycle() -> None:
            driver.invoke(budget, "start")
            if state != "unread":
                driver.read(budget, "signal")

        leaks = all(_growth(cycle, cycles) > BYTES_PER_CYCLE * cycles for cycles in ROUNDS)
        kit.expect(
            not leaks,
            "tally.no_retention",
            f"memory grew all through {sum(ROUNDS):,} start() calls",
        )


@check("tally.no_retention", starts={"first_signal": 0, "after_start": 2})
def test_a_signal_with_a_listener_outlives_its_budget(kit: TallyContext, starts: int) -> None:
    kit.require("parent", "start" if starts else "signal")
    calls: list[object] = []
    with _collecting_cheaply(kit), kit.by_hand() as driver:
        parent = driver.controller()
        for listeners in (1, 2):
            budget = driver.budget(max=100, signal=driver.read(parent, "signal")[0])
            for _ in range(starts):
                driver.invoke(budget, "start")
            for _ in range(listeners):
                driver.invoke(
                    driver.read(budget, "signal")[0],
                    "add_listener",
                    lambda *_, **__: calls.append(1),
                )
        del budget
        gc.collect()
        driver.invoke(parent, "abort", KitReason("parent"))
    problem = "two budgets were dropped and garbage collected; at the parent's abort, "
    kit.expect(len(calls) >= 3, "tally.no_retention", f"{problem}{len(calls)} of 3 listeners ran")


@contextlib.contextmanager
def _collecting_cheaply(kit: TallyContext) -> Iterator[None]:
    """With all that is already alive set aside, a collection looks only at what the check made."""
    if kit.implementation.child:
        raise Unsupported("the memory of another process cannot be watched", optional=True)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _growth(cycle: Callable[[], None], cycles: int) -> int:
    with contextlib.ExitStack() as tracing:
        if not tracemalloc.is_tracing():
            tracemalloc.start()
            tracing.callback(tracemalloc.stop)
        gc.collect()
        before, _ = tracemalloc.get_traced_memory()
        for _ in range(cycles // CYCLES_PER_COLLECTION):
            for _ in range(CYCLES_PER_COLLECTION):
                cycle()
            gc.collect()
        return tracemalloc.get_traced_memory()[0] - before
