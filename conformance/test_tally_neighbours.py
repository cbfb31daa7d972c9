"""A tally among other things: the values that it is charged, other tallies, plain reasons."""

import functools
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.tally.context import TallyContext
from pytest_flowbudget._kinds.tally.scenario import CLEAR, consume, listen
from pytest_flowbudget._kinds.tally.subject import KitReason, TallyDriver
from pytest_flowbudget._values.errors import Unsupported, error_name
from pytest_flowbudget._values.text import brief

PLAIN_REASONS = ["cancelled", {"code": 7}, 0, False, ""]


@check("tally.ceiling")
def test_the_amount_is_whatever_the_extractor_makes_of_the_value(kit: TallyContext) -> None:
    values: list[object] = [None, 0, "", [], False, -3, 2.5, "text"]
    with kit.by_hand() as driver:
        for value in values:
            budget = driver.budget(max=100, consume=lambda _: 7)
            driver.invoke(budget, "consume", value)
            (consumed,) = driver.read(budget, "consumed")
            problem = f"the extractor always gives 7, but consume({value!r}) added {consumed}"
            kit.expect(consumed == 7, "tally.ceiling", problem)


@check("tally.ceiling")
def test_one_object_that_is_charged_twice_counts_twice(kit: TallyContext) -> None:
    with kit.by_hand() as driver:

        def total_after(values: list[object]) -> object:
            budget = driver.budget(max=100)
            for value in values:
                driver.invoke(budget, "consume", value)
            return driver.read(budget, "consumed")[0]

        twice, apart = total_after([{"amount": 7}] * 2), total_after([{"amount": 7}, {"amount": 7}])
    problem = f"two charges of 7 gave {apart}, but {twice} when both were the same object"
    kit.expect(twice == apart, "tally.ceiling", problem)


@check("tally.ceiling")
def test_an_object_is_charged_as_it_is_at_the_time(kit: TallyContext) -> None:
    with kit.by_hand() as driver:
        reused, apart, value = driver.budget(max=100), driver.budget(max=100), {}
        for amount in (7, 20):
            value["amount"] = amount
            driver.invoke(reused, "consume", value)
            driver.invoke(apart, "consume", dict(value))
        total, expected = (driver.read(budget, "consumed")[0] for budget in (reused, apart))
    problem = f"charges of 7 and 20 gave {expected}, but {total} when one object held each in turn"
    kit.expect(total == expected, "tally.ceiling", problem)


