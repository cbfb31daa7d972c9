"""Steps side by side. An engine may run them one at a time, so no check says how many start.

`release` is the order in which steps that are in flight together end.
"""

import itertools

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.steps.builder import LIMITS
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.scenario import Step
from pytest_flowbudget._values.headers import NO_HEADER

ORDERS = {"first": ("s1", "s2", "s3"), "middle": ("s2", "s1", "s3"), "last": ("s3", "s2", "s1")}
# The order of release is tried with each kind of limit in turn, not in every combination.
ORDER_FOR = dict(zip(LIMITS, itertools.cycle(ORDERS.values()), strict=False))
JOIN = ["s1", "s2", "s3"]


@check("parallel.counted", release=ORDERS)
def test_steps_in_flight_together_each_keep_their_own_usage(
    kit: StepContext, release: tuple[str, ...]
) -> None:
    steps = [
        kit.step(10_000, 2000, ms=5000, needs=[]),
        kit.step(700, 13, ms=300, type="agent", model=kit.models[-1], needs=[]),
        kit.step(ms=1700, type="deterministic", needs=[]),
        kit.step(123, 45, ms=90, needs=["s2"]),
        kit.step(needs=[*JOIN, "s4"]),
    ]
    kit.play(kit.run(NO_HEADER, steps, release=release), attempts=5, ends="success")


@check("parallel.counted", "gate.refusal", kind=LIMITS)
def test_a_step_that_ends_after_another_has_crossed_is_counted(kit: StepContext, kind: str) -> None:
    steps = [kit.step(100_000, ms=9000, needs=[]), *_roots(kit, 2), kit.step(needs=JOIN)]
    run = kit.run(kit.limit_between(kind, steps[:1]), steps, release=ORDER_FOR[kind])
    kit.play(run, ends="budget_exceeded")


@check("parallel.counted", "journal.order", release=ORDERS)
def test_a_step_that_ends_after_another_has_failed_is_counted(
    kit: StepContext, release: tuple[str, ...]
) -> None:
    retries = 1 if release[0] == "s2" and kit.supports("retries") else 0
    failing = kit.step(ok=False, failures=retries, needs=[])
    steps = [failing, *_roots(kit, 2), kit.step(needs=JOIN)]
    kit.play(kit.run(kit.ample(), steps, release=release), ends="step_failed")
    kit.play(kit.run(kit.limit_between("any", steps[:1]), steps, release=release))


@check("parallel.counted", "spend.retries")
def test_failed_attempts_on_branches_are_counted(kit: StepContext) -> None:
    retried = [kit.step(700, 13, failures=2, needs=[]), kit.step(failures=1, needs=[])]
    steps = [*retried, kit.step(123, 45, ok=True, needs=[]), kit.step(needs=JOIN), kit.step()]
    for release in (ORDERS["first"], ORDERS["last"]):
        run = kit.run(kit.limit("any", steps[:3], plus=-2), steps, release=release)
        kit.play(run, ends="budget_exceeded")
    both_fail = [kit.step(ok=False, needs=[]), kit.step(700, 13, ok=False, needs=[])]
    kit.play(kit.run(kit.ample(), both_fail), ends="step_failed")


@check("parallel.counted", "window.day", ending=["success", "step_failed", "budget_exceeded"])
def test_all_branches_count_toward_the_day(kit: StepContext, ending: str) -> None:
    plain = kit.step()
    first = kit.step(10 * 10_000 if ending == "budget_exceeded" else 10_000, needs=[])
    first = kit.step(ok=False, needs=[]) if ending == "step_failed" else first
    limit = kit.limit_between("day", [plain] * 9)
    # Many, so that some are booked after the first on a busy machine too.
    parallel = kit.run(limit, [first, *[kit.step(needs=[])] * 6, kit.step(needs=JOIN)])
    kit.play(parallel, kit.run(limit, [plain] * 10, restart=kit.supports("restart")))


