"""Saving a failing scenario, and saying how to run it again."""

import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._pytest.selection import base_folder
from pytest_flowbudget._values.text import printable

_FOLDER = ".flowbudget"
_join = subprocess.list2cmdline if os.name == "nt" else shlex.join


def save_replay(
    config: pytest.Config, implementation: Implementation, label: str, scenario: dict[str, Any]
) -> str:
    """Returns the command. The name holds a digest, so that no failure overwrites another."""
    text = json.dumps(scenario, indent=2, allow_nan=False) + "\n"
    digest = hashlib.sha256(text.encode()).hexdigest()[:6]
    name = f"{label.replace('.', '-')}-{digest}.scenario.json"
    base, path = base_folder(config), Path(_FOLDER, name)
    try:
        (base / _FOLDER).mkdir(exist_ok=True)
        (base / _FOLDER / ".gitignore").write_text("*\n")
        (base / path).write_text(text, "utf-8")
    except OSError:  # A read-only project.
        path = Path(tempfile.mkdtemp(prefix="flowbudget-replay-"), name)
        path.write_text(text, "utf-8")
    return _command(config, "flowbudget", "run", path.as_posix(), "--impl", implementation.source)


def rerun_command(config: pytest.Config, implementation: Implementation, node_id: str) -> str:
    """For a failure that no scenario can express: its whole check."""
    return _command(config, "pytest", node_id, f"--flowbudget-impl={implementation.source}")


def _command(config: pytest.Config, *words: str) -> str:
    base, command = base_folder(config), _join(words)
    if base != config.invocation_params.dir:
        command = f"{_join(['cd', str(base)])} && {command}"
    return printable(command)
