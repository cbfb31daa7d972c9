"""Writing a report in the format that its name asks for."""

import json
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

SUFFIXES = (".json", ".md", ".html")


def write_report(path: Path, document: dict[str, Any]) -> None:
    document = {"version": document["version"], "versions": _versions()} | document
    if path.suffix.lower() == ".json":
        text = json.dumps(document, indent=2, allow_nan=False) + "\n"
    else:
        from pytest_flowbudget._reports.pages import render

        text = render(path.suffix.lower(), document)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def _versions() -> dict[str, str]:
    packages = ("pytest-flowbudget", "pytest", "hypothesis")
    return {name: metadata.version(name) for name in packages} | {
        "python": platform.python_version()
    }
