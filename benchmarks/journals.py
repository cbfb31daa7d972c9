"""Long journals, in the reference's own shape."""

import itertools
import json
from zoneinfo import ZoneInfo

from pytest_flowbudget.engine import Attempt, Engine
from pytest_flowbudget.engine._days import day_around
from pytest_flowbudget.engine._journal import Journal
from pytest_flowbudget.engine._meter import Spend

NOON_MS = 1768478400000
DAY_MS = 86_400_000


def sample_run():
    """Ten entries: four steps of three types, under a day limit."""
    types = ["llm", "agent", "llm", "deterministic"]
    steps = [{"id": f"s{n}", "type": step_type} for n, step_type in enumerate(types)]
    flow = {"name": "flow", "budget": "$1000000/day", "model": "claude-sonnet-4-6", "steps": steps}
    with Engine(lambda step: Attempt(True, 2500, 310)) as engine:
        return engine.run(flow).journal


def entries(count, times):
    run = sample_run()
    for number, at_ms in zip(range(count), times, strict=False):
        yield run[number % len(run)] | {"run_id": f"{number // len(run):032x}", "at_ms": at_ms}


def write_json_lines(path, count):
    with path.open("w") as file:
        file.writelines(
            f"{json.dumps(entry)}\n" for entry in entries(count, itertools.count(NOON_MS, 1000))
        )


def fill_database(path, *, entries_in_all, today):
    """Through the engine's own journal, in one transaction."""
    days_ago = ((entries_in_all - 1 - number) // today for number in range(entries_in_all))
    journal, utc = Journal(path, fsync=False), ZoneInfo("UTC")
    with journal.transaction():
        for entry in entries(entries_in_all, (NOON_MS - days * DAY_MS for days in days_ago)):
            if spend := entry.get("spend"):
                amounts = Spend(
                    spend["tokens_input"], spend["tokens_output"], round(spend["dollars"] * 1e6)
                )
                journal.book(entry, "flow", day_around(entry["at_ms"], utc), amounts)
            else:
                journal.append(entry)
    journal.close()
