"""The speed figures of docs/results.md, each as a ratio within this run.

    python benchmarks/ratios.py [startup] [kit] [runs] [audit] [audit-huge]

It needs Node. Pytest plugins that ours does not depend on are kept out of the timed runs. Use an
idle machine. The reference's own figures are in engine.py.
"""

import json
import os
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
from pathlib import Path
from pytest_flowbudget import reference
from pytest_flowbudget.reference import *

def counted(function):
    def run(flow, world):
        with Path(__file__).with_name("runs").open("a") as runs:
            runs.write(".")
        return function(flow, world)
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
    one, quick, whole, in_node = in_turns(
        7,
        pytest_run(folder, "-pno:flowbudget"),
        run("reference", "-m", "flowbudget_quick"),
        run("reference"),
        run(f"cmd:{node}"),
    )
    report("-m flowbudget_quick on the reference / one test", quick, one)
    report("the whole kit on the reference / one test", whole, one)
    report("the whole kit on the Node example / on the reference", in_node, whole)


def runs(folder):
    (folder / "counting.py").write_text(COUNTING)
    for what, marker in [("-m flowbudget_quick", "flowbudget_quick"), ("the whole kit", "")]:
        (folder / "runs").write_text("")
        pytest_run(folder, "flowbudget/", "--flowbudget-impl=counting.py", "-m", marker)()
        print(
            f"{f'runs of a correct flow engine in {what}':58} {(folder / 'runs').stat().st_size:6}"
        )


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
    "runs": runs,
    "audit": audit,
    "audit-huge": lambda folder: audit(folder, 10_000_000, 1, ["overlapping"]),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
