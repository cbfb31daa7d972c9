"""The Perl example, which shares no code with the kit, passes over the protocol."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHILD = Path(__file__).resolve().parents[2] / "examples" / "perl" / "child.pl"


@pytest.mark.skipif(shutil.which("perl") is None, reason="perl is not installed")
def test_the_perl_example_passes_with_no_advisory(tmp_path):
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "flowbudget/",
            f'--flowbudget-impl=cmd:perl "{CHILD}"',
            "--flowbudget-report=r.json",
            "--flowbudget-examples=20",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr

    (child,) = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))["implementations"]
    # The guard has no wallclock limit and no day window, so it can be no better than partial.
    assert child["verdicts"] == {"guard": "partial", "tally": "conforms"}
    # An advisory does not change the exit status, so look at every check.
    assert {check["outcome"] for check in child["checks"]} == {"passed", "unsupported"}
