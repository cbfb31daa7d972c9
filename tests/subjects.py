"""The test subjects in implementations/, and what the kit says of one."""

import importlib
import pkgutil
from collections import Counter
from types import SimpleNamespace

from pytest_flowbudget import reference
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner


def subjects_in(package):
    """Those at a provider, in calls/, have tests of their own."""
    modules = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return [
        value
        for module in modules
        if not module.name.startswith(f"{package}.calls")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, type) and value.__module__ == module.name
    ]


_CLASSES = subjects_in("implementations")
FAULTY = [subject for subject in _CLASSES if "breaks" in vars(subject)]
LEGAL = [subject for subject in _CLASSES if "legal" in vars(subject)]


def name_of(subject):
    return subject.__name__


def source_of(name):
    """What to give --flowbudget-impl for the subject of this name."""
    (subject,) = (each for each in _CLASSES if each.__name__ == name)
    return f"{subject.__module__}:{name}"


def each_result(subject, *, generated=None, quick=False, order=lambda check: 0, **settings):
    """Each check with its result. `generated` chooses only those, or only the others."""
    implementation = Implementation(subject, subject.__name__, KINDS)
    runner = Runner(implementation, Settings(shrink=False, **settings), timeout_s=60)
    for check in sorted(checks_for(implementation.kinds), key=order):
        if generated in (None, check.is_generated) and (check.is_quick or not quick):
            yield check, runner.run(check)


def results(subject, **options):
    return list(each_result(subject, **options))


def broken(results):
    return {id for _, result in results if result.failures for id in result.requirements}


def engine_runs_by_check(*, quick=False):
    """How often each fixed check, on its own, starts or resumes the reference engine."""
    runs = Counter()

    def counted(function):
        return lambda flow, world: runs.update([check.id]) or function(flow, world)

    adapter = SimpleNamespace(**vars(reference))
    adapter.run_flow, adapter.resume_flow = counted(adapter.run_flow), counted(adapter.resume_flow)
    for check in checks_for(["flow"]):
        if not check.is_generated and (check.is_quick or not quick):
            runner = Runner(Implementation(adapter, "counted", KINDS), Settings(), timeout_s=60)
            assert runner.run(check).outcome == "passed"
    return runs
