"""Who may know whom."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "pytest_flowbudget"
REFERENCE = [PACKAGE / "budget.py", PACKAGE / "signals.py", *(PACKAGE / "engine").glob("*.py")]
REFERENCE_MODULES = tuple(
    f"pytest_flowbudget.{name}" for name in ("budget", "signals", "engine", "reference")
)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_reference_knows_only_itself_and_the_standard_library():
    strangers = {
        name
        for path in REFERENCE
        for name in imports(path)
        if name.split(".")[0] not in sys.stdlib_module_names
        and not name.startswith(REFERENCE_MODULES)
    }

    assert strangers == set()


def test_the_kit_shares_no_logic_with_the_reference():
    kit = [*PACKAGE.glob("_*/*.py"), *(ROOT / "conformance").glob("*.py")]
    borrowed = {
        (path.name, name)
        for path in kit
        for name in imports(path)
        if name.startswith(REFERENCE_MODULES)
    }

    # The parent and the combinator for an adapter that brings none. They judge nothing.
    assert borrowed == {
        ("subject.py", "pytest_flowbudget.signals.AbortController"),
        ("subject.py", "pytest_flowbudget.signals.AbortSignal"),
    }
