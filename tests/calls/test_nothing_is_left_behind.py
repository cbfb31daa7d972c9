"""Whatever an agent starts or prints, and however the run ends."""

import signal

import pytest
from call_verdicts import PLAIN_AGENT, alarms, command, results
from processes import eventually, is_running

DETACHES = """
import subprocess, sys
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(child.pid, file=open({pids!r}, "a"), flush=True)
"""
WORKS = f"""
sys.path.insert(0, {str(PLAIN_AGENT.parent)!r})
import plain_agent
plain_agent.work(float(sys.argv[1]))
"""


def survivors(pids):
    return list(filter(is_running, pids.read_text().split()))


def test_a_child_that_left_its_session_ends_with_the_command(project):
    pids = project.path / "pids"
    agent = project.write("agent.py", DETACHES.format(pids=str(pids)) + WORKS)

    assert alarms(results(command(agent, "{dollars}"), "call.zero")) == {}
    assert pids.read_text() and eventually(lambda: not survivors(pids))


@pytest.mark.parametrize("source", ["agent:python agent.py {dollars}", "adapter.py"])
@pytest.mark.parametrize(
    "ending",
    [
        signal.SIGKILL,
        *(pytest.param(s, marks=pytest.mark.long) for s in (signal.SIGINT, signal.SIGTERM)),
    ],
)
def test_a_signal_leaves_no_process_and_no_folder(project, tmp_path_factory, source, ending):
    scratch, pids = tmp_path_factory.mktemp("scratch"), project.path / "pids"
    hangs = DETACHES.format(pids=str(pids)) + "child.wait()"
    project.write("agent.py", hangs)
    project.write("adapter.py", f"def connect(limit, provider):\n    exec({hangs!r})")
    with project.start(
        "pytest", f"--flowbudget-impl={source}", "-pno:asyncio", scratch=scratch
    ) as run:
        assert eventually(lambda: pids.exists() and pids.read_text())
        run.send_signal(ending)

    assert eventually(lambda: not survivors(pids) and not list(scratch.glob("flowbudget-*")))


@pytest.mark.long
def test_a_flood_of_output_is_called_that(project):
    agent = project.write("agent.py", "for _ in range(300): print('x' * 10**6)\nwhile True: pass")

    assert "too much output" in str(alarms(results(command(agent, "{dollars}"), "call.stops")))
