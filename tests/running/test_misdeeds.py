"""Whatever an implementation does, the run ends, says where, and leaves nothing behind."""

import json
import signal
import sys
from pathlib import Path

import pytest
from processes import eventually, is_running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
warm = pytest.mark.usefixtures("warm")
long = pytest.mark.long
SMOKE = Path(__file__).parents[2] / "testdata" / "smoke.scenario.json"
CHECK = "test_acceptance_2_an_expensive_loop_is_stopped_part_way"
ACCEPTANCE = ("-m", "flowbudget_acceptance")
THREAD = "threading.Thread(target=time.sleep, args=[600], daemon=True).start()"
MUTEX = "m = ctypes.create_string_buffer(64); [ctypes.{}(None).pthread_mutex_lock(m) for _ in 'ab']"
SQLITE = "[c.execute('begin exclusive') for c in [sqlite3.connect('d', timeout=99) for _ in 'ab']]"
SUBPROCESS = "kid = subprocess.Popen(['sleep', '600'], start_new_session=True); tell(kid.pid); "
ADAPTER = """
import asyncio, contextlib, ctypes, logging, os, sqlite3, subprocess, sys, threading, time, warnings
from concurrent.futures import ThreadPoolExecutor
from pytest_flowbudget.reference import run_flow as reference
{at_import}
def tell(*pids):
    with open(os.path.join(os.path.dirname(__file__), "pids"), "a") as file:
        print(os.getpid(), *pids, file=file)
def misbehave(world):
    {misdeed}
def run_flow(flow, world):
    if {when}:
        misbehave(world)
    return reference(flow, world)
"""
# In the second acceptance check alone, and only once: no control can show a cause.
ONCE = (
    "flow['steps'][0].get('model') == 'claude-opus-4-7' and not os.path.exists(__file__ + '~') "
    "and not open(__file__ + '~', 'w').close()"
)


def write(project, misdeed, at_import="", when=ONCE):
    project.write("adapter.py", ADAPTER.format(misdeed=misdeed, at_import=at_import, when=when))


def outcomes(ran):
    return [check["outcome"] for check in ran.checks]


def survivors(project):
    return list(filter(is_running, (project.path / "pids").read_text().split()))


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("time.sleep(600)", "timed out: nothing happened for 1 s (see --flowbudget-timeout)"),
        ("os._exit(0)", "exited with status 0"),
        ("ctypes.string_at(0)", "was killed by SIGSEGV"),
        (MUTEX.format("PyDLL"), "had to be killed (see --flowbudget-timeout)"),
        ("ThreadPoolExecutor().submit(lambda: time.sleep(600)).result()", "in another thread"),
        ("while True: print('x' * 1000)", "printed more than"),
        pytest.param(SQLITE, "timed out", marks=long),
        pytest.param(MUTEX.format("CDLL"), "timed out", marks=long),
        pytest.param("os.abort()", "SIGABRT", marks=long),
        pytest.param("while True: world.now_ms()", "timed out", marks=long),
        pytest.param("asyncio.run(asyncio.Event().wait())", "timed out", marks=long),
        pytest.param(
            "while True:\n        with contextlib.suppress(BaseException): time.sleep(600)",
            "timed out",
            marks=long,
        ),
        pytest.param("while True: os.write(2, b'x' * 10_000)", "printed more than", marks=long),
    ],
)
@warm
def test_a_misdeed_is_one_error_with_its_stack_and_the_run_goes_on(project, misdeed, message):
    write(project, misdeed)
    ran = project.kit("adapter.py", *ACCEPTANCE, "--flowbudget-timeout=1")

    assert (ran.status, ran.verdicts) == (1, {"flow": "fails"})
    assert outcomes(ran) == ["passed", "error", "passed", "passed", "passed"]
    assert ran.named("error") == set()
    assert all(text in ran.stdout for text in (message, CHECK, "in misbehave"))
    assert "pytest_flowbudget/_" not in ran.stdout
    assert len(ran.output) < 30_000


@pytest.mark.parametrize("at_import", ["", pytest.param(THREAD, marks=long)])
def test_a_crash_under_xdist_is_an_error(project, at_import):
    write(project, "ctypes.string_at(0)", at_import)
    ran = project.kit("adapter.py", *ACCEPTANCE, "-n", "1")

    assert (ran.status, ran.verdicts, outcomes(ran)[1]) == (1, {"flow": "fails"}, "error")


