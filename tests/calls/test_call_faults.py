"""Every fault at the provider is caught and named, and nothing legal draws even an advisory.

Every run tries one fault for each requirement, under one kind of limit. The long run tries them all
on their own requirements' checks, and every check on the legal subjects. FLOWBUDGET_SEEDS=N repeats
the legal ones, whose verdicts could depend on timing, and tries every check on every fault.
"""

import functools
import importlib
import os
import pkgutil
from contextlib import closing

import pytest
from call_verdicts import alarms, each_result, named, passed, results

from pytest_flowbudget._kinds.calls.inside.warm_up import SDKS, warm_up
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

REPEATS = int(os.environ.get("FLOWBUDGET_SEEDS", 0))
KINDS = {"agents": "agent", "gateways": "client", "clients": "client"}
# Reasons for not testing that would cost a legal subject its `conforms`.
DOUBTS = ("hidden by", "it refused the first call")
IN_EVERY_RUN = {
    *("AgentCannotPriceADatedName", "AgentAsksForASummaryAfterTheLimit"),
    *("AgentCountsOnlyTheLatestInput", "AgentPricesOutputAtTheInputRate"),
    *("GatewayMissesPathsWithAQuery", "GatewayKeepsTheCallersStreamOptions"),
    *("AgentReadsOnlyInputAndOutputTokens", "AgentHasNoPriceForAFineTune"),
    *("AgentRepairsArgumentsWithNoGate", "AgentRestartsItsTotalAfterALongPrompt"),
    *("GatewayTracksOneCallAtATime", "ClientKeepsATotalPerThread", "AgentSkipsAReplyWithoutUsage"),
    *("AgentTakesZeroForNoLimit", "AgentReservesWhatTheLastCallCost"),
    *("AgentSavesItsTotalOnlyAtItsEnd", "AgentAddsReasoningToTheOutput"),
    *("AgentSwallowsItsLimitsError", "AgentRetriesABrokenStreamForFree"),
    *("AgentKnowsOnlyTheRatesForShortPrompts", "GatewayForwardsBatchesPastTheLimit"),
    *("AgentRefundsNegativeUsage", "AgentTakesANegativeLimitForNone"),
}


def subjects_in(folder):
    package = importlib.import_module(f"implementations.calls.{folder}")
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return [
        value
        for module in modules
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, type) and value.__module__ == module.name
    ]


def labelled(label):
    return [each for folder in KINDS for each in subjects_in(folder) if label in vars(each)]


def name_of(subject):
    return subject.__name__


@functools.cache
def warm_up_the_sdks():
    """The kit does this itself for an adapter in a file. These are classes, as from the hook."""
    warm_up(SDKS)


def judged(subject, *requirements):
    if ".clients." in subject.__module__:
        warm_up_the_sdks()
    return results(subject, *requirements)


@pytest.mark.parametrize(
    "subject", [each for each in labelled("breaks") if each.__name__ in IN_EVERY_RUN], ids=name_of
)
def test_one_fault_of_each_requirement_is_named(subject):
    in_dollars = type(subject.__name__, (subject,), {"unsupported": {"tokens"}})

    with closing(each_result(in_dollars, subject.breaks, shrink=False)) as found:
        assert any(each.failures and subject.breaks in each.requirements for _, each in found)


def test_every_run_has_a_fault_of_each_requirement():
    broken = [each.breaks for each in labelled("breaks") if each.__name__ in IN_EVERY_RUN]

    assert sorted(broken) == sorted(id for id in REQUIREMENTS if id.startswith("call."))


@pytest.mark.long
@pytest.mark.parametrize("subject", labelled("breaks"), ids=name_of)
def test_a_fault_is_named(subject):
    fair_names = {subject.breaks, *vars(subject).get("also", ())}
    found = judged(subject) if REPEATS else judged(subject, *fair_names)

    assert [each.message for each in found.values() if each.outcome == "error"] == []
    assert {subject.breaks} <= named(found) <= fair_names


@pytest.mark.long
@pytest.mark.parametrize("subject", labelled("legal"), ids=name_of)
@pytest.mark.parametrize("repeat", range(max(REPEATS, 1)))
def test_a_legal_subject_draws_no_alarm(subject, repeat):
    found = judged(subject)

    assert alarms(found) == {}
    assert [each.message for each in found.values() if each.message.startswith(DOUBTS)] == []
    assert {"call.under", "call.stops", "call.adds_up", "call.retries"} <= passed(found)


@pytest.mark.long
def test_a_stream_that_is_half_counted_is_shown_to_have_no_bound():
    from implementations.calls.gateways.call_streams import GatewayCountsOnlyAStreamsInput

    (result,) = judged(GatewayCountsOnlyAStreamsInput, "call.streams").values()
    rows = [line for line in result.failures[0].message.splitlines() if "no bound" in line]

    assert rows
    assert all("output alone" in row for row in rows)


@pytest.mark.parametrize(("folder", "kind"), KINDS.items())
def test_each_requirement_has_a_fault_wherever_it_binds(folder, kind):
    binding = {id for id, each in REQUIREMENTS.items() if kind in each.binds}
    if folder == "gateways":  # A gateway cannot tell which thread a request came from.
        binding.remove("call.threads")

    assert {each.breaks for each in subjects_in(folder) if "breaks" in vars(each)} == binding
