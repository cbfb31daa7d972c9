"""testdata/public_surface.txt holds what the manual shows, and requirement ids. Only add to it."""

import importlib
import inspect
import re
from pathlib import Path

from pytest_flowbudget import hookspecs, plugin
from pytest_flowbudget._cli.main import _parser
from pytest_flowbudget._kinds import FEATURES, FUNCTIONS
from pytest_flowbudget._pytest.flow_runner import FlowRunner
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

PINNED = Path(__file__).parent.parent / "testdata" / "public_surface.txt"
MODULES = ["budget", "signals", "engine", "protocols", "schemas", "strategies"]


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in listed if each.name != "self"]
    return str(inspect.Signature(bare))


def names():
    for module_name in MODULES:
        module = importlib.import_module(f"pytest_flowbudget.{module_name}")
        for name in module.__all__:
            value, path = getattr(module, name), f"{module_name}.{name}"
            yield f"name {path}{parameters(value) if inspect.isfunction(value) else ''}"
            members = vars(value) | inspect.get_annotations(value) if inspect.isclass(value) else {}
            for member in sorted(members):
                if not member.startswith("_"):
                    yield f"name {path}.{member}"
            if name in ("Engine", "Budget", "Attempt") and module_name != "protocols":
                yield f"name {path}{parameters(value.__init__)}"


def surface():
    source = inspect.getsource(plugin)
    yield from names()
    yield from (f"option {name}" for name in re.findall(r'add\(\s*"(--[\w-]+)"', source))
    yield from (f"ini {name}" for name in re.findall(r'addini\(\s*"(\w+)"', source))
    yield from (f"marker {marker.partition(':')[0]}" for marker in plugin._MARKERS)
    yield from (
        f"fixture {name}" for name in re.findall(r"@pytest.fixture.*\ndef ([a-z]\w+)", source)
    )
    yield f"fixture flowbudget_run{parameters(FlowRunner.__call__)}"
    yield from (f"hook {name}" for name in vars(hookspecs) if name.startswith("pytest_"))
    for command, parser in _parser()._subparsers._group_actions[0].choices.items():
        yield from (
            f"command {command} {(a.option_strings or [a.dest])[-1]}" for a in parser._actions
        )
    yield from (f"member {name}" for name in FUNCTIONS)
    yield from (f"feature {name}" for name in FEATURES)
    yield from (f"requirement {each.id} {each.level}" for each in REQUIREMENTS.values())


def test_the_public_surface_is_the_pinned_one():
    current, pinned = set(surface()), set(PINNED.read_text("utf-8").splitlines())

    assert current - pinned == set()
    assert {
        old for old in pinned - current if not any(extends(new, old) for new in current)
    } == set()


def extends(signature, older):
    """Whether it only adds parameters, last and with defaults."""
    start = re.escape(older.removesuffix(")"))
    return older.endswith(")") and re.fullmatch(rf"{start}(, (\*|\w+=[^,]+))+\)", signature)
