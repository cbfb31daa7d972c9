"""The example's adapter, which also copies each scenario's journals to $KEPT_JOURNALS."""

import contextlib
import os
import shutil
from pathlib import Path

import adapter
from adapter import day_window, features, prices, resume_flow, run_flow, unsupported

__all__ = ["day_window", "features", "lifetime", "prices", "resume_flow", "run_flow", "unsupported"]
KEPT = Path(os.environ["KEPT_JOURNALS"])


@contextlib.contextmanager
def lifetime(world):
    try:
        with adapter.lifetime(world):
            yield
    finally:
        runs = world.state_dir / "data" / "runs"
        if first := min(runs.glob("*.sqlite3"), default=None):
            shutil.copytree(runs, KEPT / first.stem / "runs", dirs_exist_ok=True)
