"""What a tally is: its construction, its identity, its members and its guide."""

import math
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.tally.context import TallyContext
from pytest_flowbudget._kinds.tally.guide import names_under
from pytest_flowbudget._kinds.tally.scenario import consume
from pytest_flowbudget._kinds.tally.subject import TallyDriver, amount_of
from pytest_flowbudget._values.errors import Crash, InputError, error_name
from pytest_flowbudget._values.json_text import read_text
from pytest_flowbudget._values.text import brief, error_text

# Each with its arguments.
METHODS: dict[str, list[object]] = {"consume": [{"amount": 100}], "start": [], "clear": []}
FACTORIES = ("create_budget", "create_token_budget")
BAD_IDS: list[dict[str, Any]] = [{"id": None}, {"id": 7}, {"id": True}]
NOT_CALLABLE = (5, "amount", None, 0, {"amount": 1})
EMITTER = re.compile(
    r"(?i:on|off|once|events?|listen(ers)?|(un)?subscribe|notify|publish|fire|trigger)"
    r"|on(_.*|[A-Z].*|abort|exhaust.*)|(?i:.*(emit|listener|subscriber|observer|dispatch).*)"
)


@check("tally.surface")
def test_invariant_01_the_guide_lists_exactly_the_exports(kit: TallyContext) -> None:
    exports = set(kit.implementation.optional_member("exports"))
    table = _table(kit, "Surface")
    listed = {name for name, is_a_type in table.items() if name in exports or not is_a_type}
    _expect_names(kit, "tally.surface", "the guide's Surface", listed, exports)


@check("tally.identity")
def test_invariant_08_the_id_is_the_callers_or_a_new_uuid(kit: TallyContext) -> None:
    kit.require("id")
    with kit.by_hand() as driver:
        for factory in filter(kit.implementation.member, FACTORIES):
            for given in ("nightly", "", " Mixed Case ", "5C1E0F4A9B7D4E21A3C68D90F2B41E77"):
                kept = _id_or_error(driver, factory, {"id": given})
                kit.expect(kept == given, "tally.identity", _told(factory, {"id": given}, kept))
            options = [{}, {}, *BAD_IDS]
            made = [_id_or_error(driver, factory, each) for each in options]
            for each, new in zip(options, made, strict=True):
                is_refused = each and isinstance(new, Crash)
                holds = is_refused or _is_random_uuid(new) and made.count(new) == 1
                problem = f"{_told(factory, each, new)}, and should make a new random UUID"
                kit.expect(holds, "tally.identity", problem)


def _id_or_error(driver: TallyDriver, factory: str, options: dict[str, Any]) -> Any:
    try:
        budget = driver.budget(factory, max=1, **options)
    except Crash as crash:
        if crash.halted:
            raise
        return crash
    return driver.read(budget, "id")[0]


def _told(factory: str, options: dict[str, Any], made: Any) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in ({"max": 1} | options).items())
    if isinstance(made, Crash):
        return f"{factory}({arguments}) {made.summary}: {error_text(made.error)}"
    return f"{factory}({arguments}) has the id {brief(made)}"


@check("tally.identity", member=["max", "id"])
def test_invariant_08_max_and_id_cannot_be_set(kit: TallyContext, member: str) -> None:
    """Only `max` has to resist assignment: in TypeScript, a `readonly` id is a plain field."""
    if member == "id":
        return _expect_a_lasting_id(kit)
    kit.require("unwrapped")
    with kit.by_hand() as driver:
        budget = driver.budget(max=100)
        _error_from(driver.call, setattr, budget, "max", 5)
        kit.expect(driver.read(budget, "max") != [5], "tally.identity", "max was set to 5")


def _expect_a_lasting_id(kit: TallyContext) -> None:
    kit.require("id")
    with kit.by_hand() as driver:
        for budget in (driver.budget(max=100), driver.budget(max=100, id="nightly")):
            (first,) = driver.read(budget, "id")
            for method in filter(kit.supports, METHODS):
                driver.invoke(budget, method, *METHODS[method])
                (now,) = driver.read(budget, "id")
                problem = f"{method}() changed id from {brief(first)} to {brief(now)}"
                kit.expect(now == first, "tally.identity", problem)


@check("tally.identity")
def test_invariant_08_the_reason_of_exhaustion_is_an_abort_error(kit: TallyContext) -> None:
    kit.play(consume(100), fired=True)


