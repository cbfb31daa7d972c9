"""Which spend counts against a run.

Unless a check says otherwise, the limit is two and a half steps. After a run of two steps, the
next takes one step if that run counts, and three if it does not.
"""

from dataclasses import replace
from typing import Any

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import FlowRun
from pytest_flowbudget._values.amounts import DIMENSIONS
from pytest_flowbudget._values.errors import Unsupported

COUNTED, NOT_COUNTED = [2, 1], [2, 3]
ZONES = {
    "utc": "UTC",
    "west": "America/Los_Angeles",
    "east": "Asia/Tokyo",
    "half_hour": "Asia/Kolkata",
    "half_hour_west": "America/St_Johns",
    "quarter_hour": "Asia/Kathmandu",
    "far_east": "Pacific/Kiritimati",
    "far_west": "Pacific/Pago_Pago",
}
# The zone, the day before, the day on which its clocks change, and the day after.
CLOCK_CHANGES = {
    "23h_west": ("America/Los_Angeles", "2026-03-07", "2026-03-08", "2026-03-09"),
    "25h_west": ("America/Los_Angeles", "2026-10-31", "2026-11-01", "2026-11-02"),
    "23h_east": ("Europe/Berlin", "2026-03-28", "2026-03-29", "2026-03-30"),
    "25h_east": ("Australia/Sydney", "2026-04-04", "2026-04-05", "2026-04-06"),
}
# Names that a store may take for the same. A prefix comes both before and after a longer name.
LOOKALIKES = [
    ("report-2", "report", "report-3"),
    ("abc", "a_c"),
    ("sync.eu", "sync.us"),
    ("daily sync", "daily-sync", "Daily-sync"),
    ("集計", "報告"),
    (f"{'long' * 16}1", f"{'long' * 16}2"),
]


@check("window.run", kind=DIMENSIONS)
def test_under_a_run_limit_each_run_starts_from_zero(kit: StepContext, kind: str) -> None:
    runs = [_run(kit, steps, kind, shorthand=False) for steps in (2, 4)]
    kit.play(*runs, attempts=NOT_COUNTED)
    if kind == kit.dimension():
        runs = [_failing_run(kit, kind), _run(kit, 4, kind), _run(kit, 4, kind)]
        kit.play(*runs, attempts=[2, 3, 3])


@check("window.run")
def test_a_run_limit_ignores_midnight(kit: StepContext) -> None:
    kit.play(_run(kit, 5, "any", at="2026-01-15T23:59:58 UTC"), attempts=3)


@check("window.run", event={"restart": None, "kill": 3})
def test_a_run_limit_ignores_what_a_restart_brings_back(
    kit: StepContext, event: int | None
) -> None:
    first = _run(kit, 3 if event else 2, "any", kill_at=event)
    kit.play(first, _run(kit, 4, "any", restart=True), attempts=NOT_COUNTED)


@check("window.day")
def test_the_days_runs_add_up(kit: StepContext) -> None:
    steps = [kit.step(type="agent")]
    limit = kit.limit_between("day", steps * 13)
    kit.play(*[kit.run(limit, steps)] * 12, kit.run(limit, steps * 3), attempts=[1] * 13)


@check("window.day", "window.per_flow")
def test_runs_add_up_between_another_flows_and_under_any_name(kit: StepContext) -> None:
    """The name has what a store may take for a separator, or tidy away."""
    ours, other = (_run(kit, 1, name=name) for name in ("Team:it's 100%, a|b", "other"))
    kit.play(ours, other, ours, _run(kit, 4, name=ours.name), attempts=[1] * 4)


@check("window.day", "window.local_midnight", "window.durable", only="guard")
def test_a_guards_day_may_be_in_tokens(kit: StepContext) -> None:
    step = kit.step()
    limit = kit.limit_between("tokens", [step] * 3).per("day")
    first = kit.run(limit, [step] * 2)
    kit.play(first, kit.run(limit, [step] * 4), attempts=COUNTED)
    kit.play(kit.run(limit, [step] * 3), first, attempts=[3, 0])
    if kit.supports("restart"):
        kit.play(first, kit.run(limit, [step] * 4, restart=True), attempts=COUNTED)
    if kit.supports("clock"):
        kit.play(first, kit.run(limit, [step] * 4, at="2026-01-16T00:00 UTC"), attempts=NOT_COUNTED)
        overnight = [step, step, kit.step(0, 0, ms=120_000), *[step] * 5]
        kit.play(kit.run(limit, overnight, at="2026-01-15T23:59 UTC"), attempts=6)


@check("window.day")
def test_a_busy_day_is_counted_in_full(kit: StepContext) -> None:
    steps = [kit.step()] * 110
    limit = kit.limit_between("day", steps + steps[:1])
    kit.play(kit.run(limit, steps), kit.run(limit, steps[:3]), attempts=[110, 1])


