"""Who may know whom."""

import ast
import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = "pytest_flowbudget"
FOLDERS = {ROOT / PACKAGE: [], ROOT / "conformance": ["conformance"], ROOT / "schemas": ["schemas"]}
MODULES = {
    ".".join([*prefix, *path.relative_to(folder).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): path
    for folder, prefix in FOLDERS.items()
    for path in folder.rglob("*.py")
}
REFERENCE = ("budget", "signals", "engine", "reference")
# A module may import its own layer and those above it in this list.
LAYERS = [
    ["__init__", "budget", "signals", "engine", "protocols", "schemas", "hookspecs"],
    ["reference", "conformance", "conformance.requirements", "_values"],
    ["_rules"],
    ["_harness", "_provider"],
    ["_wire"],
    ["_kinds"],
    ["conformance.test", "strategies"],
    ["_running"],
    ["_audit", "_reports"],
    ["_pytest", "_application", "_cli"],
    ["plugin", "__main__"],
]


def imported_names(module, *, at_run_time=False):
    def walk(node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (
            at_run_time and isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)
        ):
            for child in ast.iter_child_nodes(node):
                yield from walk(child)

    return set(walk(ast.parse(MODULES[module].read_text("utf-8"))))


def imported_modules(module, **options):
    """Our own, also those that are imported inside a function."""
    ours = (n for n in imported_names(module, **options) if n.startswith(f"{PACKAGE}."))
    names = (name.removeprefix(f"{PACKAGE}.") for name in ours)
    return {name if name in MODULES else name.rpartition(".")[0] or "__init__" for name in names}


def layer_of(module):
    matches = [
        (len(prefix), number)
        for number, prefixes in enumerate(LAYERS)
        for prefix in prefixes
        if module.startswith(prefix)
    ]
    return max(matches)[1]


def is_of_the_reference(module):
    return module.split(".")[0] in REFERENCE


def test_imports_go_one_way():
    backward = [
        (module, other)
        for module in MODULES
        for other in imported_modules(module)
        if layer_of(other) > layer_of(module)
    ]

    assert len(MODULES) > 100
    assert backward == []


def test_there_is_no_import_circle():
    graph = {module: imported_modules(module, at_run_time=True) for module in MODULES}

    assert set(graphlib.TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_only_a_kinds_own_checks_and_fixtures_know_it():
    outsiders = {
        module
        for module in MODULES
        if not module.startswith(("_kinds", "conformance.test"))
        and any(other.startswith("_kinds.") for other in imported_modules(module))
    }

    assert outsiders == {"strategies", "_pytest.flow_runner"}


def test_the_rules_do_no_io():
    rules = [module for module in MODULES if module.startswith("_rules")]
    used = {name.split(".")[0] for module in rules for name in imported_names(module)}
    source = "".join(MODULES[module].read_text("utf-8") for module in rules)

    assert used & {"io", "os", "pathlib", "socket", "sqlite3", "subprocess", "time"} == set()
    assert re.findall(r"\b(?:open|print)\(", source) == []


def test_the_reference_knows_only_itself_and_the_standard_library():
    library = [m for m in MODULES if is_of_the_reference(m) and m != "reference"]
    packages = {name.split(".")[0] for module in library for name in imported_names(module)}

    assert packages - sys.stdlib_module_names == {PACKAGE}
    assert all(is_of_the_reference(o) for module in library for o in imported_modules(module))


def test_the_kit_shares_no_logic_with_the_reference():
    borrowed = {
        (module, other)
        for module in MODULES
        for other in imported_modules(module)
        if is_of_the_reference(other) and not is_of_the_reference(module)
    }

    # The parent and the combinator for an adapter that brings none. They judge nothing.
    assert borrowed == {("_kinds.tally.subject", "signals")}
