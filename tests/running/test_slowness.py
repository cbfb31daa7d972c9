"""Slow is not wrong: no verdict or name depends on how long the implementation takes."""

import shlex
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("warm")
SHORT = "--flowbudget-timeout=1"
NODE_EXAMPLE = Path(__file__).parents[2] / "examples" / "node" / "adapter.mjs"
# The first scenario is a start-up, with an allowance of its own, so a pause comes after it.
PAUSING = """
import asyncio, contextlib, itertools, os, time
from implementations.flow.engine import Engine
from implementations.flow.spend_retries import FailedAttemptIsFree
from implementations.guard import Guard, GuardAdapter
from implementations.tally.tally_clear import ClearKeepsTheFiredSignal
from pytest_flowbudget import reference

def pausing(base, member, nth):
    calls, paused = itertools.count(1), f"{__file__}.{nth}"
    def call(self, *arguments, **options):
        if next(calls) == nth and not os.path.exists(paused):
            open(paused, "w").close()
            time.sleep(600)
        return getattr(base, member)(self, *arguments, **options)
    return type("Adapter", (base,), {member: call})
"""


def outcomes(ran):
    return [check["outcome"] for check in ran.checks]


@pytest.mark.long
def test_a_slow_first_import_start_up_call_or_scenario_is_no_time_out(project):
    project.write("late.py", "import time; time.sleep(1.2)")
    project.write(
        "adapter.py",
        """
        import contextlib, itertools, time
        from pytest_flowbudget.reference import run_flow as reference
        time.sleep(1.2)
        runs, lives = itertools.count(), itertools.count()

        @contextlib.contextmanager
        def lifetime(world):
            time.sleep(1.2 * (next(lives) == 2))
            yield

        def run_flow(flow, world):
            run, perform = next(runs), world.perform
            time.sleep(1.2 * (run == 0))
            if run == 1:
                world.perform = lambda id: time.sleep(0.4) or perform(id)
            if run == 3:
                import late
            return reference(flow, world)
        """,
    )
    ran = project.kit("adapter.py", "-m", "flowbudget_acceptance", SHORT)

    assert outcomes(ran) == ["passed"] * 5


@pytest.mark.long
def test_slow_steps_are_right_in_a_guard_on_the_real_clock_and_on_branches(project):
    adapters = f"""{PAUSING}
class SlowGuard(GuardAdapter):
    class Subject(Guard):
        async def charge(self, usage):
            await asyncio.sleep(0.3)
            super().charge(usage)

class RealClock(Engine):
    unsupported = {{"clock"}}
    def now_ms(self): return time.time_ns() // 1_000_000
    def perform(self, step, number): return time.sleep(0.3) or super().perform(step, number)

class Branches:
    features = {{"parallel"}}
    def run_flow(self, flow, world):
        perform = world.perform
        world.perform = lambda id: [time.sleep(0.3), perform(id), time.sleep(0.3)][1]
        return reference.run_flow(flow, world)
"""
    chosen = "(one_unit_more and dollars) or (share_one_total and dollars) or sum_of_all_steps"
    runs = project.kits(adapters, "SlowGuard RealClock Branches", "-k", chosen, SHORT)

    for ran in runs.values():
        assert set(outcomes(ran)) - {"unsupported"} == {"passed"}, ran.stdout
    assert "parallel.gate" in runs["Branches"].named("passed")


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_child_that_is_slow_to_start_keeps_its_day_over_a_restart(project):
    project.write("slow.sh", f"sleep 1.5; exec node {shlex.quote(str(NODE_EXAMPLE))}")
    ran = project.kit("cmd:sh slow.sh", "-k", "the_day_survives_a_kill", SHORT)

    assert (ran.status, set(outcomes(ran))) == (0, {"passed"})


@pytest.mark.parametrize(
    ("adapter", "check"),
    [
        ('pausing(Engine, "run_flow", 4)', "past_midnight_a_run_is_gated"),
        ('pausing(GuardAdapter, "create_guard", 4)', "the_day_survives_a_restart"),
    ],
    ids=["flow", "guard"],
)
def test_one_pause_is_one_error_that_names_the_option_and_no_requirement(project, adapter, check):
    chosen = f"(zero_is_a_limit and day) or {check} or a_retried_step_survives"
    adapters = f"{PAUSING}\nPauses = {adapter}"
    ran = project.kits(adapters, "Pauses", "-k", chosen, SHORT)["Pauses"]
    (error,) = (check for check in ran.checks if check["outcome"] != "passed")

    assert (ran.status, error["outcome"], error["requirements"]) == (1, "error", [])
    assert check in error["id"]
    assert "nothing happened for 1 s (see --flowbudget-timeout)" in error["message"]
    assert outcomes(ran)[-1] == "passed"


@pytest.mark.parametrize(
    ("base", "member", "check", "calls"),
    [
        ("FailedAttemptIsFree", "run_flow", "count_toward_the_limit and dollars", [2, 6, 7]),
        ("ClearKeepsTheFiredSignal", "create_budget", "invariant_04", [3, 7, 8]),
    ],
    ids=["flow", "tally"],
)
@pytest.mark.long
def test_one_pause_while_a_fault_is_examined_does_not_change_its_name(
    project, base, member, check, calls
):
    made = "".join(f"\nAt{n} = pausing({base}, {member!r}, {n})" for n in calls)
    names = " ".join([base, *(f"At{n}" for n in calls)])
    runs = project.kits(PAUSING + made, names, "-k", check, SHORT)
    told = [
        [(failure["requirements"], failure["repeats"]) for failure in ran.checks[0]["failures"]]
        for ran in runs.values()
    ]

    assert told[0]
    assert told[1:] == [told[0]] * len(calls)
