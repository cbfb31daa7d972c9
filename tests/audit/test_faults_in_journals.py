"""From journals alone, the audit catches each fault that shows in one, and no legal engine."""

import functools
import json

import pytest
from subjects import FAULTY, LEGAL, name_of

from pytest_flowbudget import reference
from pytest_flowbudget._audit.auditor import Auditor
from pytest_flowbudget._audit.budgets import budget_of
from pytest_flowbudget._harness.context import Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.flow.driver import drive
from pytest_flowbudget._kinds.steps.context import StepContext
from pytest_flowbudget._kinds.steps.driver import observe
from pytest_flowbudget._running.catalog import checks_for
from pytest_flowbudget._running.runner import Runner
from pytest_flowbudget._values.errors import Unsupported

pytestmark = pytest.mark.usefixtures("scratch_in_memory")
ENGINES = [subject for subject in LEGAL if hasattr(subject, "run_flow")]
SHOWING = [subject for subject in FAULTY if vars(subject).get("shows_in_journal")]


@functools.cache
def played_on(adapter, requirement=None):
    """Each scenario of the fixed checks, as it was played, with the requirements of its checks."""
    played, examine = {}, StepContext.examine

    def noting(context, scenario):
        result = examine(context, scenario)
        played.setdefault(repr(scenario), (result, set()))[1].update(check.requirements)
        return result

    runner = Runner(Implementation(adapter, adapter.__name__, KINDS), Settings(), 60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StepContext, "examine", noting)
        for check in checks_for(["flow"]):
            if not check.is_generated and requirement in (None, *check.requirements):
                runner.run(check)
    return list(played.values())


def findings(adapter, scenarios):
    implementation = Implementation(adapter, adapter.__name__, KINDS)
    subject, supervisor = (
        implementation.kinds["flow"].subject(implementation),
        Supervisor(implementation, 60),
    )
    try:
        for scenario in scenarios:
            try:
                records = observe(supervisor, subject, drive, subject.fit(scenario))
            except Unsupported:
                continue
            zone = {"local": scenario.zone, "utc": "UTC"}.get(subject.design.day_window)
            # The audit knows only calendar days.
            if zone or not any(run.at_ms for run in scenario.runs):
                yield from audit(scenario, records, zone or scenario.zone, subject.prices)
    finally:
        supervisor.sweep()


def audit(scenario, records, zone, prices=None):
    """A journal that gives no header gets --budget, if its runs are whole and all alike."""
    entries, first, budget = list(journal_of(records)), scenario.runs[0], None
    if first.limit and not any("budget" in entry for entry in entries):
        if any(
            (r.name, r.limit, r.kill_at) != (first.name, first.limit, None) for r in scenario.runs
        ):
            return []
        budget = budget_of(first.header)
    auditor = Auditor(budget, zone, prices)
    auditor.judge("journal", enumerate(entries, 1))
    return [finding | {"entries": entries} for finding in auditor.finish().findings]


def journal_of(records):
    """Without what a killed engine wrote on its way out."""
    for record in records:
        entries = json.loads(json.dumps(record.journal, default=plain))
        if record.killed:
            last = record.run.plan()[record.run.kill_at - 1][0].id
            spawns = (n for n, e in enumerate(entries) if e["type"] == "step.spawned")
            entries = entries[: next((n + 1 for n in spawns if entries[n]["id"] == last), 0)]
        yield from entries


def plain(value):
    return dict(value) if hasattr(value, "keys") else float(value)


def first_finding(subject):
    """A check may split its scenario only for a faulty engine, so those are tried too."""

    def played():
        yield from sorted(played_on(reference), key=lambda each: subject.breaks not in each[1])
        yield from played_on(subject, subject.breaks)

    return next(findings(subject, (result.scenario for result, _ in played())), None)


@pytest.mark.long
def test_the_references_journals_are_clean():
    written = ""
    for result, _ in played_on(reference):
        assert audit(result.scenario, result.records, result.scenario.zone) == []
        written += repr([record.journal for record in result.records])

    for mark in ("needs", "run.resumed", "crashed", "run.parked", "tokens_cache_read"):
        assert repr(mark) in written


@pytest.mark.long
@pytest.mark.parametrize("subject", SHOWING, ids=name_of)
def test_a_fault_that_shows_in_a_journal_is_caught(subject):
    assert first_finding(subject)


@pytest.mark.long
@pytest.mark.parametrize("subject", ENGINES, ids=name_of)
def test_a_legal_engines_journals_are_clean(subject):
    scenarios = (result.scenario for result, _ in played_on(reference))

    # A cache's discount looks like a wrong price, unless the journal has the cache counts.
    may_hide_a_discount = "cache" in getattr(subject, "features", ())
    alarms = (
        finding
        for finding in findings(subject, scenarios)
        if not (may_hide_a_discount and "if some were cached" in finding["message"])
    )

    assert next(alarms, None) is None
