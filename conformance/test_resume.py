"""Runs that are killed or parked, and go on.

The step in which a kill comes is tiny, since what becomes of its spend is left open.
"""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import Step
from pytest_flowbudget._values.headers import NO_HEADER

WAIT = Step(type="wait")
STOPS = ["kill", "pause"]


@check("resume.total", kind=LIMITS, stop=STOPS)
def test_spend_from_before_counts_exactly_once(kit: StepContext, kind: str, stop: str) -> None:
    """However often the run is resumed, and with no step between two stops too."""
    paid = kit.step()
    first = [paid, kit.step(type="agent")]
    later = {"dollars": [[paid], []], "day": [[paid]]}.get(kind, [])
    _play(kit, stop, kit.limit_between(kind, [paid] * 5), first, *later, [paid] * 5)


@check("resume.total", "spend.retries", stop=STOPS)
def test_failed_attempts_from_before_still_count(kit: StepContext, stop: str) -> None:
    paid, retried = kit.step(), kit.step(failures=2)
    limit = kit.limit_between("any", [retried, paid, paid])
    _play(kit, stop, limit, [retried], [paid] * 4)


@check("resume.total", "gate.exact", stop=STOPS)
def test_the_total_is_brought_back_exactly(kit: StepContext, stop: str) -> None:
    before = [kit.step(1234, 567), kit.step(89, 1, model=kit.models[-1]), kit.step(33_333, 7)]
    for plus in (0, -1):
        limit = kit.limit("any", [*before, before[1]], plus)
        _play(kit, stop, limit, before, [before[1]] * 3, is_free=True)


@check("resume.total")
def test_a_kill_in_a_paid_step_or_between_retries(kit: StepContext) -> None:
    paid = kit.step()
    steps = [paid, kit.step(failures=1) if kit.supports("retries") else paid, *[paid] * 5]
    for kills in ((1,), (3,), (2, 3)):
        kit.play(kit.run(kit.limit_between("any", [paid] * 5), steps, resume_at=kills))


@check("resume.total", "window.run")
def test_only_the_flows_last_unfinished_run_is_resumed(kit: StepContext) -> None:
    paid, tiny = kit.step(), _tiny(kit)
    limit = kit.limit_between("any", [paid] * 3)
    resumed = kit.run(limit, [paid, tiny, *[paid] * 4], resume_at=(2,))
    kit.play(kit.run(limit, [paid] * 2), resumed, resumed)
    if kit.supports("restart"):
        abandoned = [kit.run(limit, [paid] * 4, kill_at=3, name=name) for name in ("flow", "other")]
        kit.play(*abandoned, resumed)


@check("resume.total", "window.day", stop=STOPS)
def test_a_resumed_run_counts_once_toward_its_day(kit: StepContext, stop: str) -> None:
    paid = kit.step()
    limit = kit.limit_between("day", [paid] * 6)
    steps, kills = _with_stops(kit, stop, [paid, paid], [paid])
    resumed = kit.run(limit, steps, resume_at=kills)
    kit.play(kit.run(limit, [paid]), resumed, kit.run(limit, [paid] * 5))
    earlier = 2 if stop == "kill" else 4  # The limit is passed after the stop, or before it.
    kit.play(kit.run(limit, [paid] * earlier), kit.run(limit, steps + [paid] * 3, resume_at=kills))


@check("resume.total", "window.local_midnight", stop=STOPS)
def test_earlier_spend_stays_on_its_own_day(kit: StepContext, stop: str) -> None:
    paid = kit.step()
    limit, at = kit.limit_between("day", [paid] * 3), "2026-01-15T23:30 UTC"
    steps, kills = _with_stops(kit, stop, [paid, paid], [paid, paid])
    kit.play(kit.run(limit, steps, resume_at=kills, at=at), kit.run(limit, [paid] * 4))


@check("resume.total", "gate.exceeded")
def test_a_run_that_parks_past_its_limit_goes_no_further(kit: StepContext) -> None:
    paid = kit.step()
    run = kit.run(kit.limit_between("any", [paid] * 2), [paid, paid, WAIT, paid, paid])
    kit.play(run, attempts=2, ends="budget_exceeded")


@check("resume.no_repeat", stop=STOPS)
def test_a_completed_step_is_not_performed_again(kit: StepContext, stop: str) -> None:
    every_type = [kit.step(type=step_type) for step_type in kit.step_types]
    retried = [kit.step(failures=1 if kit.supports("retries") else 0), kit.step(0, 0, ms=0)]
    budget = NO_HEADER if stop == "kill" else kit.ample()
    _play(kit, stop, budget, [], every_type, [*[kit.step()] * 7, *retried], [])


@check("resume.total", "resume.no_repeat", "parallel.counted")
def test_branches_are_resumed_where_each_stood(kit: StepContext) -> None:
    roots = [_tiny(kit, needs=[]), kit.step(needs=[])]
    steps = [*roots, _tiny(kit, needs=["s2"]), kit.step(needs=["s1", "s3"]), *[kit.step()] * 3]
    limit = kit.limit_between("any", [kit.step()] * 3)
    for kills in ((1,), (3,), (2, 5)):
        kit.play(kit.run(limit, steps, release=("s2", "s3", "s1"), resume_at=kills))


@check("resume.idle", stop=STOPS)
def test_time_spent_dead_or_parked_is_not_spend(kit: StepContext, stop: str) -> None:
    kit.require("clock")
    paid = kit.step()
    budget = {"wallclock": "10m"} if kit.supports("wallclock") else NO_HEADER
    _play(kit, stop, budget, [paid], [paid], [paid] * 2)


def _tiny(kit: StepContext, *, is_free: bool = False, needs: list[str] | None = None) -> Step:
    size = 0 if is_free else 1
    return kit.step(size, size, ms=size, needs=needs)


def _with_stops(
    kit: StepContext, stop: str, *stretches: list[Step], is_free: bool = False
) -> tuple[list[Step], tuple[int, ...]]:
    """The steps, with a wait or a killed step between stretches; and where the kills are."""
    steps, kills = list(stretches[0]), list[int]()
    for stretch in stretches[1:]:
        if stop == "kill":  # Each attempt that was killed is made again, and counts twice.
            kills.append(sum(len(step.plan()) for step in steps) + len(kills) + 1)
        steps += [_tiny(kit, is_free=is_free) if stop == "kill" else WAIT, *stretch]
    return steps, tuple(kills)


def _play(
    kit: StepContext, stop: str, budget: object, *stretches: list[Step], is_free: bool = False
) -> None:
    steps, kills = _with_stops(kit, stop, *stretches, is_free=is_free)
    kit.play(kit.run(budget, steps, resume_at=kills))
