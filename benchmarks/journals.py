"""Long journals, in the reference's own shape."""

import itertools
import json

from pytest_flowbudget.engine import Attempt, Engine

NOON_MS = 1768478400000


def sample_run(overlapping=False):
    """Ten entries: four steps of three types, under a day limit. Three may run together."""
    types = ["llm", "agent", "llm", "deterministic"]
    steps = [{"id": f"s{n}", "type": step_type} for n, step_type in enumerate(types)]
    for step in steps if overlapping else ():
        step["needs"] = ["s0", "s1", "s2"] if step is steps[-1] else []
    flow = {"name": "flow", "budget": "$1000000/day", "model": "claude-sonnet-4-6", "steps": steps}
    with Engine(lambda step: Attempt(True, 2500, 310)) as engine:
        run = engine.run(flow).journal
    if overlapping:
        run[1:7] = sorted(run[1:7], key=lambda entry: entry["type"] != "step.spawned")
    return run


def entries(count, times, overlapping=False):
    run = sample_run(overlapping)
    for number, at_ms in zip(range(count), times, strict=False):
        yield run[number % len(run)] | {"run_id": f"{number // len(run):032x}", "at_ms": at_ms}


def write_json_lines(path, count, overlapping=False):
    times = itertools.count(NOON_MS, 1000)
    with path.open("w") as file:
        file.writelines(f"{json.dumps(entry)}\n" for entry in entries(count, times, overlapping))
