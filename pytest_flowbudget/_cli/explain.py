"""`flowbudget explain`."""

import argparse
import difflib
import inspect
import textwrap

from pytest_flowbudget._running.catalog import all_checks
from pytest_flowbudget._values.errors import InputError
from pytest_flowbudget._values.text import brief, columns, counted
from pytest_flowbudget.conformance.requirements import REQUIREMENTS, Requirement


def main(options: argparse.Namespace) -> int:
    if options.id is None:
        rows = [[each.id, each.level, each.title] for each in REQUIREMENTS.values()]
        print("\n".join(columns(rows, left=3)))
    elif options.id in REQUIREMENTS:
        _explain(REQUIREMENTS[options.id])
    else:
        close = [id for id in REQUIREMENTS if options.id in id]
        close = close or difflib.get_close_matches(options.id, REQUIREMENTS)
        advice = (
            f"Did you mean {', '.join(close)}?" if close else "`flowbudget explain` lists them."
        )
        raise InputError(f"{brief(options.id)} is no requirement. {advice}")
    return 0


def _explain(requirement: Requirement) -> None:
    invariant = f"; invariant {requirement.invariant}" if requirement.invariant else ""
    print(
        f"{requirement.id} ({requirement.level}; binds {', '.join(requirement.binds)}{invariant})"
    )
    print(textwrap.fill(requirement.rule, 100, initial_indent="  ", subsequent_indent="  "))
    print("\nHow it happens, and how to mend it:")
    print(textwrap.fill(requirement.mend, 100, initial_indent="  ", subsequent_indent="  "))
    checks = [check for check in all_checks() if requirement.id in check.requirements]
    print(f"\n{counted(len(checks), 'check')}: pytest --flowbudget-impl=X -k {requirement.id}")
    for check in checks:
        print(f"  {check.id}")
    print("\nThey are written in:")
    for path in dict.fromkeys(inspect.getfile(check.function) for check in checks):
        print(f"  {path}")
