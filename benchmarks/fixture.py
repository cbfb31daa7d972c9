"""The speed of flowbudget_provider, its snapshots and flowbudget diff. Use an idle machine.

    [EARLIER_PYTHON=path/to/python] python benchmarks/fixture.py

EARLIER_PYTHON is that of an environment with an earlier release, to compare 500 tests with.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

from ratios import ENV, ROOT, in_turns, pytest_run, report

APP_TESTS = ROOT / "tests" / "apps"
CALL = """
    with openai.OpenAI() as client:
        client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
"""
BARE = f"""
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'{{"choices": [{{"message": {{"content": "Hi"}}}}]}}')

def test_call(monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.handle_request).start()
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{{server.server_port}}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
{CALL}"""
WITH_FIXTURE = f"import openai\n\ndef test_call(flowbudget_provider):{CALL}"
PRICED = WITH_FIXTURE + "    assert flowbudget_provider.totals\n"


def one_call(folder):
    timers = []
    for name, source in (("bare", BARE), ("fixture", WITH_FIXTURE), ("priced", PRICED)):
        (folder / f"test_{name}.py").write_text(source)
        timers.append(pytest_run(folder, f"test_{name}.py"))
    in_turns(1, *timers)  # To write the bytecode.
    bare, with_fixture, priced = in_turns(15, *timers)
    report("one SDK call with flowbudget_provider / a bare server", with_fixture, bare)
    report("the same, with its totals read / a bare server", priced, bare)
    extra = median(after - before for before, after in zip(with_fixture, priced, strict=True))
    print(f"  importing the price table and pricing the call: {extra:.2f} s")


MANY = """
import pytest
from plain_requests import ask

@pytest.mark.parametrize("number", range(500))
def test_call(flowbudget_provider, journal_snapshot, number):
    ask()
    assert flowbudget_provider.journal == journal_snapshot
"""
OTHER_SERVICE = """
import time
import httpx
import pytest
from decoy import Decoy

def seconds(client, url):
    started = time.process_time()
    for _ in range(300):
        client.post(url, json={"order": 7})
    return time.process_time() - started

@pytest.mark.parametrize("fixtures", [[], ["flowbudget_provider"]] * 15)
def test_other(request, fixtures):
    with Decoy() as decoy, httpx.Client(verify=False) as client:
        list(map(request.getfixturevalue, fixtures))
        with open("seconds", "a") as file:
            print(seconds(client, decoy.url + "/orders"), file=file)
"""


def many_tests(folder):
    """And flowbudget diff, on their snapshots."""
    shutil.copy(APP_TESTS / "plain_requests.py", folder)
    (folder / "test_many.py").write_text(MANY)
    pytest_run(folder, "test_many.py", "--snapshot-update")()
    if earlier := os.environ.get("EARLIER_PYTHON"):
        old = shutil.copytree(folder, folder / "earlier", ignore=shutil.ignore_patterns("__*"))
        pytest_run(old, "test_many.py", "--snapshot-update", python=earlier)()
        timers = pytest_run(folder, "test_many.py"), pytest_run(old, "test_many.py", python=earlier)
        report("500 tests with the fixture / the earlier release", *in_turns(5, *timers))
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in ("init", "add __snapshots__", "commit --no-gpg-sign -m Record"):
        subprocess.run(["git", *author, *command.split()], cwd=folder, capture_output=True)
    amber = folder / "__snapshots__" / "test_many.ambr"
    amber.write_text(amber.read_text().replace("gpt-4o", "gpt-5"))
    argv = [sys.executable, "-m", "pytest_flowbudget", "diff", "HEAD", "__snapshots__"]
    diff = timed(lambda: subprocess.run(argv, cwd=folder, env=ENV, check=True, capture_output=True))
    one = pytest_run(folder, "test_one.py", "-pno:flowbudget")
    report("flowbudget diff on 500 tests / one test", *in_turns(7, diff, one))


def other_service(folder):
    shutil.copy(APP_TESTS / "decoy.py", folder)
    (folder / "test_other.py").write_text(OTHER_SERVICE)
    pytest_run(folder, "test_other.py")()
    seconds = list(map(float, (folder / "seconds").read_text().split()))
    report("a request that is no model's / without the fixture", seconds[1::2], seconds[::2])


def many_requests(folder):
    sys.path.append(str(APP_TESTS))
    from comparing import compare, journal_of

    def requests(count, grown=0):
        system = [{"type": "text", "text": "Rule " * 2000, "cache_control": {"type": "ephemeral"}}]
        for n in range(count):
            text = f"{n:05}" + "x" * (n % 100 * 4 + (0 if n else grown))
            body = {"system": system, "messages": [{"role": "user", "content": text}]}
            yield "/v1/messages", body | {"model": "claude-sonnet-4-6", "max_tokens": 9}

    def peak_mb(count):
        tracemalloc.start()
        journal_of(requests(count))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6

    def failing(count):
        old, new = (journal_of(requests(count, grown)) for grown in (0, 2000))
        assert compare(old, new, 0.05)
        return timed(lambda: compare(old, new, 0.05))

    counts = (10_000, 1000)
    report("a failing comparison, 10,000 requests / 1,000", *in_turns(3, *map(failing, counts)))
    recording = (timed(lambda count=count: journal_of(requests(count))) for count in counts)
    report("recording with a shared prefix, 10,000 / 1,000", *in_turns(3, *recording))
    report("  its peak memory", *([peak_mb(count)] for count in counts), unit="MB")


def timed(function):
    def timer():
        started = time.perf_counter()
        function()
        return time.perf_counter() - started

    return timer


if __name__ == "__main__":
    for benchmark in (one_call, many_tests, other_service, many_requests):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))
