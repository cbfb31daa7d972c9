"""Children that misbehave, and what crosses the wire."""

import math
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from processes import eventually, is_running

from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.loading import close_all, load

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")
HELLO = "print(json.dumps({'type': 'hello', 'protocol': 1, 'members': ['read_usage', 'run_flow']}))"
CHILD = """
import json, os, subprocess, sys, time
sys.stdout.reconfigure(line_buffering=True)
print("last words", file=sys.stderr)
{start}
for line in sys.stdin:
    request = json.loads(line)
    if request["type"] == "forget":
        continue
    if '"input_tokens": 10000' in request["args"][1]:
        print("last words", file=sys.stderr)
        {misdeed}
    print(json.dumps(dict(type="result", id=request["id"], value=[640, 77])))
"""
NODE = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
TWO_CHECKS = [
    f"flowbudget/test_usage.py::test_counts_are_read_from_the_output[child-{case}]"
    for case in ("codex", "codex_items")
]


def child(project, start=HELLO, misdeed="pass"):
    project.write("child.py", CHILD.format(start=start, misdeed=misdeed))
    return f"cmd:{shlex.quote(sys.executable)} child.py"


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("sys.exit(3)", "exited with status 3 before its hello"),
        pytest.param("time.sleep(600)", "sent no hello in 15 s", marks=pytest.mark.long),
        ("print('Starting up...')", "'Starting up...' to stdout"),
        (HELLO.replace(": 1", ": 2"), "speaks protocol version 2, and this kit speaks 1"),
    ],
)
def test_a_child_that_does_not_start_properly_is_a_usage_error(project, start, message):
    ran = project.kit(child(project, start), "--flowbudget-timeout=2")

    assert (ran.status, message in ran.stderr, "last words" in ran.stderr) == (4, True, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("cmd:no-such-program", "cannot start no-such-program"),
        ("cmd:", "give a command"),
        ("cmd:a 'b", "cannot be split"),
    ],
)
def test_a_command_that_cannot_be_started(project, source, message):
    ran = project.kit(source)

    assert (ran.status, message in ran.stderr) == (4, True)


@pytest.mark.long
def test_a_child_may_be_slow_to_start_and_to_start_again(project):
    source = child(project, f"time.sleep(1.5); {HELLO}", "sys.exit(7)")
    ran = project.kit(source, *TWO_CHECKS, "--flowbudget-timeout=0.5")

    assert [check["outcome"] for check in ran.checks] == ["error", "passed"]
    assert "exited with status 7" in ran.checks[0]["message"]


def test_the_command_line_is_never_given_to_a_shell(project):
    ran = project.kit(child(project) + " ; touch one $(touch two) > three", TWO_CHECKS[1])

    assert ran.status == 0
    assert {"one", "two", "three"}.isdisjoint(os.listdir(project.path))


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("sys.exit(7)", "exited with status 7"),
        pytest.param("time.sleep(600)", "timed out", marks=pytest.mark.long),
        ("print('debug: here')", "Log to stderr"),
        ("print('x' * 5_000_000, 'last words', file=sys.stderr)", "printed more than"),
        pytest.param(
            "while True: sys.stderr.write('last words' * 1000)", "timed out", marks=pytest.mark.long
        ),
        ("while True: sys.stdout.write('x' * 65536)", "longer than the limit"),
        ("print(json.dumps(dict(type='result', id=999)))", "which no open request has"),
    ],
)
def test_a_misdeed_fails_that_check_and_the_next_goes_on(project, misdeed, message):
    ran = project.kit(child(project, misdeed=misdeed), *TWO_CHECKS, "--flowbudget-timeout=2")
    first, second = ran.checks

    assert (ran.status, first["outcome"], second["outcome"]) == (1, "error", "passed")
    assert message in first["message"]
    assert "last words" in first["message"]
    assert len(ran.output) < 20_000


