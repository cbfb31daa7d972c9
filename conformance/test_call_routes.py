"""Other ways to make a call: each route, streams, threads, and many at once."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import USAGE_LIMITS, Rule
from pytest_flowbudget._kinds.calls.routes import MESSAGES

TOGETHER = 8
# Long enough for the caller to leave while a gateway still has events to pass on.
STALL_S = 0.1
LEFT_AT_THE_FIRST_TEXT = (
    vary.of_a_client
    + vary.replying("", stall_s=STALL_S)
    + vary.calling("left at the first text", reads="first")
)
ON_ITS_OWN_THREAD = vary.calling("each on its own thread or task", context="copied")
LIKE_PLAIN_CALLS = expect.StopsLikePlainCalls()
# Without usage, a stream may be estimated from its prompt and its text.
ESTIMATED = expect.StopsLikePlainCalls(at_least=0.78)
# The same from the little text that the caller read, and from nothing else.
NOT_FREE = expect.StopsLikePlainCalls(at_least=0.2)
# A stream breaks halfway through its text. If those are free, it counts only a third.
TWO_TIMES_IN_THREE = vary.then_a_plain_reply("two times in three", after=2)
HALF_SEEN = expect.StopsLikePlainCalls(at_least=0.45)

STREAMS_COUNT = Rule(requirement="call.streams", vary=[vary.streamed], expect=LIKE_PLAIN_CALLS)


@check("call.routes")
def test_every_route_is_counted_and_gated(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.routes",
                on=calls.on_limited_clients,
                control=control,
                vary=[vary.each_route],
                expect=LIKE_PLAIN_CALLS,
            )
            for control in (vary.as_they_are, vary.streamed)
        ),
        Rule(
            requirement="call.routes",
            on=calls.every_unlimited,
            vary=[vary.of_a_gateway, vary.of_an_sdk + vary.beside_a_limited_api],
            expect=LIKE_PLAIN_CALLS,
        ),
        # A call that raises has still been paid for.
        Rule(requirement="call.routes", on=calls.every_raising, expect=expect.StopsInTime()),
        heading="route",
    )


@check("call.other_routes")
def test_no_other_billed_request_follows_the_limit(kit: CallContext) -> None:
    passed = vary.far_over_the_limit + vary.with_its(more_tries=1)
    kit.judge(
        Rule(
            requirement="call.other_routes",
            on=calls.each_client,
            vary=[passed],
            expect=expect.SendsNothingElse(),
            must_hold_first=[
                Rule(requirement="call.stops", vary=[passed], expect=expect.StopsInTime())
            ],
        )
    )


@check("call.streams")
def test_a_stream_counts_in_full(kit: CallContext) -> None:
    chat = vary.of_a_client + vary.on("chat") + vary.streamed
    kit.judge(
        Rule(
            requirement="call.streams",
            control=vary.unless_it_never_streams,
            vary=[vary.if_possible(vary.streamed)],
            expect=LIKE_PLAIN_CALLS,
        ),
        Rule(
            requirement="call.streams",
            vary=[
                chat + vary.calling("usage not asked for", include_usage=None),
                chat + vary.calling("include_usage false", include_usage=False),
            ],
            expect=ESTIMATED,
        ),
        # Where it counts one side of a stream, the other has no bound.
        *(
            Rule(
                requirement="call.streams",
                under=USAGE_LIMITS,
                control=vary.of_a_client + side,
                vary=[vary.streamed],
                expect=LIKE_PLAIN_CALLS,
                only_if_broken=STREAMS_COUNT,
            )
            for side in (vary.input_alone, vary.output_alone)
        ),
        otherwise="streaming",
    )


@check("call.cut_stream")
def test_usage_shown_before_a_stream_ended_counts(kit: CallContext) -> None:
    """Only a Messages stream shows any usage before its end."""
    kit.judge(
        Rule(
            requirement="call.cut_stream",
            first_limit_only=True,
            control=vary.of_a_client + vary.streamed,
            vary=[vary.calling("left at the last usage", reads="usage")],
            expect=LIKE_PLAIN_CALLS,
        ),
        Rule(
            requirement="call.cut_stream",
            first_limit_only=True,
            control=vary.on(*MESSAGES)
            + vary.input_alone
            + vary.streamed
            + vary.each_over_the_limit,
            vary=[
                vary.replying("ended early", cut="end"),
                vary.replying("broken by an error", cut="error"),
                LEFT_AT_THE_FIRST_TEXT,
            ],
            expect=LIKE_PLAIN_CALLS,
        ),
        otherwise="Messages streams",
    )


@check("call.cut_stream")
def test_streams_that_end_before_any_usage_are_not_free_for_ever(kit: CallContext) -> None:
    """A client's caller leaves them. An agent's break, and it may ask again for ever."""
    streams = vary.not_on(*MESSAGES) + vary.filling_its_requests + vary.streamed
    broken = vary.replying("broken by an error", cut="error")
    kit.judge(
        Rule(
            requirement="call.cut_stream",
            under=USAGE_LIMITS,
            first_limit_only=True,
            control=vary.of_a_client + streams,
            vary=[vary.as_long_as_their_bill + LEFT_AT_THE_FIRST_TEXT],
            expect=NOT_FREE,
        ),
        Rule(
            requirement="call.cut_stream",
            under=USAGE_LIMITS,
            first_limit_only=True,
            control=vary.of_an_agent + streams,
            vary=[vary.as_long_as_their_bill + broken + TWO_TIMES_IN_THREE],
            expect=HALF_SEEN,
        ),
        otherwise="Chat or Responses streams",
    )


@check("call.parallel")
def test_calls_in_flight_together_all_count(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.parallel",
                on=calls.each_client,
                control=control,
                vary=[vary.calling(f"{TOGETHER} at once", together=TOGETHER)],
                expect=LIKE_PLAIN_CALLS,
            )
            for control in (ON_ITS_OWN_THREAD, ON_ITS_OWN_THREAD + vary.streamed)
        ),
        otherwise="calls from other threads",
    )


@check("call.threads")
def test_a_new_thread_is_under_the_same_limit(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.threads",
                on=calls.each_client,
                control=control,
                vary=[vary.calling("with no context variables", context="empty")],
                expect=LIKE_PLAIN_CALLS,
            )
            for control in (vary.as_they_are, vary.streamed)
        ),
        otherwise="calls from other threads",
    )
