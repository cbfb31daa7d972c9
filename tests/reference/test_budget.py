"""What the reference tally promises beyond the contract, which the kit checks."""

import math
import os
import sys
import threading
import tracemalloc
from decimal import Decimal

import pytest

from pytest_flowbudget.budget import create_budget, create_token_budget
from pytest_flowbudget.signals import AbortController

LONG = bool(os.environ.get("FLOWBUDGET_LONG"))


def identity(amount):
    return amount


@pytest.mark.parametrize("amount", [-1, math.nan])
def test_a_bad_charge_raises(amount):
    with pytest.raises(ValueError, match="zero or more"):
        create_budget(max=1, consume=identity).consume(amount)


@pytest.mark.parametrize("ceiling", ["10", None, True])
def test_max_must_be_a_number(ceiling):
    with pytest.raises(TypeError, match="max must be a number"):
        create_budget(max=ceiling, consume=identity)


def test_an_unknown_scope_is_refused():
    with pytest.raises(ValueError, match="scope"):
        create_token_budget(max=1, scope="input")


def test_decimals_stay_exact():
    budget = create_budget(max=Decimal("0.3"), consume=Decimal)
    for _ in range(3):
        budget.consume("0.1")

    assert (budget.consumed, budget.exhausted) == (Decimal("0.3"), True)


def test_a_replaced_signal_still_hears_the_parent():
    parent = AbortController()
    budget = create_budget(max=1, consume=identity, signal=parent.signal)
    old = budget.signal
    budget.start()
    parent.abort("why")

    assert old.reason == budget.signal.reason == "why"


def test_eight_threads_charge_while_others_start():
    charges = 200_000 if LONG else 5000
    budget = create_budget(max=4 * charges, consume=identity, signal=AbortController().signal)
    firings, done = {}, threading.Event()

    def charge():
        for _ in range(charges):
            budget.consume(1)

    def restart():
        while not done.is_set():
            budget.start()
            signal, calls = budget.signal, []
            if firings.setdefault(signal, calls) is calls:
                signal.add_listener(calls.append)

    chargers = [threading.Thread(target=charge) for _ in range(8)]
    starters = [threading.Thread(target=restart) for _ in range(2)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in starters + chargers:
            thread.start()
        for thread in chargers:
            thread.join()
    finally:
        done.set()
        sys.setswitchinterval(interval)
    for thread in starters:
        thread.join()

    assert budget.consumed == 8 * charges
    assert budget.signal.aborted
    # Only the signal that was current at the crossing can have been heard, and only once.
    assert sum(map(len, firings.values())) <= 1


def test_racing_charges_fire_the_signal_exactly_once():
    for _ in range(2000 if LONG else 50):
        budget, calls, start = create_budget(max=4, consume=identity), [], threading.Barrier(8)
        budget.signal.add_listener(calls.append)
        threads = [
            threading.Thread(target=lambda b=budget, s=start: (s.wait(), b.consume(1)))
            for _ in range(8)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

        assert len(calls) == 1


def test_starts_under_one_parent_use_constant_memory():
    budget = create_budget(max=1, consume=identity, signal=AbortController().signal)
    tracemalloc.start()
    try:
        for _ in range(1_000_000 if LONG else 20_000):
            budget.start()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 50_000