@posix
@pytest.mark.parametrize(
    "ending", [pytest.param(None, marks=pytest.mark.long), signal.SIGINT, signal.SIGTERM]
)
def test_no_process_outlives_the_run(project, ending):
    misdeed = (
        "kid = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)']); "
        "print(os.getpid(), kid.pid, file=open('pids', 'w'), flush=True); time.sleep(600)"
    )
    argv = [sys.executable, "-m", "pytest", f"--flowbudget-impl={child(project, misdeed=misdeed)}"]
    argv += [TWO_CHECKS[0], f"--flowbudget-timeout={100 if ending else 2}"]
    pids = project.path / "pids"
    with subprocess.Popen(
        argv,
        cwd=project.path,
        env=project.env,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert eventually(lambda: pids.exists() and pids.read_text())
        if ending:
            run.send_signal(ending)

    assert eventually(lambda: not any(map(is_running, pids.read_text().split())))


@NODE
def test_numbers_errors_and_identity_cross_to_node_and_back(flowbudget, tmp_path):
    flowbudget("init", "tally", "--node")
    (tmp_path / "echo.mjs").write_text("""
        import { serve } from "./flowbudget.mjs";
        serve({
          createBudget() { throw new RangeError("no"); },
          totalSpend: (values) => values.map((value) => [typeof value, value]),
        });""")
    implementation = load("cmd:node echo.mjs", {}, 60)
    adapter = implementation.adapter
    try:
        nan, *others = adapter.total_spend([math.nan, -math.inf, 2**64 + 1, 0.1 + 0.2, "é\n"])
        controller = adapter.create_controller()
        controller.abort()

        assert (nan[0], math.isnan(nan[1])) == ("number", True)
        assert others == [
            ["number", -math.inf],
            ["bigint", 2**64 + 1],
            ["number", 0.1 + 0.2],
            ["string", "é\n"],
        ]
        assert controller.signal is controller.signal
        assert controller.signal.reason.name == "AbortError"
        with pytest.raises(Exception, match="no") as raised:
            adapter.create_budget(max=1)
        assert raised.value.name == "RangeError"
    finally:
        close_all([implementation])


@pytest.fixture
def node_adapter(flowbudget, tmp_path):
    flowbudget("init", "tally", "--node")
    loaded = []

    def serve(members):
        text = f'import {{ serve }} from "./flowbudget.mjs";\nserve({{ {members} }});'
        (tmp_path / "members.mjs").write_text(text)
        loaded.append(load("cmd:node members.mjs", {}, 60))
        return loaded[0]

    yield serve
    close_all(loaded)


@NODE
def test_a_node_child_may_write_to_stdout_and_return_a_thenable(node_adapter):
    implementation = node_adapter("""
        runFlow() {},
        totalSpend() {
          process.stdout.write("half a line");
          return { then: (resolve) => setTimeout(resolve, 1, 42) };
        }""")

    assert implementation.adapter.total_spend([]) == 42


@NODE
def test_a_node_childs_last_words_follow_a_long_log(node_adapter):
    implementation = node_adapter("""
        runFlow() {
          console.log("x".repeat(300_000));
          console.error("last words");
          process.exit(3);
        }""")

    with pytest.raises(BaseException, match="exited with status 3"):
        implementation.adapter.run_flow({}, {})
    assert implementation.child.stderr.take().endswith("last words")


def test_the_node_module_passes_on_what_the_kinds_list(flowbudget, tmp_path):
    flowbudget("init", "tally", "--node")
    module = (tmp_path / "flowbudget.mjs").read_text()
    kinds = [kind for kind in KINDS if kind.name in ("flow", "guard", "tally")]
    names = [name for kind in kinds for name in (*kind.functions, *kind.declarations)]

    assert [name for name in [*names, "features"] if f'"{name}"' not in module] == []


@NODE
@pytest.mark.parametrize(("is_virtual", "asked"), [(True, [0, 0, 1]), (False, [1, 1, 1])])
def test_a_node_child_asks_the_time_only_if_it_can_have_moved(node_adapter, is_virtual, asked):
    class World:
        _wire_members = ("perform", "command", "now_ms")
        clock_ms = 5

        def perform(self):
            self.clock_ms += 10

        def command(self):
            pass

        def now_ms(self):
            return self.clock_ms

    implementation = node_adapter(f"""
        unsupported: {[] if is_virtual else ["clock"]},
        runFlow: (step, world) => (world[step]?.(), world.nowMs())""")
    child, callbacks, found = implementation.child, [], []
    call_back = child._call_back
    child._call_back = lambda *call: callbacks.append(call) or call_back(*call)
    for step in ("nothing", "perform", "command"):
        callbacks.clear()
        time_ms = implementation.adapter.run_flow(step, World())
        found.append((time_ms, len(callbacks) - (step != "nothing")))

    assert found == list(zip([5, 15, 5], asked, strict=True))
