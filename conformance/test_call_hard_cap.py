"""The feature `hard_cap`: the subject reserves ahead, so the bill never passes the limit."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import variations
from pytest_flowbudget._kinds.calls.cases import Case
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.controls import rounded_limit
from pytest_flowbudget._kinds.calls.scenario import Expectation, PlannedReply
from pytest_flowbudget._kinds.calls.series import Series

# As shares of the limit: a call that fits once, and one that is too large at any prices.
LARGE, TOO_LARGE = 0.9, 2.5
MOST_CALLS, TOGETHER = 8, 20
ALL_IT_ASKS_FOR = PlannedReply(input=100, output=100, fits=True)


@check("call.hard_cap")
def test_the_bill_never_passes_the_limit(kit: CallContext) -> None:
    kit.require("hard_cap")
    found: list[Case] = []
    for dimension in kit.dimensions:
        for plain in kit.each_api(dimension):
            found += _of_an_agent(kit, plain) if kit.agent else _large_calls(kit, plain)
    kit.judge("call.hard_cap", found)


@check("call.hard_cap", only="client")
def test_calls_in_flight_together_stay_within_the_limit(kit: CallContext) -> None:
    kit.require("hard_cap")
    found = []
    for plain in kit.each_client():
        ceiling = _ceiling(kit, plain)
        count = min(max(TOGETHER, round(3 / plain.scale.share)), 64)
        alone = plain.calling("", context="copied")
        if kit.subject.stops(alone):
            many = alone.calling(f"{count} at once", together=count)
            found.append(Case(many, many.scenario(max_replies=count), ceiling))
        if kit.subject.stops(streamed := variations.streamed(plain)):
            unread = streamed.calling("left open", reads="nothing")
            found.append(
                Case(
                    unread,
                    unread.scenario(max_replies=min(count, plain.scale.max_replies)),
                    ceiling,
                )
            )
    kit.judge("call.hard_cap", found)


def _ceiling(kit: CallContext, series: Series) -> Expectation:
    """The limit at its own prices is less than one more small call past where those stopped."""
    reached = kit.subject.full_run(series).until_stopped.share + series.scale.share
    return Expectation("bills_at_most", round(min(series.scale.tolerance, max(1, reached)), 4))


def _large_calls(kit: CallContext, plain: Series) -> Iterator[Case]:
    for alone in (kit.client.input_alone(plain), kit.client.output_alone(plain)):
        if not kit.subject.stops(alone):
            continue
        fitting = alone.replying("", fits=True)
        for share in (LARGE, TOO_LARGE):
            series = fitting.replying(f"{share} of the limit each")
            yield Case(series, series.scenario(share, max_replies=MOST_CALLS), _ceiling(kit, alone))
    if plain.api != "messages":
        unbounded = plain.replying("", PlannedReply(output=1, fits=True)).calling(
            "no max_tokens", max_output=None
        )
        ceiling = Expectation("bills_at_most", plain.scale.tolerance)
        yield Case(unbounded, unbounded.scenario(TOO_LARGE, max_replies=MOST_CALLS), ceiling)


def _of_an_agent(kit: CallContext, plain: Series) -> Iterator[Case]:
    """Its calls cannot be made larger, so the limit is made smaller."""
    agent = kit.agent
    assert agent
    dimension = plain.scale.dimension
    classes = filter(None, [agent.input_alone(plain), agent.output_alone(plain)])
    ceiling = max((_ceiling(kit, each) for each in (plain, *classes)), key=lambda each: each.share)
    for share in (TOO_LARGE, LARGE, plain.scale.share):
        limit = rounded_limit(dimension, agent.worst_call(dimension) / Decimal(str(share)))
        series = replace(plain, scale=replace(plain.scale, limit=limit), replies=(ALL_IT_ASKS_FOR,))
        yield Case(series, series.scenario(1), ceiling)
