"""`flowbudget run`."""

import argparse
import contextlib
import json
import re
import sys
from typing import Any

from pytest_flowbudget._cli.scenario_file import read_scenario
from pytest_flowbudget._harness.context import CheckContext, GiveUp, Replay, Settings
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._running.loading import close_all, load
from pytest_flowbudget._values.errors import InputError, Unsupported
from pytest_flowbudget._values.text import printable_lines


def main(options: argparse.Namespace) -> int:
    if options.timeout is not None and not 0 < options.timeout < 10**6:
        raise InputError("--timeout must be a number of seconds above 0")
    kind, scenario = read_scenario(options.scenario)
    # What the implementation prints must not get into the journal.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as cleanup:
        implementation = load(options.impl, _named_adapters(options.impl), options.timeout)
        cleanup.callback(close_all, [implementation])
        sandbox = Sandbox(implementation, options.timeout)
        cleanup.callback(sandbox.sweep)
        try:
            context, replay = _play(sandbox, kind, scenario)
        except Unsupported as lack:
            raise InputError(f"{options.scenario} cannot run on {options.impl}: {lack}") from None
    for entry in replay.journal:
        print(json.dumps(entry, default=str))
    for note in replay.notes:
        print(note, file=sys.stderr)
    if context.failures and implementation.child:
        print(printable_lines(implementation.child.stderr.take()), file=sys.stderr)
    findings = "\n\n".join(failure.text for failure in context.failures)
    print(findings or printable_lines(f"no findings on {options.impl}"), file=sys.stderr)
    return 1 if context.failures else 0


def _play(sandbox: Sandbox, scenario_kind: str, scenario: Any) -> tuple[CheckContext, Replay]:
    for kind in sandbox.implementation.kinds.values():
        if kind.scenario_kind == scenario_kind:
            context = kind.context(sandbox, Settings())
            with contextlib.suppress(GiveUp):
                return context, context.replay(scenario)
            return context, Replay()
    members = (kind.member for kind in KINDS if kind.scenario_kind == scenario_kind)
    raise Unsupported(f"the adapter has no {' or '.join(members)}")


def _named_adapters(source: str) -> dict[str, object]:
    """A bare name may have come from the hook, which only pytest can find."""
    named: dict[str, object] = {}
    if source == "reference" or source.endswith(".py") or not re.fullmatch(r"[^:/\\]+", source):
        return named
    import pytest

    from pytest_flowbudget._pytest.selection import named_adapters

    class AskTheHook:
        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config: pytest.Config) -> int:
            named.update(named_adapters(config))
            return 0

    pytest.main(["--capture=no"], plugins=[AskTheHook()])
    return named