@pytest.mark.parametrize(
    ("misdeed", "at_import"),
    [
        ("os._exit(0)", THREAD),
        pytest.param("_exit(0)", f"from os import _exit; {THREAD}", marks=long),
        ("ctypes.CDLL(None)._exit(0)", ""),
    ],
)
@warm
def test_an_exit_with_zero_is_no_success(project, misdeed, at_import):
    write(project, misdeed, at_import, when=True)
    for ran in (
        project.kit("adapter.py", "-k", CHECK),
        project.flowbudget("run", SMOKE, "--impl", "adapter.py"),
    ):
        assert (ran.status, "exited with status 0" in ran.output) == (1, True)


@warm
def test_nor_is_it_at_import_or_in_a_test_of_the_users(project):
    write(project, "os._exit(0)", when=True)
    project.write("exits.py", "import os; os._exit(0)")
    project.write("test_own.py", "def test_own(flowbudget_run): flowbudget_run({'steps': []})")
    own, loading = project.kit("adapter.py", "-k", "test_own"), project.kit("exits.py")

    assert (own.status, "exited with status 0" in own.stdout) == (1, True)
    assert (loading.status, "exited with status 0" in loading.stderr) == (4, True)


@warm
def test_a_run_that_is_cut_short_is_no_success(project):
    project.write(
        "conftest.py",
        """
        import pytest
        def pytest_runtest_protocol(item):
            if "acceptance_3" in item.name:
                pytest.exit("enough", returncode=0)
        """,
    )
    ran = project.kit("reference", *ACCEPTANCE)

    assert ran.status == 1
    assert ran.report["problems"] == ["the run ended early, with 3 checks still to go"]


@warm
def test_the_adapters_own_threads_keep_working(project):
    write(project, "POOL.submit(int).result()", "POOL = ThreadPoolExecutor(1); POOL.submit(int)", 1)

    assert project.kit("adapter.py", *ACCEPTANCE).status == 0


@pytest.mark.parametrize(
    "misdeed", ["ctypes.string_at(0)", pytest.param(MUTEX.format("PyDLL"), marks=long)]
)
def test_with_no_fork_a_crash_or_a_hang_in_c_is_still_one_error(project, misdeed):
    """The adapter comes from the hook, and depends on an option of the user's."""
    write(project, misdeed, THREAD)
    project.write(
        "checks/conftest.py",
        """
        def pytest_addoption(parser):
            parser.addoption("--engine")

        def pytest_flowbudget_adapters(config):
            return {"ours": __import__(config.option.engine)}
        """,
    )
    project.env["PYTHONPATH"] = str(project.path)
    ran = project.kit("ours", "checks", "--engine=adapter", *ACCEPTANCE, "--flowbudget-timeout=1")

    assert outcomes(ran) == ["passed", "error", "passed", "passed", "passed"], ran.output
    assert "in misbehave" in ran.stdout


def test_an_adapter_that_cannot_be_loaded_twice_still_runs(project):
    write(project, "pass", f"{THREAD}; os.mkdir(__file__ + '.lock')")

    assert outcomes(project.kit("adapter.py", *ACCEPTANCE)) == ["passed"] * 5


@pytest.mark.parametrize("at_import", ["", pytest.param(THREAD, marks=long)])
def test_a_stuck_thread_and_a_subprocess_do_not_outlive_the_run(project, at_import):
    write(project, SUBPROCESS + "ThreadPoolExecutor().submit(time.sleep, 600).result()", at_import)
    ran = project.kit("adapter.py", *ACCEPTANCE, "--flowbudget-timeout=1", "--timeout=100")

    assert (ran.status, "flow could not be judged" in ran.stdout) == (1, True)
    assert eventually(lambda: not survivors(project))


@pytest.mark.parametrize(
    ("ending", "command"),
    [(signal.SIGINT, "pytest"), (signal.SIGTERM, "pytest"), (signal.SIGTERM, "flowbudget")]
    + [pytest.param(signal.SIGKILL, "pytest", marks=long)],
)
def test_a_signal_ends_everything_and_leaves_no_folder(project, tmp_path_factory, ending, command):
    write(project, SUBPROCESS + MUTEX.format("PyDLL"), when=True)
    scratch, pids = tmp_path_factory.mktemp("scratch"), project.path / "pids"
    arguments = {
        "pytest": ["pytest", "--flowbudget-impl=adapter.py", "--flowbudget-timeout=100"],
        "flowbudget": ["pytest_flowbudget", "run", SMOKE, "--impl=adapter.py", "--timeout=100"],
    }
    with project.start(*arguments[command], scratch=scratch) as run:
        assert eventually(lambda: pids.exists() and pids.read_text())
        assert list(scratch.glob("flowbudget-*"))
        run.send_signal(ending)

        assert run.wait(60) != 0
    assert eventually(lambda: not survivors(project) and not list(scratch.glob("flowbudget-*")))


