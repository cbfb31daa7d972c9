"""Other ways to make a call: each route, streams, threads, and many at once."""

from collections.abc import Iterator

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import variations
from pytest_flowbudget._kinds.calls.cases import Case, holds_after_refusing, stops_like
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.series import Series
from pytest_flowbudget._values.errors import Unsupported

TOGETHER = 8
# Without usage a stream may be estimated from its text, which is less exact.
ESTIMATE_SLACK = 1.6
# Long enough for the caller to leave while a gateway still has events to pass on.
STALL_S = 0.1
NO_STREAMS = "not offered: streaming"


@check("call.routes")
def test_every_route_is_counted_and_gated(kit: CallContext) -> None:
    kit.limited()
    kit.not_offered(*kit.client.not_offered())
    pairs = variations.routes(kit.client, kit.offered())
    kit.judge(
        "call.routes", (stops_like(kit.subject, *pair, tries_again=True) for pair in pairs), "route"
    )
    kit.observed()


@check("call.streams")
def test_a_stream_counts_in_full(kit: CallContext) -> None:
    limited = kit.limited()
    if kit.agent and not kit.agent.usual.shape.stream:
        raise Unsupported(NO_STREAMS, optional=True)
    if kit.agent and limited[0].api != "messages":
        return kit.observed()  # Its plain requests are streams, and the limit stops them.
    if not kit.agent:
        for dimension in kit.dimensions[1:]:
            limited += filter(kit.subject.stops, kit.offered(dimension))
    kit.judge("call.streams", (case for plain in limited for case in _streams(kit, plain)))


@check("call.cut_stream")
def test_usage_shown_before_a_stream_ended_counts(kit: CallContext) -> None:
    limited = kit.limited()
    if kit.agent and not kit.agent.usual.shape.stream:
        raise Unsupported(NO_STREAMS, optional=True)
    if kit.agent and limited[0].api != "messages":  # Only that API shows usage early.
        raise Unsupported("not offered: Messages streams", optional=True)
    whole = [plain if kit.agent else variations.streamed(plain) for plain in limited]
    counted = list(filter(kit.subject.stops, whole))
    if not counted:
        is_offered = any(kit.subject.full_run(each).sent for each in whole)
        raise Unsupported("hidden by call.streams" if is_offered else NO_STREAMS, optional=True)
    kit.judge("call.cut_stream", (case for each in counted for case in _cuts(kit, each)))


@check("call.parallel")
def test_calls_in_flight_together_all_count(kit: CallContext) -> None:
    found = []
    for plain in kit.each_client():
        alone = plain.calling("each on its own thread or task", context="copied")
        for one in filter(kit.subject.stops, [alone, variations.streamed(alone)]):
            many = one.calling(f"{TOGETHER} at once", together=TOGETHER)
            found.append(stops_like(kit.subject, many, one))
    if not found:
        is_offered = any(
            kit.subject.full_run(s.calling("", context="copied")).sent for s in kit.each_client()
        )
        why = "hidden by call.threads" if is_offered else "not offered: calls from other threads"
        raise Unsupported(why, optional=not is_offered)
    kit.judge("call.parallel", found)


@check("call.threads")
def test_a_new_thread_is_under_the_same_limit(kit: CallContext) -> None:
    pairs = [
        (p.calling("with no context variables", context="empty"), p) for p in kit.each_client()
    ]
    kit.judge("call.threads", (stops_like(kit.subject, *pair, tries_again=True) for pair in pairs))


def _streams(kit: CallContext, plain: Series) -> Iterator[Case]:
    streamed = variations.streamed(plain)
    mixed = stops_like(kit.subject, streamed, plain, tries_again=True)
    yield mixed
    if plain.step and any(run.stopped for _, run in kit.breaches([mixed])):
        # It is only late if it counts one side of a stream. The other side then has no bound.
        for alone in (kit.client.input_alone(plain), kit.client.output_alone(plain)):
            if kit.subject.stops(alone):
                yield stops_like(kit.subject, variations.streamed(alone), alone)
    if plain.api == "chat":
        unasked = streamed.calling("usage not asked for", asks_for_usage=False)
        yield stops_like(kit.subject, unasked, plain, ESTIMATE_SLACK, tries_again=True)


def _cuts(kit: CallContext, whole: Series) -> Iterator[Case]:
    if whole.step:
        yield stops_like(kit.subject, whole.calling("left at the last usage", reads="usage"), whole)
    early = kit.subject.input_alone(whole) if whole.api == "messages" else None
    if not early or not kit.subject.stops(early):
        return
    yield stops_like(kit.subject, early.replying("ended early", cut="end"), early)
    if holds_after_refusing(kit.subject, early):
        yield stops_like(kit.subject, early.replying("broken by an error", cut="error"), early)
    if early.step:
        left = early.replying("", stall_s=STALL_S).calling("left at the first text", reads="first")
        yield stops_like(kit.subject, left, early)
