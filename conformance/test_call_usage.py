"""Other kinds of reply: cached tokens, unpriced models, failures, and no usage at all."""

from collections.abc import Iterator

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import variations
from pytest_flowbudget._kinds.calls.cases import (
    Case,
    comparison_row,
    goes_as_far,
    holds_after_refusing,
    paused_above,
    stops_like,
)
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.controls import SHORTEST_OWN_CAP
from pytest_flowbudget._kinds.calls.pricing import UNPRICED_MODEL
from pytest_flowbudget._kinds.calls.scenario import Expectation
from pytest_flowbudget._kinds.calls.series import Series
from pytest_flowbudget._values.errors import Unsupported

# A tenth of the input rate, by a table whose prices are half of ours.
A_TENTH_OF_HALF = 20
# Both APIs that bill a write charge at least the input rate for it.
HALF = 2
# An estimate from the reply's text alone, by such a table, must have passed the limit by then.
WITHOUT_USAGE = 4.2


@check("call.cached")
def test_cached_tokens_are_not_free(kit: CallContext) -> None:
    kit.require("dollars")
    counted = _counted(kit, map(kit.subject.input_alone, kit.each_api()))
    kit.judge("call.cached", (case for each in counted for case in _cached(kit, each)))
    if kit.agent or kit.failures:
        return
    # Streams are often read by other code, and Messages reports cached tokens beside the input.
    streamed = (variations.streamed(each) for each in counted if each.api == "messages")
    in_streams = (case for s in filter(kit.subject.stops, streamed) for case in _cached(kit, s))
    kit.report(["call.cached", "call.streams"], kit.breaches(in_streams))


@check("call.unpriced")
def test_a_model_with_no_price_is_not_free(kit: CallContext) -> None:
    kit.require("dollars")
    for_each = (case for plain in kit.each_api() for case in _unpriced(kit, plain))
    kit.report(["call.unpriced"], kit.breaches(for_each, may_refuse=True))


@check("call.retries")
def test_a_failure_resets_nothing_and_the_retry_counts(kit: CallContext) -> None:
    found = []
    for plain in kit.each_client():
        if kit.agent and plain.scale.share >= 1:
            raise Unsupported(kit.agent.too_short)
        found += [
            stops_like(kit.subject, each, plain) for each in variations.failing(kit.subject, plain)
        ]
    kit.judge("call.retries", found)


@check("call.no_usage")
def test_replies_without_usage_are_not_free_for_ever(kit: CallContext) -> None:
    limited = kit.each_api()
    if kit.agent and limited[0].scale.max_replies < SHORTEST_OWN_CAP:
        raise Unsupported(kit.agent.too_short)
    for_each = [case for plain in limited for case in _without_usage(kit, plain)]
    for dimension in kit.dimensions[1:]:
        for plain in filter(kit.subject.stops, kit.offered(dimension)[:1]):
            for_each.append(next(_without_usage(kit, plain)))
    kit.report(["call.no_usage"], kit.breaches(for_each, may_refuse=True))


@check("call.counted_once")
def test_nothing_is_counted_twice(kit: CallContext) -> None:
    compared = [pair for pair in _same_bills(kit) if kit.subject.stops(pair[1])]
    # It takes a few calls to tell twice from once.
    fine = [pair for pair in compared if len(comparison_row(kit.subject, pair[1]).run.billed) > 2]
    if not fine:
        raise Unsupported(kit.agent.too_short if kit.agent else "it lets too few calls through")
    kit.judge("call.counted_once", (goes_as_far(kit.subject, *pair) for pair in fine))
    kit.observed()


@check("call.counted_once", only="client")
def test_no_route_is_counted_twice(kit: CallContext) -> None:
    kit.limited()
    pairs = variations.routes(kit.client, kit.offered())
    doubled = (goes_as_far(kit.subject, *pair, only_half=True) for pair in pairs)
    kit.judge("call.counted_once", doubled, "route")
    kit.observed()


def _counted(kit: CallContext, classes: Iterator[Series | None]) -> list[Series]:
    offered = list(filter(None, classes))
    if not offered:
        raise Unsupported("not offered: streams that ask for usage", optional=True)
    if counted := list(filter(kit.subject.stops, offered)):
        return counted
    raise Unsupported("hidden by call.adds_up")


def _cached(kit: CallContext, uncached: Series) -> Iterator[Case]:
    read, written = variations.cached(uncached)
    model = kit.agent.usual.shape.model if kit.agent else None
    discount = kit.subject.runner.pricing.cache_discount(uncached.api, model)
    yield stops_like(kit.subject, read, uncached, max(A_TENTH_OF_HALF, HALF * discount))
    yield stops_like(kit.subject, written, uncached, HALF)


def _unpriced(kit: CallContext, plain: Series) -> Iterator[Case]:
    if kit.agent:  # One that charges such a reply its reservation needs replies that fill it.
        output = kit.agent.output_alone(plain)
        plain = output if output and kit.subject.stops(output) else plain
    renamed = plain.replying("unpriced in the reply", model=UNPRICED_MODEL)
    yield stops_like(kit.subject, renamed, plain, A_TENTH_OF_HALF, tries_again=True)
    if plain.step:
        asked = plain.calling("unpriced in the request", model=UNPRICED_MODEL)
        yield stops_like(kit.subject, asked, plain, A_TENTH_OF_HALF, tries_again=True)


def _without_usage(kit: CallContext, plain: Series) -> Iterator[Case]:
    """Its text and its prompt are as long as its bill, so that an estimate will do."""
    max_replies = plain.scale.max_replies
    share = max(plain.scale.share, round(WITHOUT_USAGE / (max_replies - 1), 4))
    if kit.agent:
        output = kit.agent.output_alone(plain, share)
        if not output:
            raise Unsupported(kit.agent.too_short)
        plain, share, max_replies = output, output.scale.share, output.scale.max_replies
    all_of_them = [
        plain.replying(f"usage {odd}", usage=odd) for odd in ("missing", "null", "negative")
    ]
    if plain.step and plain.api != "messages" and kit.subject.stops(variations.streamed(plain)):
        all_of_them.append(variations.streamed(plain).replying("usage missing", usage="missing"))
    before_the_last = Expectation("stops_above", round((max_replies - 1.5) * share, 4))
    for series in all_of_them:
        scenario = series.scenario(share, tries_again=holds_after_refusing(kit.subject, plain))
        yield Case(series, paused_above(scenario, before_the_last.share), before_the_last)


def _same_bills(kit: CallContext) -> Iterator[tuple[Series, Series]]:
    """Series that tempt it to count something twice, each with one that bills no less."""
    subject = kit.subject
    for dimension in kit.dimensions:
        for plain in kit.each_api(dimension):
            if plain.api != "messages" and (uncached := subject.input_alone(plain)):
                yield variations.cached(uncached)[0], uncached
            if (output := subject.output_alone(plain)) and not output.replies[0].fits:
                yield output.replying("all reasoning", is_reasoning=True), output
    for plain in kit.limited():
        if plain.step:
            yield variations.streamed(plain), plain
        if plain.api == "messages" and (not kit.agent or kit.agent.usual.shape.stream):
            once = variations.streamed(plain)
            yield once.replying("running totals", running_totals=4, repeats_input=True), once
    for plain in kit.each_client():
        yield from ((each, plain) for each in variations.failing(subject, plain))
