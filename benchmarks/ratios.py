"""The speed figures of docs/results.md, each as a ratio within this run.

    python benchmarks/ratios.py [--cpu] [startup] [kit] [node] [runs] [audit] [audit-huge]

It needs Node. Pytest plugins that ours does not depend on are kept out of the timed runs. Use an
idle machine, or else --cpu, which times pytest and its children by the CPU time that they use.
The reference's own figures are in engine.py.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from importlib.metadata import entry_points
from pathlib import Path
from statistics import median

from journals import write_json_lines

ROOT = Path(__file__).resolve().parent.parent
# Each slows every start: Python would compile again, and Node would parse all of its certificates.
SLOWING = {"PYTHONDONTWRITEBYTECODE", "NODE_EXTRA_CA_CERTS"}
ENV = {key: value for key, value in os.environ.items() if key not in SLOWING}
OTHER_PLUGINS = entry_points(group="pytest11").names - {"flowbudget", "hypothesispytest", "syrupy"}
COUNTING = """
import time
from pathlib import Path
from pytest_flowbudget import reference
from pytest_flowbudget.reference import *

def counted(function):
    def run(flow, world):
        started = time.process_time()
        try:
            return function(flow, world)
        finally:
            seconds = time.process_time() - started
            with Path(__file__).with_name("runs").open("a") as runs:
                print(seconds, file=runs)
    return run

for name in vars(reference).keys() & {"run_flow", "resume_flow"}:
    globals()[name] = counted(vars(reference)[name])
"""


def report(what, measured, against, unit="s"):
    """A machine's speed drifts, so each time is divided by the one that was taken beside it."""
    ratios = [ours / theirs for ours, theirs in zip(measured, against, strict=True)]
    times = f"{median(measured):.3g} / {median(against):.3g} {unit}"
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{what:58} {median(ratios):6.2f}x  ({times}; {spread})", flush=True)


def in_turns(rounds, *timers):
    """The times of each."""
    return list(zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True))


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


CLOCK = children_cpu_s if "--cpu" in sys.argv else time.perf_counter


def pytest_run(folder, *arguments, clock=CLOCK, python=sys.executable):
    def timer():
        without_others = [f"-pno:{name}" for name in OTHER_PLUGINS]
        argv = [python, "-m", "pytest", "-q", *without_others, *arguments]
        started = clock()
        subprocess.run(argv, cwd=folder, env=ENV, check=True, capture_output=True)
        return clock() - started

    (folder / "test_one.py").write_text("def test_one(): pass\n")
    return timer


def startup(folder):
    unused, absent = in_turns(30, pytest_run(folder), pytest_run(folder, "-pno:flowbudget"))
    report("the plugin installed and unused / without it", unused, absent)


def kit_run(folder, implementation, *arguments, **options):
    arguments = ["flowbudget/", f"--flowbudget-impl={implementation}", *arguments]
    return pytest_run(folder, *arguments, **options)


def kit(folder):
    timers = [
        pytest_run(folder, "-pno:flowbudget"),
        kit_run(folder, "reference", "-m", "flowbudget_quick"),
    ]
    in_turns(1, *timers)  # Python compiles what it has not seen.
    one, quick, whole = in_turns(7, *timers, kit_run(folder, "reference"))
    report("-m flowbudget_quick on the reference / one test", quick, one)
    report("the whole kit on the reference / one test", whole, one)


def node(folder):
    command = shlex.join(["node", str(ROOT / "examples" / "node" / "adapter.mjs")])
    times = in_turns(3, kit_run(folder, f"cmd:{command}"), kit_run(folder, "reference"))
    report("the whole kit on the Node example / on the reference", *times)


def runs(folder):
    (folder / "counting.py").write_text(COUNTING)
    for what, marker in [("-m flowbudget_quick", "flowbudget_quick"), ("the whole kit", "")]:
        (folder / "runs").write_text("")
        in_all = kit_run(folder, "counting.py", "-m", marker, clock=children_cpu_s)()
        seconds = list(map(float, (folder / "runs").read_text().split()))
        share = f"{sum(seconds) / in_all:.0%} of the processor time"
        print(f"{f'runs of a correct flow engine in {what}':58} {len(seconds):6}   ({share})")


def audit(folder, entries=1_000_000, rounds=3, shapes=("in sequence", "overlapping")):
    """In CPU time, which a busy machine disturbs less."""
    path, peaks = folder / "journal.jsonl", []

    def audited():
        argv = [sys.executable, "-m", "pytest_flowbudget", "audit", path, "--zone", "UTC"]
        with subprocess.Popen(argv, env=ENV, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        peaks.append(usage.ru_maxrss / 1024)
        return usage.ru_utime + usage.ru_stime

    def parsed():
        started = time.process_time()
        with path.open() as lines:
            for line in lines:
                json.loads(line)
        return time.process_time() - started

    for shape in shapes:
        write_json_lines(path, entries, overlapping=shape == "overlapping")
        what = f"flowbudget audit / json.loads, {entries:,} {shape}"
        report(what, *in_turns(rounds, audited, parsed))
        print(f"  peak memory {max(peaks[-rounds:]):.0f} MB")


BENCHMARKS = {
    "startup": startup,
    "kit": kit,
    "node": node,
    "runs": runs,
    "audit": audit,
    "audit-huge": lambda folder: audit(folder, 10_000_000, 1, ["overlapping"]),
}

if __name__ == "__main__":
    for name in [name for name in sys.argv[1:] if name != "--cpu"] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
