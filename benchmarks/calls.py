"""What a verdict on the sound examples costs.

    python benchmarks/calls.py [starts] [client] [unused]

The client's figure is given in CPU time too, which other work on the machine distorts less.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ratios import ENV, OTHER_PLUGINS, ROOT, report

SOUND = ROOT / "examples" / "sound"
PYTEST = [sys.executable, "-m", "pytest", "-q", *(f"-pno:{name}" for name in OTHER_PLUGINS)]
COUNTING = """
import runpy, sys
with open({starts!r}, "a") as starts:
    starts.write(".")
sys.path.insert(0, {sound!r})
runpy.run_module("sound_agent", run_name="__main__")
"""
LOADED = """
import sys
def test_one():
    ours = ("pytest_flowbudget._kinds", "pytest_flowbudget._provider")
    names = (*ours, "genai_prices", "openai", "anthropic")
    print("loaded:", sum(name.startswith(names) for name in sys.modules))
"""
PR_SET_CHILD_SUBREAPER = 36


def timed(folder, *argv):
    """Its output, and its wall and CPU seconds, with those of all the processes that it started."""
    if sys.platform == "linux":  # Or a process whose parent was killed would not be counted.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    cpu, wall = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(argv, cwd=folder, env=ENV, check=True, capture_output=True, text=True)
    wall = time.perf_counter() - wall
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return done.stdout, wall, sum(os.times()[2:4]) - cpu


def verdict(folder, source, *options):
    arguments = [f"--flowbudget-impl={source}", "--flowbudget-strict", *options]
    output, *times = timed(folder, *PYTEST, *arguments)
    assert " conforms\n" in output, output
    return times


def starts(folder):
    counter, script = folder / "starts", folder / "counted.py"
    script.write_text(COUNTING.format(starts=str(counter), sound=str(SOUND)))
    program = shlex.join([sys.executable, str(script)])
    counts = []
    for options in ([], ["-pxdist.plugin", "-n2"]):
        counter.write_text("")
        verdict(
            folder, f"agent:{program} --max-cost {{dollars}} --model {{openai_model}}", *options
        )
        counts.append(counter.stat().st_size)
    alone, shared = counts
    print(f"{'starts of the sound agent as a command (at most 40)':58} {alone:6}")
    print(f"{'the same under -n 2 / in one process (at most 1.3)':58} {shared / alone:6.2f}")


def client(folder, rounds=3):
    rows = [
        (
            *verdict(folder, SOUND / "sound_client.py"),
            *timed(folder, sys.executable, "-c", "import openai, anthropic")[1:],
        )
        for _ in range(rounds)
    ]
    wall, cpu, import_wall, import_cpu = zip(*rows, strict=True)
    report("the sound client / importing the two SDKs (at most 12)", wall, import_wall)
    report("the same in CPU time", cpu, import_cpu)


def unused(folder):
    (folder / "test_one.py").write_text(LOADED)
    count = timed(folder, *PYTEST, "-s")[0].split()[1]
    print(f"{'modules of all this that the unused plugin imports':58} {count:>6}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (starts, client, unused)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