@check("tally.reentrant", listeners={"one_listener": 1, "two_listeners": 2})
def test_listeners_may_charge_several_times(kit: TallyContext, listeners: int) -> None:
    kit.require("signal")
    with kit.by_hand([listen(consume(5)), consume(100)]) as driver:
        inside, outside, due = driver.budget(max=100), driver.budget(max=100), [3, 5]

        def charge(*_args: object, **_options: object) -> None:
            for _ in range(min(2 // listeners, len(due))):
                driver.invoke(inside, "consume", {"amount": due.pop()})

        for _ in range(listeners):
            driver.invoke(_signal(driver, inside), "add_listener", functools.partial(charge))
        driver.invoke(inside, "consume", {"amount": 100})
        for amount in (100, 5, 3):
            driver.invoke(outside, "consume", {"amount": amount})
        total, expected = (driver.read(budget, "consumed")[0] for budget in (inside, outside))
    _require_the_basics(not due, expected == 108)
    problem = f"at 100, listeners charged 5 and 3, but consumed is {total}"
    kit.expect(total == 108, "tally.reentrant", problem)


@check("tally.reentrant")
def test_a_listener_may_exhaust_the_next_round(kit: TallyContext) -> None:
    kit.require("signal", "clear")
    with kit.by_hand(*([listen(then), consume(100)] for then in (CLEAR, consume(5)))) as driver:
        budget, rounds = driver.budget(max=100), [1]

        def begin_again(*_: object, **__: object) -> None:
            while rounds and rounds.pop():
                driver.invoke(budget, "clear")
                driver.invoke(budget, "consume", {"amount": 100})

        driver.invoke(_signal(driver, budget), "add_listener", begin_again)
        driver.invoke(budget, "consume", {"amount": 100})
        fired_in_the_listener = _state(driver, budget)[0]
        driver.invoke(budget, "clear")
        driver.invoke(budget, "consume", {"amount": 100})
        _require_the_basics(not rounds, _state(driver, budget)[0])
    problem = "a listener called clear() and consume(max), but the new signal has not fired"
    kit.expect(fired_in_the_listener, "tally.reentrant", problem)


@check("tally.ceiling")
def test_two_budgets_share_nothing(kit: TallyContext) -> None:
    with kit.by_hand() as driver:
        options = {"id": "same"} if kit.supports("id") else {}
        first, second = driver.budget(max=100, **options), driver.budget(max=100, **options)
        driver.invoke(first, "consume", {"amount": 100})
        state = driver.read(second, "consumed", "exhausted")
        state += _state(driver, second)[:1] if kit.supports("signal") else []
        kit.expect(not any(state), "tally.ceiling", "a charge to one budget reached another")


@check("tally.parent")
def test_every_budget_under_a_parent_hears_it_and_not_each_other(kit: TallyContext) -> None:
    kit.require("parent")
    with kit.by_hand() as driver:
        parent, reason = driver.controller(), KitReason("parent")
        options = {"signal": _signal(driver, parent)} | (
            {"id": "same"} if kit.supports("id") else {}
        )
        first, spent, last = (driver.budget(max=100, **options) for _ in range(3))
        driver.invoke(spent, "consume", {"amount": 100})
        if kit.supports("start"):
            driver.invoke(spent, "start")
        for sibling in (first, last):
            problem = "one budget's exhaustion fired another under the same parent"
            kit.expect(not _state(driver, sibling)[0], "tally.parent", problem)
        driver.invoke(parent, "abort", reason)
        for which, sibling in (("first", first), ("last", last)):
            problem = f"the {which} of three budgets under one parent did not get its abort"
            kit.expect(_state(driver, sibling)[0], "tally.parent", problem)


@check("tally.parent")
def test_a_budgets_signal_may_be_the_parent_of_another(kit: TallyContext) -> None:
    kit.require("parent", "unwrapped")
    with kit.by_hand() as driver:
        outer = driver.budget(max=100)
        inner = driver.budget(max=100, signal=_signal(driver, outer))
        driver.invoke(outer, "consume", {"amount": 100})
        states = [
            (fired, error_name(why))
            for fired, why in (_state(driver, outer), _state(driver, inner))
        ]
        problem = f"the outer budget's signal is {states[0]}, but the inner one's is {states[1]}"
        kit.expect(states[0] == states[1], "tally.parent", problem)


@check(
    "tally.parent",
    "tally.compose",
    follower={"budget": "tally.parent", "combination": "tally.compose"},
)
def test_a_reason_that_is_no_error_is_passed_on_as_it_is(kit: TallyContext, follower: str) -> None:
    kit.require("parent")
    with kit.by_hand() as driver:
        for given in PLAIN_REASONS:
            source = driver.controller()
            if follower == "tally.parent":
                budget = driver.budget(max=100, signal=_signal(driver, source))
                signal = _signal(driver, budget)
            else:
                signal = driver.combination([_signal(driver, source)])
            driver.invoke(source, "abort", given)
            (_, due), (reason,) = _state(driver, source), driver.read(signal, "reason")
            problem = (
                f"a source aborted with {brief(due)}, but the reason passed on is {brief(reason)}"
            )
            kit.expect(repr(reason) == repr(due), follower, problem)


def _require_the_basics(listeners_ran: bool, works_outside_a_listener: bool) -> None:
    """Other checks name these faults, which leave this one nothing to judge."""
    if not listeners_ran:
        raise Unsupported("its listeners were never called")
    if not works_outside_a_listener:
        raise Unsupported("the same calls fail outside a listener")


def _signal(driver: TallyDriver, owner: Any) -> Any:
    return driver.read(owner, "signal")[0]


def _state(driver: TallyDriver, owner: Any) -> list[Any]:
    return driver.read(_signal(driver, owner), "aborted", "reason")
