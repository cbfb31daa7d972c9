"""pytest flowbudget/ --flowbudget-impl=examples/daemon/adapter.py"""

import contextlib
import json
import os
import subprocess
import sys

import daemon

unsupported = {"clock"}
read_usage = daemon.read_usage
total_spend = daemon.total_spend
_running = {}


def lifetime(world):
    return running_daemon(world, world.state_dir / "journal.jsonl")


@contextlib.contextmanager
def running_daemon(world, journal):
    # -I -S: it needs only the standard library, and is started for every scenario.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", daemon.__file__, journal],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TZ": world.zone},
        text=True,
    ) as process:
        _running[world.state_dir] = process
        try:
            yield
        finally:
            _running.pop(world.state_dir).kill()


def run_flow(flow, world):
    process = _running[world.state_dir]
    steps = [step | {"argv": world.command(step["id"])} for step in flow["steps"]]
    request = {"flow": flow | {"steps": steps}, "default_model": world.default_model}
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())
