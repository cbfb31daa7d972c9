"""`flowbudget run`."""

import argparse
import contextlib
import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_flowbudget._cli.scenario_file import read_scenario
from pytest_flowbudget._harness.context import GiveUp, Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._harness.watchdog import checked_timeout
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.isolation import Isolated
from pytest_flowbudget._running.loading import close_all, load_in
from pytest_flowbudget._values.errors import AdapterError, Crash, InputError, NoVerdict, Unsupported
from pytest_flowbudget._values.text import printable_lines


@dataclass(frozen=True)
class _Outcome:
    status: int
    stderr: list[str]
    stdout: Sequence[str] = ()


def main(options: argparse.Namespace) -> int:
    timeout_s = checked_timeout(options.timeout, "--timeout")
    scenario_kind, scenario = read_scenario(options.scenario)
    # What the implementation prints must not get into the journal.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as cleanup:
        named = partial(_named_adapters, options.impl)
        load = partial(load_in, os.getcwd(), options.impl, named, timeout_s)
        implementation = load()
        implementation.reload = load
        cleanup.callback(close_all, [implementation])
        isolated = Isolated(Supervisor(implementation, timeout_s), contextlib.nullcontext)
        cleanup.callback(isolated.stop)
        try:
            kind = _kind(implementation, scenario_kind)
            outcome = isolated(partial(_play, kind, scenario), kind)
        except Unsupported as lack:
            outcome = _Outcome(2, [str(lack)])
        except Crash as crash:
            outcome = _Outcome(1, [f"error: {crash.message}"])
    if outcome.status == 2:
        raise InputError(f"{options.scenario} cannot run on {options.impl}: {outcome.stderr[0]}")
    for line in outcome.stdout:
        print(line)
    for line in outcome.stderr:
        print(printable_lines(line), file=sys.stderr)
    return outcome.status


def _play(kind: Kind, scenario: Any, supervisor: Supervisor) -> _Outcome:
    implementation, journal, notes, errors = supervisor.implementation, [], list[str](), []
    try:
        context = kind.context(supervisor, Settings())
        replay = context.replay(scenario)
        journal = [json.dumps(entry, default=str) for entry in replay.journal]
        notes += replay.notes
    except (Unsupported, AdapterError) as problem:
        return _Outcome(2, [str(problem)])
    except NoVerdict as error:
        errors.append(f"error: {error}")
    except GiveUp:
        pass
    if not (findings := [failure.text for failure in context.failures] + errors):
        if not context.has_evidence:
            return _Outcome(2, ["nothing was observed"])
        return _Outcome(0, [*notes, f"no findings on {implementation.source}"], journal)
    return _Outcome(1, [*notes, "\n\n".join(findings) + implementation.take_stderr()], journal)


def _kind(implementation: Implementation, scenario_kind: str) -> Kind:
    for kind in implementation.kinds.values():
        if kind.scenario_kind == scenario_kind:
            return kind
    members = (kind.member for kind in KINDS if kind.scenario_kind == scenario_kind)
    raise Unsupported(f"the adapter has no {' or '.join(members)}")


def _named_adapters(source: str) -> dict[str, object]:
    """Only a bare name may have come from the hook."""
    if source == "reference" or source.endswith(".py") or not re.fullmatch(r"[^:/\\]+", source):
        return {}
    from pytest_flowbudget._pytest.hook_adapters import ask_a_new_pytest

    return ask_a_new_pytest()
