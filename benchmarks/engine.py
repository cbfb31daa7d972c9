"""The reference's speed figures in docs/results.md, each a ratio of CPU times within this run.

    python benchmarks/engine.py [consume] [charge] [journal]

`charge` needs the libraries in examples/guards/requirements.txt.
"""

import itertools
import sys
import tempfile
import time
import timeit
from decimal import Decimal
from pathlib import Path
from statistics import median
from zoneinfo import ZoneInfo

from pytest_flowbudget.budget import Budget
from pytest_flowbudget.engine import Attempt, Engine
from pytest_flowbudget.engine._days import day_around
from pytest_flowbudget.engine._header import parse_header
from pytest_flowbudget.engine._journal import Journal
from pytest_flowbudget.engine._meter import Meter, Spend

SONNET = "claude-sonnet-4-6"
NOON_MS = 1768478400000
DAY_MS = 86_400_000
ROUNDS = 40
# On a busy machine the longer of two batches is more often interrupted, which would flatter ours.
CLOCK = time.process_time_ns


def report(what, measured, against, unit):
    """A machine's speed drifts, so each time is divided by the one that was taken beside it."""
    ratios = [ours / theirs for ours, theirs in zip(measured, against, strict=True)]
    times = f"{median(measured):.3g} / {median(against):.3g} {unit}"
    print(f"{what:66} {median(ratios):6.2f}x  ({times})", flush=True)


def in_turns(*timers):
    return list(zip(*([timer() for timer in timers] for _ in range(ROUNDS)), strict=True))


def nanoseconds(statement, make, number=1000):
    return lambda: timeit.timeit(statement, timer=CLOCK, globals=make(), number=number) / number


def consume():
    class Bare:
        total = 0

        def add(self, amount):
            self.total += amount

    ours, bare = in_turns(
        nanoseconds("it.consume(3)", lambda: {"it": Budget(max=10**12, consume=lambda n: n)}),
        nanoseconds("it.add(3)", lambda: {"it": Bare()}),
    )
    report("Budget.consume / a bare method that adds", ours, bare, "ns")


def charge():
    from agentbudget import AgentBudget
    from agentguard import BudgetGuard
    from pydantic_ai.usage import RequestUsage, RunUsage, UsageLimits

    def ours(header):
        statement = f"it.charge({SONNET!r}, 1000, 200, 600, 300, 5); it.exceeded"
        return nanoseconds(statement, lambda: {"it": Meter(parse_header(header))})

    # The libraries are handed the cost. Ours also has to work it out.
    used = RequestUsage(input_tokens=1000, output_tokens=200, cost=Decimal("0.006"))
    limits = UsageLimits(cost_limit=Decimal(1000), total_tokens_limit=10**9, request_limit=None)
    two_limits, one_limit, *theirs = in_turns(
        ours({"dollars": 1000, "tokens": 10**9}),
        ours("$1000/run"),
        nanoseconds("it.track(None, 0.006)", lambda: {"it": AgentBudget(1000).session()}),
        nanoseconds("it.consume(1200, 1, 0.006)", lambda: {"it": BudgetGuard(max_cost_usd=1000)}),
        nanoseconds(
            "it.incr(used); limits.check_tokens(it); limits.check_cost(it)",
            lambda: {"it": RunUsage(), "used": used, "limits": limits},
        ),
    )
    fastest = min(theirs, key=median)
    report(
        "the fastest library / pricing, adding and gating a cached charge",
        fastest,
        two_limits,
        "ns",
    )
    report("the same with a limit on dollars alone", fastest, one_limit, "ns")


def flow(*types):
    steps = [{"id": f"s{n}", "type": step_type} for n, step_type in enumerate(types)]
    return {"name": "flow", "budget": "$1000000/day", "model": SONNET, "steps": steps}


def engine_on(path):
    """With no fsync to hide behind."""
    options = {"zone": "UTC", "now_ms": lambda: NOON_MS, "fsync": "never"}
    return Engine(lambda step: Attempt(True, 1000, 200), path, **options)


def fill(path, *, days, entries_a_day):
    """Finished runs of the same flow, through the engine's own journal, in one transaction."""
    with engine_on(None) as engine:
        sample = engine.run(flow("llm", "agent", "llm", "llm")).journal
    journal, run_ids = Journal(path, "never"), itertools.count()
    with journal.transaction():
        for days_ago in reversed(range(days)):
            at_ms = NOON_MS - days_ago * DAY_MS
            day = day_around(at_ms, ZoneInfo("UTC"))
            for _ in range(entries_a_day // len(sample)):
                stamp = {"run_id": f"{next(run_ids):032x}", "at_ms": at_ms}
                started, *steps, completed = (entry | stamp for entry in sample)
                run = journal.start(started)
                for entry in steps:
                    if "spend" in entry:
                        journal.book(run, entry, day, Spend(1000, 200, 6000))
                    else:
                        journal.append(run, entry)
                journal.finish(run, completed)
    journal.close()


def journal():
    parking = flow("llm", "llm", "wait", "llm")

    def milliseconds(path, act):
        def timer():
            """On a new engine, so that nothing is cached."""
            with engine_on(path) as engine:
                started = CLOCK()
                result = act(engine)
                taken = (CLOCK() - started) / 1e6
            assert result.reason == "success"
            return taken

        return timer

    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "full.db"), Path(folder, "empty.db")
        for path in paths:  # The other entries come between each run's start and its resuming.
            with engine_on(path) as engine:
                for _ in range(ROUNDS):
                    engine.run(parking)
        fill(paths[0], days=10, entries_a_day=100_000)
        for what, act in [
            ("resuming", lambda engine: engine.resume(parking)),
            ("one step", lambda engine: engine.run(flow("llm"))),
        ]:
            full, empty = in_turns(*(milliseconds(path, act) for path in paths))
            report(f"{what} with a million other entries / with none", full, empty, "ms")


if __name__ == "__main__":
    benchmarks = {"consume": consume, "charge": charge, "journal": journal}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
