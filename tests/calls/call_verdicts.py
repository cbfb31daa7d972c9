"""What the kit says of an agent or a client, without starting pytest again."""

import shlex
import sys
from contextlib import closing
from pathlib import Path

from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.loading import load
from pytest_flowbudget._running.runner import Runner

ROOT = Path(__file__).parent.parent.parent
PLAIN_AGENT = Path(__file__).with_name("plain_agent.py")


def command(script, *arguments):
    return f"agent:{shlex.join([sys.executable, '-S', str(script)])} {' '.join(arguments)}"


def results(subject, *requirements, timeout_s=60):
    """By check, on a source or an adapter. With requirements, only their checks run."""
    return dict(each_result(subject, *requirements, timeout_s=timeout_s))


def each_result(subject, *requirements, timeout_s=60, shrink=True):
    if isinstance(subject, str):
        implementation = load(subject, {})
    else:
        implementation = Implementation(subject, subject.__name__, KINDS)
    for each in implementation.in_each_mode():
        with closing(Runner(each, Settings(shrink=shrink), timeout_s)) as runner:
            for check in checks_for(each.kinds):
                if not requirements or check.requirements[0] in requirements:
                    yield check.name(each.mode or ""), runner.run(check)


def named(results):
    return {id for result in results.values() if result.failures for id in result.requirements}


def alarms(results):
    return {
        name: [result.message, *(failure.message for failure in result.failures)]
        for name, result in results.items()
        if result.outcome not in ("passed", "unsupported")
    }


def passed(results):
    return {id for each in results.values() if each.outcome == "passed" for id in each.requirements}
