"""Drives the engine that set_up.sh installed. It knows nothing of the kit."""

import contextlib
import json
import sqlite3
import subprocess
import time
from pathlib import Path

BIN = Path(__file__).resolve().parent / ".runtime" / "bin"


def _environment(home):
    return {
        "PATH": BIN,
        "HOME": home,
        "TMPDIR": home,
        "FLOWS_NO_OBSERVER": "1",
        "DO_NOT_TRACK": "1",
    }


@contextlib.contextmanager
def daemon(home):
    """Serves `home/data`, and is killed on the way out."""
    if not BIN.is_dir():
        raise FileNotFoundError(f"run {Path(__file__).with_name('set_up.sh')} first")
    ready = home / "data" / "connection.json"
    ready.unlink(missing_ok=True)
    # It stores each journal's path as given, and only a relative one lets the folder be moved.
    argv = [BIN / "relayflowd", "--data-dir", "data", "serve"]
    with subprocess.Popen(argv, cwd=home, env=_environment(home)) as process:
        try:
            while not ready.exists():
                if process.poll() is not None:
                    raise subprocess.CalledProcessError(process.returncode, argv)
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


def flows(home, *arguments):
    """The report of `flows run FILE` or `flows resume RUN`."""
    options = ["--json", "--local-agent", "--no-spawn", "--no-observer-link"]
    argv = [BIN / "flows", *arguments, *options, "--data-dir", home / "data"]
    done = subprocess.run(argv, cwd=home, env=_environment(home), capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"flows gave no report: {done.stderr}")
    return json.loads(done.stdout)


def last_unfinished(home, name):
    """The id of that flow's newest run with no end. Ids sort by time."""
    for path in sorted(home.glob("data/runs/*.sqlite3"), reverse=True):
        rows = journal(home, path.stem)
        if rows[0][-1]["spec"]["name"] == name and rows[-1][0] != "run.completed":
            return path.stem
    raise LookupError(f"flow {name!r} has no unfinished run")


def journal(home, run_id):
    """Each entry's `(entry_type, step_id, attempt, at_ms, payload)`. `flows replay` is slower."""
    query = "SELECT entry_type, step_id, attempt, at_ms, payload FROM entries ORDER BY seq"
    path = home / "data" / "runs" / f"{run_id}.sqlite3"
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return [(*row, json.loads(payload)) for *row, payload in db.execute(query)]
