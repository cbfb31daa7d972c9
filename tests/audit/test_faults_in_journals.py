"""From journals alone, the audit catches each fault that shows in one, and no legal engine."""

import functools
import json
import os

import pytest
from subjects import FAULTY, LEGAL, name_of

from pytest_flowbudget import reference
from pytest_flowbudget._audit.auditor import Auditor
from pytest_flowbudget._audit.budgets import budget_of
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.steps.driver import observe
from pytest_flowbudget._kinds.steps.runner import ScenarioRunner
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("scratch_in_memory")]
ENGINES = [subject for subject in LEGAL if hasattr(subject, "run_flow")]
# The engines take turns at the scenarios. In the long form, each gets them all.
SHARES = 1 if os.environ.get("FLOWBUDGET_LONG") else 4


@functools.cache
def fixed_scenarios():
    """Each with the requirements of its check."""
    tried, trial, found = [], ScenarioRunner.trial, []
    runner = Runner(Implementation(reference, "reference", KINDS), Settings(), 60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            ScenarioRunner, "trial", lambda lab, each: tried.append(each) or trial(lab, each)
        )
        for check in checks_for(["flow"]):
            if not check.is_generated:
                runner.run(check)
                found += [(scenario, check.requirements) for scenario in tried]
                tried.clear()
    return found


def findings(subject, scenarios):
    implementation = Implementation(subject, subject.__name__, KINDS)
    sandbox = Sandbox(implementation, 60)
    try:
        for scenario, _ in scenarios:
            if implementation.supports(*scenario.features(implementation.prices)):
                yield from audit(
                    scenario, list(journal_of(observe(sandbox, scenario))), implementation.prices
                )
    finally:
        sandbox.sweep()


def audit(scenario, entries, prices):
    """A journal that gives no header gets --budget, if its runs are whole and all alike."""
    first, budget = scenario.runs[0], None
    if first.limit and not any("budget" in entry for entry in entries):
        if any(
            (r.name, r.limit, r.kill_at) != (first.name, first.limit, None) for r in scenario.runs
        ):
            return []
        budget = budget_of(first.header)
    auditor = Auditor(budget, scenario.zone, prices)
    auditor.judge("journal", enumerate(entries, 1))
    return auditor.finish().findings


def journal_of(observations):
    for seen in observations:
        entries = json.loads(json.dumps(seen.journal, default=plain))
        spawns = [n for n, entry in enumerate(entries) if entry["type"] == "step.spawned"]
        if seen.killed:
            last = seen.run.plan()[seen.run.kill_at - 1][0].id
            entries = entries[: next(n for n in spawns if entries[n]["id"] == last) + 1]
        yield from entries


def plain(value):
    return dict(value) if hasattr(value, "keys") else float(value)


@pytest.mark.parametrize(
    "subject", [s for s in FAULTY if vars(s).get("shows_in_journal")], ids=name_of
)
def test_a_fault_that_shows_in_a_journal_is_caught(subject):
    likeliest_first = sorted(fixed_scenarios(), key=lambda each: subject.breaks not in each[1])

    assert next(findings(subject, likeliest_first), None)


@pytest.mark.parametrize("subject", ENGINES, ids=name_of)
def test_a_legal_engines_journals_are_clean(subject):
    share = fixed_scenarios()[ENGINES.index(subject) % SHARES :: SHARES]

    assert next(findings(subject, share), None) is None
