"""`flowbudget run`."""

import argparse
import contextlib
import json
import re
import sys
from typing import Any

from pytest_flowbudget._cli.scenario_file import read_scenario
from pytest_flowbudget._flows.bench import FlowBench
from pytest_flowbudget._flows.scenario import Scenario
from pytest_flowbudget._kit.bench import Bench, GiveUp, Settings
from pytest_flowbudget._kit.errors import InputError, Unsupported
from pytest_flowbudget._kit.loading import close_all, load
from pytest_flowbudget._kit.sandbox import Sandbox
from pytest_flowbudget._kit.text import printable_lines
from pytest_flowbudget._tallies.bench import TallyBench
from pytest_flowbudget._tallies.scenario import TallyScenario


def main(options: argparse.Namespace) -> int:
    if options.timeout is not None and not 0 < options.timeout < 10**6:
        raise InputError("--timeout must be a number of seconds above 0")
    scenario = read_scenario(options.scenario)
    # What the implementation prints must not get into the journal.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as cleanup:
        implementation = load(options.impl, _named_adapters(options.impl), options.timeout)
        cleanup.callback(close_all, [implementation])
        sandbox = Sandbox(implementation, options.timeout)
        cleanup.callback(sandbox.sweep)
        try:
            bench, journal, refusals = _play(sandbox, scenario)
        except Unsupported as lack:
            raise InputError(f"{options.scenario} cannot run on {options.impl}: {lack}") from None
    for entry in journal:
        print(json.dumps(entry, default=str))
    for refusal in refusals:
        print(f"refused at preflight: {json.dumps(refusal, default=str)}", file=sys.stderr)
    if bench.failures and implementation.child:
        print(printable_lines(implementation.child.stderr.take()), file=sys.stderr)
    findings = "\n\n".join(failure.text for failure in bench.failures)
    print(findings or printable_lines(f"no findings on {options.impl}"), file=sys.stderr)
    return 1 if bench.failures else 0


def _play(
    sandbox: Sandbox, scenario: Scenario | TallyScenario
) -> tuple[Bench, list[Any], list[Any]]:
    implementation = sandbox.implementation
    if isinstance(scenario, TallyScenario):
        implementation.optional_member("create_budget")
        tallies = TallyBench(sandbox, Settings())
        with contextlib.suppress(GiveUp):
            tallies.examine(scenario)
        return tallies, [], []
    if not implementation.is_guard:
        implementation.optional_member("run_flow")
    flows, observations = FlowBench(sandbox, Settings()), []
    with contextlib.suppress(GiveUp):
        observations = flows.examine(scenario).observations
    journal = [entry for seen in observations for entry in seen.journal]
    return flows, journal, [refusal for seen in observations for refusal in seen.refusals]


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