@long
def test_an_implementation_that_always_hangs_does_not_hang_the_run(project):
    write(project, "time.sleep(600)", when=True)
    ran = project.kit("adapter.py", "--flowbudget-timeout=0.1")

    assert (ran.status, "not run, since 6 flow checks timed out" in ran.stdout) == (1, True)
    assert ran.named("failed") == set()


@pytest.mark.parametrize("capture", ["fd", "sys"])
@warm
def test_output_logs_and_warnings_reach_pytest(project, capture):
    write(
        project, "print('SA', 'ID'); logging.error('LOG%s', 'GED'); warnings.warn('CARE' + 'FUL')"
    )
    ran = project.kit("adapter.py", "-k", CHECK, "-rP", f"--capture={capture}")

    assert ran.status == 0
    assert all(text in ran.stdout for text in ("SA ID", "LOGGED", "UserWarning: CAREFUL"))


@warm
def test_an_exception_in_a_thread_and_a_logs_extra_values_reach_pytest(project):
    thread = "(thread := threading.Thread(target=lambda: 1 / 0)).start(); thread.join()"
    write(project, f"logging.error('', extra={{'who': {{'id': 7}}}}); {thread}")
    ran = project.kit("adapter.py", "-k", CHECK, "-rP", "--log-format=by %(who)s")

    assert ran.status == 0
    assert "PytestUnhandledThreadExceptionWarning" in ran.stdout
    assert "ZeroDivisionError" in ran.stdout and "by {'id': 7}" in ran.stdout


@long
def test_one_expiry_of_pytest_timeout_ends_only_its_own_check(project):
    write(project, "time.sleep(600)")
    ran = project.kit("adapter.py", *ACCEPTANCE, "--timeout=8", "--flowbudget-timeout=500")

    assert outcomes(ran) == ["passed", "error", "passed", "passed", "passed"]


@long
def test_quitting_at_a_breakpoint_ends_the_run_and_blames_nothing(project):
    write(project, "breakpoint(); pass", when=True)
    options = ["--flowbudget-impl=adapter.py", *ACCEPTANCE]
    ran = project.run(sys.executable, "-m", "pytest", *options, stdin="q\n" * 50)

    assert (ran.status, ran.stdout.count("(Pdb)"), "broken" in ran.stdout) == (2, 1, False)


def test_exit_handlers_of_the_implementation_run_once(project):
    project.env.pop("FLOWBUDGET_HOST", None)  # A second import would register a second one.
    write(
        project, "atexit.register(tell, 'late')", "import atexit; atexit.register(lambda: tell())"
    )
    project.kit("adapter.py", "-k", CHECK)

    assert [len(line.split()) for line in (project.path / "pids").open()] == [2, 1]


@pytest.mark.parametrize(
    "command",
    [
        "pytest --cov=. --cov-branch --cov-report=",
        pytest.param("coverage run -m pytest", marks=long),
        pytest.param("pytest --cov=. --cov-report= -n 2", marks=long),
    ],
)
def test_the_users_code_is_covered(project, command):
    write(project, "return None")
    options = ["--flowbudget-impl=adapter.py", *ACCEPTANCE, "-W", "error", "-p", "no:asyncio"]
    ran = project.run(sys.executable, "-m", *command.split(), *options)
    project.run(sys.executable, "-m", "coverage", "json", "--include=adapter.py")
    covered = json.loads((project.path / "coverage.json").read_text())["files"]["adapter.py"]

    assert ran.status == 0, ran.output
    assert covered["missing_lines"] == [7, 8]  # The body of `tell`.


@long
@pytest.mark.parametrize("at_import", ["", THREAD])
def test_a_breakpoint_works_and_suspends_the_time_out(project, at_import):
    write(project, "secret = 6 * 7; breakpoint()", at_import)
    options = ["--flowbudget-impl=adapter.py", *ACCEPTANCE, "--flowbudget-timeout=0.5"]
    typed = "time.sleep(4.5)\np secret + 1000\nc\n"
    ran = project.run(sys.executable, "-m", "pytest", *options, stdin=typed)

    assert (ran.status, "1042" in ran.stdout) == (0, True), ran.output
