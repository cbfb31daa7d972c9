import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

import hypothesis
import pytest
import warm_pytest

TESTS = Path(__file__).parent
# The kit makes and removes a folder for each scenario, which is much quicker in memory.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
# Only to end a hang. A loaded machine must not reach it.
LONGEST_RUN_S = 3600

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a time-out or a back-off."""
    return (yield) + 1


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("FLOWBUDGET_LONG"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def verdicts(self):
        return self.report["implementations"][0]["verdicts"]

    @property
    def checks(self):
        return self.report["implementations"][0]["checks"]

    def named(self, *outcomes):
        chosen = (check for check in self.checks if check["outcome"] in outcomes)
        return {id for check in chosen for id in check["requirements"]}

    def failure(self, requirement):
        causes = self.report["implementations"][0]["causes"]
        return next(cause["failure"] for cause in causes if cause["requirement"] == requirement)


class Project:
    """A user's folder, in which commands run as processes of their own."""

    def __init__(self, path):
        self.path, self.is_warm, self.timeout_s = path, False, LONGEST_RUN_S
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COV_"))}
        self.env = inherited | {"PYTHONPATH": str(TESTS), "COLUMNS": "160"}
        for slows_each_start in ("PYTHONDONTWRITEBYTECODE", "NODE_EXTRA_CA_CERTS"):
            self.env.pop(slows_each_start, None)
        # With either of these, pytest prints more, and tests would read other output in CI.
        for marks_ci in ("CI", "BUILD_NUMBER"):
            self.env.pop(marks_ci, None)

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def run(self, *argv, stdin="", cwd=None):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=cwd or self.path,
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=self.timeout_s,
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments, scratch):
        """A Python module in the background, with Ctrl-C working as it does at a terminal."""
        return subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=self.path,
            env=self.env | {"TMPDIR": str(scratch)},
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def pytest(self, *arguments, cwd=None):
        self.env["TMPDIR"] = SCRATCH
        if self.is_warm:
            return Ran(*warm_pytest.run(list(map(str, arguments)), cwd or self.path, self.env))
        quiet = ["-p", "no:asyncio", "-p", "no:anyio", "-p", "no:pytest_cov"]
        return self.run(sys.executable, "-P", "-m", "pytest", *quiet, *arguments, cwd=cwd)

    def kit(self, implementation, *arguments):
        report = self.path / "report.json"
        report.unlink(missing_ok=True)
        options = [f"--flowbudget-impl={implementation}", f"--flowbudget-report={report}"]
        ran = self.pytest(*options, *arguments)
        ran.report = json.loads(report.read_text()) if report.exists() else None
        return ran

    def kits(self, adapters, names, *arguments):
        """One run on several classes of this text. By name, the run as if on that one alone."""
        self.write("adapters.py", adapters)
        first, *others = (f"adapters.py:{name}" for name in names.split())
        ran = self.kit(first, *(f"--flowbudget-impl={other}" for other in others), *arguments)
        assert ran.report, ran.output
        return {
            each["name"]: replace(ran, report=ran.report | {"implementations": [each]})
            for each in ran.report["implementations"]
        }

    def flowbudget(self, *arguments, stdin=""):
        return self.run(sys.executable, "-P", "-m", "pytest_flowbudget", *arguments, stdin=stdin)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def warm(project):
    """For tests that need no other plugin, and do not care how the interpreter starts and ends."""
    project.is_warm = True


@pytest.fixture
def flowbudget(capsys, tmp_path, monkeypatch):
    """The command, run in this process."""
    from pytest_flowbudget._cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def shared_data():
    """Real journals and usage, which are not ours to redistribute."""
    folder = TESTS.parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside the repository")
    return folder


@pytest.fixture
def scratch_in_memory(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", SCRATCH)
