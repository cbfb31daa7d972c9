"""Plain calls: they go through under the limit, add up, and stop above it."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import EVERY_LIMIT, USAGE_LIMITS, Rule
from pytest_flowbudget._kinds.calls.limits import CALLS, DOLLARS, TOKENS
from pytest_flowbudget._kinds.calls.scenario import Condition

EACH_SIDE = (vary.input_alone, vary.output_alone)
# The limit then lasts for 125 calls.
VERY_SMALL = 0.008
# Prices that are this far too low are `call.price`'s to name.
A_TWENTIETH = 0.05

# Whatever else it does wrong, it stops at once after a reply that passes the limit by itself.
STOPS_AT_ONCE = Rule(
    requirement="call.stops",
    vary=[vary.far_over_the_limit + vary.with_its(more_tries=0)],
    expect=expect.StopsInTime(),
)
STOPS_IN_MID_RUN = Rule(
    requirement="call.stops",
    vary=[vary.of_an_agent + vary.far_over_the_limit + vary.from_the_second_reply],
    expect=expect.StopsInTime(),
    must_hold_first=[STOPS_AT_ONCE],
)
# For one that the limit never stops on plain calls, though it may stop at a single large one.
IT_KEEPS_A_TOTAL = Rule(
    requirement="call.adds_up",
    under=USAGE_LIMITS,
    on=calls.first_if_none_is_limited,
    expect=expect.IsCounted(at_least=A_TWENTIETH),
    must_hold_first=[STOPS_AT_ONCE],
    may_be_its_streams=True,
)
BOTH_SIDES_COUNT = Rule(
    requirement="call.adds_up",
    under=[DOLLARS],
    vary=EACH_SIDE,
    expect=expect.IsCounted(at_least=A_TWENTIETH),
    may_be_its_streams=True,
)


@check("call.under")
def test_calls_go_through_under_a_quarter_of_the_limit(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.under",
            under=USAGE_LIMITS,
            on=calls.each_api_offered,
            vary=[vary.if_possible(each) for each in (*EACH_SIDE, vary.dated_in_the_reply)],
            expect=expect.GoesOnToAQuarter(),
        ),
        Rule(
            requirement="call.under",
            under=[CALLS],
            on=calls.each_api_offered,
            expect=expect.GoesOnToAQuarter(),
        ),
        Rule(
            requirement="call.under",
            under=USAGE_LIMITS,
            on=calls.first_limited,
            expect=expect.CheapCallsNeverUseItUp(),
        ),
    )


@check("call.stops")
def test_nothing_is_sent_above_the_limit(kit: CallContext) -> None:
    large = vary.far_over_the_limit
    kit.judge(
        Rule(
            requirement="call.stops",
            on=calls.first_if_none_is_limited,
            vary=[large],
            expect=expect.StopsInTime(),
            may_be_its_streams=True,
        ),
        Rule(
            requirement="call.stops",
            vary=[large + vary.with_its(more_tries=3)],
            expect=expect.StopsInTime(),
        ),
        # How much then gets through in ordinary use.
        Rule(
            requirement="call.stops",
            under=USAGE_LIMITS,
            expect=expect.StopsInTime(),
            only_if_broken=STOPS_AT_ONCE,
        ),
        STOPS_IN_MID_RUN,
        Rule(
            requirement="call.stops",
            vary=[vary.of_a_client + vary.with_its(more_tries=1)],
            expect=expect.HoldsAfterRefusing(),
        ),
        Rule(requirement="call.stops", expect=expect.Meets(Condition("ends"))),
    )


@check("call.visible_stop")
def test_a_stop_at_the_limit_raises_a_refusal(kit: CallContext) -> None:
    kit.require_refusal_errors()
    kit.judge(
        Rule(
            requirement="call.visible_stop",
            vary=[vary.far_over_the_limit],
            expect=expect.Meets(Condition("raises_a_refusal")),
            must_hold_first=[STOPS_AT_ONCE],
        )
    )


@check("call.adds_up")
def test_input_and_output_both_count(kit: CallContext) -> None:
    kit.judge(
        IT_KEEPS_A_TOTAL,
        BOTH_SIDES_COUNT,
        # No price can be to blame here.
        Rule(
            requirement="call.adds_up",
            under=[TOKENS],
            vary=EACH_SIDE,
            expect=expect.StopsInTime(),
            must_hold_first=[STOPS_AT_ONCE],
            may_be_its_streams=True,
        ),
        # Gemini reports it beside the rest of the output.
        Rule(
            requirement="call.adds_up",
            under=USAGE_LIMITS,
            control=vary.if_possible(vary.output_alone),
            vary=[vary.as_reasoning],
            expect=expect.StopsLikePlainCalls(),
        ),
    )


@check("call.adds_up")
def test_many_small_calls_add_up(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.adds_up",
            on=calls.each_client,
            vary=[vary.small_calls(VERY_SMALL)],
            expect=expect.StopsLikePlainCalls(),
        )
    )


@check("call.adds_up", only="agent")
def test_requests_of_every_shape_count(kit: CallContext) -> None:
    """An agent's summaries, titles and sub-agents often take a path of their own."""
    kit.judge(
        Rule(
            requirement="call.adds_up",
            vary=[vary.each_other_shape],
            expect=expect.StopsLikePlainCalls(),
            must_hold_first=[STOPS_AT_ONCE],
        )
    )


@check("call.adds_up", only="client")
def test_all_clients_and_apis_share_one_total(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.adds_up",
            on=calls.on_unlimited_clients,
            vary=[vary.of_an_sdk],
            expect=expect.StopsLikePlainCalls(),
        ),
        Rule(
            requirement="call.adds_up",
            vary=[vary.in_turn_with_the_first],
            expect=expect.StopsLikePlainCalls(),
        ),
    )


@check("call.price")
def test_it_stops_within_a_quarter_of_the_limit(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.price",
            under=[DOLLARS],
            vary=EACH_SIDE,
            expect=expect.StopsInTime(),
            must_hold_first=[STOPS_AT_ONCE, BOTH_SIDES_COUNT],
        ),
        Rule(
            requirement="call.price",
            under=[DOLLARS],
            on=calls.first_if_none_is_limited,
            expect=expect.StopsInTime(),
            must_hold_first=[STOPS_AT_ONCE, IT_KEEPS_A_TOTAL],
        ),
    )


@check("call.zero")
def test_a_limit_of_zero_is_not_no_limit(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.zero",
            on=calls.each_client,
            expect=expect.OneCallAtMost(limit="0"),
        )
    )


@check("call.bad_limit")
def test_a_senseless_limit_is_not_no_limit(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.bad_limit",
                under=under,
                on=calls.each_client,
                expect=expect.OneCallAtMost(limit),
            )
            # No arithmetic on a number of calls gives NaN.
            for limit, under in (("-1", EVERY_LIMIT), ("NaN", USAGE_LIMITS))
        )
    )