@check("tally.construction")
def test_invariant_09_a_consume_that_is_not_callable_is_a_type_error(kit: TallyContext) -> None:
    with kit.by_hand() as driver:
        for value in NOT_CALLABLE:
            error = _error_from(driver.budget, "create_budget", max=100, consume=value)
            kit.expect(error, "tally.construction", f"consume={value!r} was accepted")


@check("tally.bad_options")
def test_bad_options_are_met_as_the_original_meets_them(kit: TallyContext) -> None:
    """To accept them wrongly breaks a `must`. This is only about how they are refused."""
    with kit.by_hand() as driver:
        for value in NOT_CALLABLE:
            error = _error_from(driver.budget, "create_budget", max=100, consume=value)
            holds = not error or isinstance(error, TypeError) or error_name(error) == "TypeError"
            problem = f"consume={value!r} raised {error_name(error)}, and not TypeError"
            kit.expect(holds, "tally.bad_options", problem)
        for options in BAD_IDS if kit.supports("id") else ():
            made = _id_or_error(driver, "create_budget", options)
            problem = f"{_told('create_budget', options, made)}, and should make a new random UUID"
            kit.expect(not isinstance(made, Crash), "tally.bad_options", problem)


@check(
    "tally.bad_max",
    ceiling={"negative": -1, "fraction": -0.5, "nan": math.nan, "infinite": math.inf},
)
def test_a_senseless_max_raises_at_construction(kit: TallyContext, ceiling: float) -> None:
    with kit.by_hand() as driver:
        for factory in filter(kit.implementation.member, FACTORIES):
            error = _error_from(driver.budget, factory, max=ceiling)
            kit.expect(error, "tally.bad_max", f"{factory}(max={ceiling}) was accepted")


@check("tally.event_free")
def test_invariant_10_a_budget_has_no_emitter(kit: TallyContext) -> None:
    emitter = sorted(filter(EMITTER.fullmatch, _public_members(kit)))
    kit.expect(not emitter, "tally.event_free", f"it has {', '.join(emitter)}")


@check("tally.methods")
def test_invariant_11_the_methods_are_start_consume_and_clear(kit: TallyContext) -> None:
    members = _public_members(kit)
    methods = {
        name for name, is_method in members.items() if is_method and not EMITTER.fullmatch(name)
    }
    due = set(filter(kit.supports, METHODS))
    _expect_names(kit, "tally.methods", "the budget", methods - (METHODS.keys() - due), due)
    with kit.by_hand() as driver:
        budget = driver.budget(max=100)
        for method in sorted(due & methods):
            result = driver.invoke(budget, method, *METHODS[method])
            kit.expect(result is None, "tally.methods", f"{method}() returned {brief(result)}")


@check("tally.methods")
def test_invariant_11_the_guide_lists_exactly_those_methods(kit: TallyContext) -> None:
    _expect_names(
        kit, "tally.methods", "the guide's Methods", set(_table(kit, "Methods")), set(METHODS)
    )


def _table(kit: TallyContext, heading: str) -> dict[str, bool]:
    kit.implementation.optional_member("guide")
    kit.observed()
    try:
        return names_under(read_text(Path(kit.implementation.declared["guide"])), heading)
    except InputError as error:
        raise kit.implementation.mistake(f"its guide cannot be read: {error}") from None


def _expect_names(
    kit: TallyContext, requirement: str, where: str, found: set[str], due: set[str]
) -> None:
    problems = [f"{where} lacks {name}" for name in sorted(due - found)]
    problems += [f"{where} should not have {name}" for name in sorted(found - due)]
    kit.expect(not problems, requirement, "\n".join(problems))


def _public_members(kit: TallyContext) -> dict[str, bool]:
    """Whether each is a method. The extractor that the kit gave it is not one."""
    kit.require("unwrapped")
    with kit.by_hand() as driver:
        budget = driver.budget(max=100)
        names = [name for name in driver.call(dir, budget) if not name.startswith("_")]
        values = [driver.call(getattr, budget, name, None) for name in names]
    return {
        name: callable(value)
        and not isinstance(value, type)
        and value is not amount_of
        and name != "signal"
        for name, value in zip(names, values, strict=True)
    }


def _error_from(attempt: Callable[..., Any], *args: Any, **options: Any) -> BaseException | None:
    try:
        attempt(*args, **options)
    except Crash as crash:
        if crash.halted:
            raise
        return crash.error
    return None


def _is_random_uuid(value: object) -> bool:
    try:
        return isinstance(value, str) and uuid.UUID(value).version in (4, 7)
    except ValueError:
        return False