@check("window.day")
def test_a_failed_run_counts(kit: StepContext) -> None:
    kit.play(_failing_run(kit, "day"), _run(kit, 4), attempts=COUNTED)


@check("window.day")
def test_a_refused_run_counts(kit: StepContext) -> None:
    """One step more may be let in (`window.day_admission`), but never two."""
    kit.play(_run(kit, 4), _run(kit, 4), _run(kit, 4), ends="budget_exceeded")


@check("window.day", only="flow")
def test_a_run_refused_at_preflight_resets_nothing(kit: StepContext) -> None:
    kit.play(_run(kit, 2), kit.run("$20", [kit.step()]), _run(kit, 4), attempts=[2, 0, 1])


@check("window.day")
def test_a_flow_keeps_its_day_when_its_steps_change(kit: StepContext) -> None:
    limit = _run(kit, 1).limit
    changed = kit.run(
        limit, [kit.step(type="agent", model=kit.models[0])] * 4, model=kit.models[-1]
    )
    kit.play(_run(kit, 2), changed, attempts=COUNTED)


@check("window.day_admission")
def test_on_an_exceeded_day_no_step_starts(kit: StepContext) -> None:
    limit = _run(kit, 1).limit
    later = [kit.run(limit, [kit.step(type=step_type)] * 2) for step_type in kit.step_types]
    last = _run(kit, 2, restart=kit.supports("restart"))
    result = kit.play(_run(kit, 3), *later, last, attempts=[3, *[0] * len(later), 0])
    if not all(record.can_be_asked for record in result.records[1:]):
        raise Unsupported("the guard has no allows, so nothing asks it first", optional=True)


@check("window.local_midnight", zone=ZONES)
def test_the_day_runs_from_local_midnight_to_local_midnight(kit: StepContext, zone: str) -> None:
    day = "2026-07-15" if zone.startswith("America") else "2026-01-15"  # In summer time too.
    last_millisecond, next_day = f"{day}T23:59:59.999", day.replace("-15", "-16")
    _runs_at(kit, zone, {f"{day}T00:00": 2, last_millisecond: 4, f"{next_day}T00:00": 4}, [2, 1, 3])


@check("window.local_midnight")
def test_the_days_last_millisecond_is_part_of_it(kit: StepContext) -> None:
    runs = [_run(kit, steps, ms=0, at="2026-01-15T23:59:59.999 Asia/Tokyo") for steps in (2, 4)]
    kit.play(*runs, zone="Asia/Tokyo", attempts=COUNTED)


@check("window.local_midnight", change=CLOCK_CHANGES)
def test_the_day_is_23_or_25_hours_when_clocks_change(kit: StepContext, change: list[str]) -> None:
    zone, before, day, after = change
    steps_at = {
        f"{before}T23:30": 2,
        f"{day}T00:15": 1,
        f"{day}T23:15": 1,
        f"{day}T23:45": 4,
        f"{after}T00:05": 2,
        f"{after}T12:00": 4,
    }
    _runs_at(kit, zone, steps_at, [2, 1, 1, 1, 2, 1])


@check("window.local_midnight")
def test_another_week_month_or_year_is_another_day(kit: StepContext) -> None:
    days = ["2026-01-11", "2026-01-18", "2026-02-11", "2026-11-01", "2026-12-31", "2027-01-01"]
    _runs_at(kit, "UTC", {f"{day}T12:00": 2 for day in [*days, "2027-01-11"]}, [2] * 7)


@check("window.local_midnight", "window.day")
def test_an_exceeded_day_is_followed_by_a_whole_new_one(kit: StepContext) -> None:
    steps_at = {"15T12:00": 4, "16T11:00": 2, "16T13:00": 4, "17T09:00": 4}
    _runs_at(kit, "UTC", {f"2026-01-{at}": steps for at, steps in steps_at.items()}, [3, 2, 1, 3])


@check("window.local_midnight")
def test_what_a_day_overspent_is_not_carried_over(kit: StepContext) -> None:
    limit = _run(kit, 1).limit
    overspent = kit.run(limit, [kit.step(100_000, 20_000, ms=0)], at="2026-01-15T12:00 UTC")
    kit.play(overspent, _run(kit, 4, at="2026-01-16T12:00 UTC"), attempts=[1, 3])


@check("window.mid_run", zone={name: ZONES[name] for name in ("west", "east")})
def test_past_midnight_a_run_is_gated_on_the_new_day(kit: StepContext, zone: str) -> None:
    limit, paid, wait = _run(kit, 1).limit, kit.step(), kit.step(0, 0, ms=120_000)
    at = f"2026-01-15T23:59 {zone}"
    kit.play(kit.run(limit, [paid, paid, wait, *[paid] * 5], at=at), zone=zone, attempts=6)
    overnight = kit.run(limit, [wait, paid, paid], at=at)
    kit.play(overnight, _run(kit, 4), zone=zone, attempts=[3, 1])


