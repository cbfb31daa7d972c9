"""What flowbudget_provider adds to a one-test run that makes one SDK call.

    python benchmarks/fixture.py

The comparison is the same test against a bare local server. Use an idle machine.
"""

import tempfile
from pathlib import Path
from statistics import median

from ratios import in_turns, pytest_run, report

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


def fixture(folder):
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fixture(Path(scratch))
