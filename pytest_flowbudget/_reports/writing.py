"""Writing a report in the format that its name asks for."""

import json
from pathlib import Path
from typing import Any

from pytest_flowbudget._reports.document import versions

SUFFIXES = (".json", ".md", ".html")


def write_report(path: Path, document: dict[str, Any]) -> None:
    document = {"version": document["version"], "versions": versions()} | document
    if path.suffix.lower() == ".json":
        text = json.dumps(document, indent=2, allow_nan=False) + "\n"
    else:
        from pytest_flowbudget._reports.pages import render

        text = render(path.suffix.lower(), document)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