@check("window.mid_run")
def test_so_it_is_past_a_second_midnight_and_between_retries(kit: StepContext) -> None:
    limit, paid, wait = _run(kit, 1).limit, kit.step(), kit.step(0, 0, ms=86_400_000)
    at = "2026-01-15T12:00 UTC"
    kit.play(kit.run(limit, [wait, paid, paid, wait, *[paid] * 5], at=at), attempts=7)
    if kit.supports("retries") and kit.subject.reads_headers:
        failures = (replace(step.attempts[0], ok=False) for step in (wait, paid))
        retried = replace(paid, retries=2, attempts=(*failures, paid.attempts[0]))
        kit.play(kit.run(limit, [paid, paid, retried], at=at), attempts=5)


@check("window.day")
def test_what_is_stored_for_the_day_is_exact(kit: StepContext) -> None:
    steps = [kit.step(1234, 567), kit.step(89, 1), kit.step(89, 1)]
    for plus, attempts in ((0, 2), (-1, 1)):
        limit = kit.limit("day", steps, plus)
        kit.play(kit.run(limit, steps[:2]), kit.run(limit, steps[2:] * 3), attempts=[2, attempts])


@check("window.per_flow", kind=["day", "any"])
def test_one_flows_spend_never_counts_against_another(kit: StepContext, kind: str) -> None:
    for names in LOOKALIKES if kind == "day" else [("nightly", "triage")]:
        kit.play(*(_run(kit, 4, kind, name=name) for name in names), attempts=[3] * len(names))


@check("window.per_flow", "window.day", "window.local_midnight")
def test_each_flow_turns_its_own_day(kit: StepContext) -> None:
    """On the new day, the second flow's first run neither keeps its old day nor wipes the first."""
    names = ("nightly", "triage")
    runs = [
        _run(kit, steps, name=name, at=f"{at} UTC")
        for steps, at in ((2, "2026-01-15T12:00"), (2, "2026-01-16T09:00"), (4, "2026-01-16T15:00"))
        for name in names
    ]
    kit.play(*runs[1:], attempts=[2, 2, 2, 1, 1])


@check("window.durable")
def test_the_day_survives_a_restart(kit: StepContext) -> None:
    failing = kit.run(_run(kit, 1).limit, [kit.step(ok=False)], restart=True)
    kit.play(_run(kit, 1), failing, _run(kit, 4, restart=True), attempts=[1] * 3)


@check("window.durable", "window.local_midnight", "window.per_flow")
def test_a_restart_brings_back_only_this_flows_day(kit: StepContext) -> None:
    zone = ZONES["west"]
    runs = [
        _run(kit, 2, at=f"2026-01-14T20:00 {zone}"),
        _run(kit, 1, at=f"2026-01-15T09:00 {zone}"),
        _run(kit, 2, name="other"),
        _run(kit, 4, at=f"2026-01-15T20:00 {zone}", restart=True),
    ]
    kit.play(*runs, zone=zone, attempts=[2, 1, 2, 2])
    # What a restart tidies away is missed only after the next one.
    runs = [
        _run(kit, steps, at=f"2026-01-15T{time} {zone}", restart=time != "09:00")
        for steps, time in ((1, "09:00"), (1, "20:00"), (4, "21:00"))
    ]
    kit.play(*runs, zone=zone, attempts=[1, 1, 1])


@check("window.durable", kill_at={"second_step": 2, "third_step": 3})
def test_the_day_survives_a_kill(kit: StepContext, kill_at: int) -> None:
    """One case has tiny charges, which a store may hold back until they add up."""
    step = kit.step() if kill_at == 2 else kit.step(10, 2)
    run = kit.run(kit.limit_between("day", [step] * 3), [step] * 4)
    kit.play(replace(run, kill_at=kill_at), run, attempts=[kill_at - 1, 4 - kill_at])


@check("window.durable", "spend.retries")
def test_a_retried_step_survives_a_kill(kit: StepContext) -> None:
    steps = [kit.step(failures=1, type="agent"), kit.step(type=kit.step_types[-1])]
    kit.play(kit.run(_run(kit, 1).limit, steps, kill_at=3), _run(kit, 4), attempts=COUNTED)


def _run(
    kit: StepContext, steps: int, kind: str = "day", ms: int | None = None, **options: Any
) -> FlowRun:
    step = kit.step(ms=ms)
    return kit.run(kit.limit_between(kind, [step] * 3), [step] * steps, **options)


def _failing_run(kit: StepContext, kind: str) -> FlowRun:
    return kit.run(_run(kit, 1, kind).limit, [kit.step(), kit.step(ok=False)])


def _runs_at(kit: StepContext, zone: str, steps_at: dict[str, int], attempts: list[int]) -> None:
    """A run of so many steps at each time. The steps take no time, so that none spans midnight."""
    runs = [_run(kit, steps, ms=0, at=f"{at} {zone}") for at, steps in steps_at.items()]
    kit.play(*runs, zone=zone, attempts=attempts)
