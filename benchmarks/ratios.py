"""The speed figures of docs/results.md, each as a ratio within this run.

    python benchmarks/ratios.py [startup] [kit] [charge] [day] [audit] [audit-huge]

It needs the libraries in examples/guards/requirements.txt, and Node. Pytest plugins that ours does
not depend on are kept out of the timed runs. Use an idle machine.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from decimal import Decimal
from importlib.metadata import entry_points
from pathlib import Path
from statistics import median

from journals import NOON_MS, fill_database, write_json_lines

ROOT = Path(__file__).resolve().parent.parent
ENV = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
OTHER_PLUGINS = entry_points(group="pytest11").names - {"flowbudget", "hypothesispytest", "syrupy"}
SONNET = "claude-sonnet-4-6"


def report(what, measured, against, unit="s"):
    """A machine's speed drifts, so each time is divided by the one that was taken beside it."""
    ratios = [ours / theirs for ours, theirs in zip(measured, against, strict=True)]
    times = f"{median(measured):.3g} / {median(against):.3g} {unit}"
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{what:58} {median(ratios):6.2f}x  ({times}; {spread})", flush=True)


def in_turns(rounds, *timers):
    """The times of each."""
    return list(zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True))


def pytest_run(folder, *arguments):
    def timer():
        without_others = [f"-pno:{name}" for name in OTHER_PLUGINS]
        argv = [sys.executable, "-m", "pytest", "-q", *without_others, *arguments]
        started = time.perf_counter()
        subprocess.run(argv, cwd=folder, env=ENV, check=True, capture_output=True)
        return time.perf_counter() - started

    (folder / "test_one.py").write_text("def test_one(): pass\n")
    return timer


def startup(folder):
    unused, absent = in_turns(60, pytest_run(folder), pytest_run(folder, "-pno:flowbudget"))
    report("the plugin installed and unused / without it", unused, absent)


def kit(folder):
    def run(implementation, *arguments):
        options = ["flowbudget/", f"--flowbudget-impl={implementation}"]
        return pytest_run(folder, *options, *arguments)

    node = shlex.join(["node", str(ROOT / "examples" / "node" / "adapter.mjs")])
    one, fixed, whole, in_node = in_turns(
        7,
        pytest_run(folder, "-pno:flowbudget"),
        run("reference", "-m", "not flowbudget_property"),
        run("reference"),
        run(f"cmd:{node}"),
    )
    report("all fixed checks on the reference / one test", fixed, one)
    report("the whole kit on the reference / one test", whole, one)
    report("the whole kit on the Node example / on the reference", in_node, whole)


def nanoseconds(statement, make, number=20_000):
    return lambda: timeit.timeit(statement, globals=make(), number=number) / number * 1e9


def charge(_):
    from agentbudget import AgentBudget
    from agentguard import BudgetGuard
    from pydantic_ai.usage import RequestUsage, RunUsage, UsageLimits

    from pytest_flowbudget.budget import Budget
    from pytest_flowbudget.engine._header import parse_header
    from pytest_flowbudget.engine._meter import Meter

    class Bare:
        total = 0

        def add(self, amount):
            self.total += amount

    consume, add = in_turns(
        25,
        nanoseconds("it.consume(3)", lambda: {"it": Budget(max=10**12, consume=lambda n: n)}),
        nanoseconds("it.add(3)", lambda: {"it": Bare()}),
    )
    report("Budget.consume / a bare method that adds", consume, add, "ns")

    # The libraries are handed the cost. Ours also has to work it out.
    used = RequestUsage(input_tokens=1000, output_tokens=200, cost=Decimal("0.006"))
    limits = UsageLimits(cost_limit=Decimal(1000), total_tokens_limit=10**9, request_limit=None)
    ours, *theirs = in_turns(
        25,
        nanoseconds(
            f"it.charge({SONNET!r}, 1000, 200, 5); it.exceeded()",
            lambda: {"it": Meter(parse_header({"dollars": 1000, "tokens": 10**9}))},
            1000,
        ),
        nanoseconds("it.track(None, 0.006)", lambda: {"it": AgentBudget(1000).session()}, 1000),
        nanoseconds(
            "it.consume(1200, 1, 0.006)", lambda: {"it": BudgetGuard(max_cost_usd=1000)}, 1000
        ),
        nanoseconds(
            "it.incr(used); limits.check_tokens(it); limits.check_cost(it)",
            lambda: {"it": RunUsage(), "used": used, "limits": limits},
            1000,
        ),
    )
    fastest = min(theirs, key=median)
    report("the fastest library / pricing, adding and gating a charge", fastest, ours, "ns")


def day(folder):
    from pytest_flowbudget.engine import Attempt, Engine

    flow = {
        "name": "flow",
        "budget": "$1000000/day",
        "model": SONNET,
        "steps": [{"id": "a", "type": "llm"}],
    }

    def one_step(name):
        def timer():
            """On a new engine, so that nothing is cached; with no fsync to hide behind."""
            options = {"zone": "UTC", "now_ms": lambda: NOON_MS, "fsync": False}
            with Engine(lambda step: Attempt(True, 1000, 200), folder / name, **options) as engine:
                started = time.perf_counter()
                engine.run(flow)
                return (time.perf_counter() - started) * 1000

        return timer

    fill_database(folder / "full.db", entries_in_all=1_000_000, today=100_000)
    full, empty = in_turns(20, one_step("full.db"), one_step("empty.db"))
    report("one step on a million entries / on an empty journal", full, empty, "ms")


def audit(folder, entries=1_000_000, rounds=3):
    path, peaks = folder / "journal.jsonl", []
    write_json_lines(path, entries)

    def audited():
        argv = [sys.executable, "-m", "pytest_flowbudget", "audit", path, "--zone", "UTC"]
        started = time.perf_counter()
        with subprocess.Popen(argv, env=ENV, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        peaks.append(usage.ru_maxrss / 1024)
        return time.perf_counter() - started

    def parsed():
        started = time.perf_counter()
        with path.open() as lines:
            for line in lines:
                json.loads(line)
        return time.perf_counter() - started

    report(
        f"flowbudget audit / json.loads, {entries:,} entries", *in_turns(rounds, audited, parsed)
    )
    print(f"  peak memory {max(peaks):.0f} MB")


BENCHMARKS = {
    "startup": startup,
    "kit": kit,
    # Before any that make this process large: a child's peak memory starts from its parent's.
    "audit": audit,
    "audit-huge": lambda folder: audit(folder, 10_000_000, 1),
    "day": day,
    "charge": charge,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
