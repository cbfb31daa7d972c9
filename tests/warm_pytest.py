"""Pytest in a fork of a process that has imported it, which saves most of a short run's time."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_TESTS = Path(__file__).parent
_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(
    ["pytest", "_pytest.junitxml", "pdb", "unittest", "xml.etree.ElementTree"]
    + ["pytest_flowbudget._pytest.kit_run", "pytest_flowbudget.reference"]
)


def run(arguments, cwd, env):
    """Its status, stdout and stderr. No plugin but ours is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(target=_main, args=(arguments, cwd, env, outputs))
        process.start()
        process.join(3600)
        process.kill()
        process.join()
        return process.exitcode, *(output.read_text("utf-8") for output in outputs)


def _main(arguments, cwd, env, outputs):
    import pytest

    for number, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    # Hypothesis reads the constants of every local module, and keeps them there.
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(_TESTS.parent / ".hypothesis")
    installed = [path for path in sys.path if not Path(path).is_relative_to(_TESTS)]
    sys.path[:] = [*env["PYTHONPATH"].split(os.pathsep), *installed]
    sys.dont_write_bytecode, tempfile.tempdir = False, None
    status = pytest.main(["-p", "flowbudget", *arguments])
    atexit._run_exitfuncs()
    sys.exit(int(status))
