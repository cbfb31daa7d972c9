"""Declared designs. A declaration moves the yardstick, and the rules go by what was declared."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario, Step

# When each run starts, in UTC, and how many steps it tries. The limit is two and a half steps.
AROUND_UTC_MIDNIGHT = [
    [("15T00:00", 2), ("15T23:59:59.999", 4)],
    [("15T23:59:59.999", 2), ("16T00:00", 4)],
    [("15T12:00", 4), ("16T01:00", 2), ("16T22:00", 4)],
]
AROUND_24_HOURS = [
    [("15T12:00", 2), ("16T11:59:59", 4)],
    [("15T12:00", 2), ("16T12:00:01", 4)],
    [("15T12:00", 1), ("15T23:00", 1), ("16T11:00", 4)],
    [("15T12:00", 4), ("17T04:00", 2), ("18T03:00", 4)],
    [("15T12:00", 4), ("16T06:00", 1), ("16T12:30", 4)],
]
# test_window.py tries the local day in full.
TIMES = {"24h": AROUND_24_HOURS, "utc": AROUND_UTC_MIDNIGHT, "local": AROUND_UTC_MIDNIGHT[1:2]}


@check("window.local_midnight", "window.day")
def test_the_day_is_the_one_that_was_declared(kit: StepContext) -> None:
    window = kit.design.day_window
    for zone in ("America/Los_Angeles", "Asia/Tokyo"):
        for times in TIMES[window]:
            restart = zone == "Asia/Tokyo" and kit.supports("restart")
            kit.examine(Scenario(tuple(_run(kit, *each, restart=restart) for each in times), zone))


@check("window.per_flow", "window.local_midnight")
def test_each_flow_has_a_declared_day_of_its_own(kit: StepContext) -> None:
    """Another flow's charge neither opens this flow's window, nor keeps it open."""
    other_first = [_run(kit, "15T01:00", 1, "other"), _run(kit, "15T23:00", 2)]
    kit.examine(Scenario((*other_first, _run(kit, "16T02:00", 4))))
    if kit.design.day_window == "local":
        return
    other_between = [_run(kit, "15T12:00", 2), _run(kit, "16T06:00", 1, "other")]
    kit.examine(Scenario((*other_between, _run(kit, "16T13:00", 4))))


@check("spend.dollars", "gate.exact", only="guard")
def test_charges_below_its_unit_of_money_add_up(kit: StepContext) -> None:
    kit.require("dollars")
    whole = kit.subject.prices.token_step
    for tenths in (1, 3, 7):
        tokens = max(kit.subject.token_step // whole * tenths // 10, 1) * whole
        steps = [kit.step(tokens, 0, exact=True)] * 30
        for plus in (0, -1):
            kit.play(kit.run(kit.limit("dollars", steps, plus), steps * 2))
    small = _third_of_a_unit(kit)
    kit.play(kit.run(kit.limit("dollars", [small] * 20), [small] * 40))


@check("window.day", only="guard")
def test_runs_below_its_unit_of_money_add_up_over_the_day(kit: StepContext) -> None:
    kit.require("dollars")
    steps = [_third_of_a_unit(kit)] * 2
    limit = kit.limit("day", steps * 5)
    kit.play(*[kit.run(limit, steps)] * 4, kit.run(limit, steps * 6))


def _third_of_a_unit(kit: StepContext) -> Step:
    prices = kit.subject.prices
    token_steps = kit.design.dollar_step // 3 // prices.rates_per_token_step[kit.models[0]][0]
    return kit.step(max(token_steps, 1) * prices.token_step, 0, exact=True)


def _run(
    kit: StepContext, at: str, steps: int, name: str = "flow", restart: bool = False
) -> FlowRun:
    step = kit.step(ms=0)
    limit = kit.limit_between("day", [step] * 3)
    return kit.run(limit, [step] * steps, at=f"2026-01-{at} UTC", name=name, restart=restart)