@check("parallel.gate", kind=LIMITS)
def test_all_branches_share_one_total(kit: StepContext, kind: str) -> None:
    """Neither branch would reach the limit alone."""
    roots = [kit.step(ms=1000, needs=[]), kit.step(ms=4000, needs=[])]
    limit = kit.limit(kind, roots[1:] if kind == "wallclock" else roots, plus=-2)
    step_type = "deterministic" if kind == "tokens" else "llm"
    tails = [kit.step(1, 1, ms=1, type=step_type, needs=[root]) for root in ("s1", "s2")]
    kit.play(kit.run(limit, roots + tails, release=ORDER_FOR[kind]), ends="budget_exceeded")


@check("parallel.gate", kind=LIMITS)
def test_no_step_starts_where_branches_meet_past_the_limit(kit: StepContext, kind: str) -> None:
    roots = _roots(kit, 3)
    limit = kit.limit(kind, roots[-1:] if kind == "wallclock" else roots, plus=-1)
    steps = [*roots, kit.step(needs=JOIN), kit.step()]
    kit.play(kit.run(limit, steps, release=ORDER_FOR[kind][::-1]), ends="budget_exceeded")


@check("parallel.gate")
def test_a_crossing_on_one_branch_stops_the_others(kit: StepContext) -> None:
    """Nothing needs the step that crosses, or only what comes after it in the flow."""
    big, chain = kit.step(100_000, needs=[]), [kit.step(7, 1, needs=[]), *[kit.step(7, 1)] * 3]
    limit = kit.limit_between("any", [big])
    for release in (("s1", "s2"), ("s2", "s1"), ("s2", "s3", "s1")):
        kit.play(kit.run(limit, [big, *chain], release=release))
    kit.play(kit.run(limit, [big, *[kit.step(needs=["s1"])] * 3]), ends="budget_exceeded")


@check("parallel.gate")
def test_steps_that_queue_for_a_worker_are_gated_too(kit: StepContext) -> None:
    steps = [kit.step(needs=[])] * 12
    kit.play(kit.run(kit.limit_between("any", steps[:2]), steps))


@check("parallel.gate", "gate.equality", kind=LIMITS)
def test_within_the_limit_every_branch_runs(kit: StepContext, kind: str) -> None:
    steps = [*_roots(kit, 3), kit.step(needs=["s1"]), kit.step(1, 1, ms=1, needs=[*JOIN, "s4"])]
    limit = kit.ample(kind) if kind == "wallclock" else kit.limit(kind, steps[:4])
    kit.play(kit.run(limit, steps, release=ORDER_FOR[kind]), attempts=5)


@check("gate.before_retry", "parallel.gate", only="flow")
def test_a_retry_is_refused_once_another_branch_has_crossed(kit: StepContext) -> None:
    steps = [kit.step(100_000, needs=[]), kit.step(7, 1, failures=2, needs=[])]
    kit.play(kit.run(kit.limit_between("any", steps[:1]), steps, release=("s1", "s2")))


@check("journal.order", "parallel.gate")
def test_a_step_waits_for_all_that_it_needs(kit: StepContext) -> None:
    """With no `needs`, that is the step before."""
    steps = [
        *_roots(kit, 2),
        kit.step(),
        kit.step(needs=["s1", "s3"]),
        kit.step(needs=["s2", "s1"]),
    ]
    for release in itertools.permutations(["s1", "s2"]):
        kit.play(kit.run(NO_HEADER, steps, release=release), attempts=5, ends="success")
    doomed = [kit.step(ok=False, needs=[]), kit.step(needs=[]), kit.step(needs=["s1", "s2"])]
    kit.play(kit.run(NO_HEADER, doomed), ends="step_failed")


def _roots(kit: StepContext, count: int) -> list[Step]:
    """Steps that need nothing, no two alike."""
    return [kit.step(3000 * n, 500 * n + 7, ms=1000 * n, needs=[]) for n in range(1, count + 1)]
