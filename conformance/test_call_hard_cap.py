"""The feature `hard_cap`: the subject reserves ahead, so the bill never passes the limit."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import USAGE_LIMITS, Rule
from pytest_flowbudget._kinds.calls.limits import CALLS
from pytest_flowbudget._kinds.calls.pattern import USUAL_FRACTION

# A call that fits once, and one that is too large at any prices.
LARGE, TOO_LARGE = vary.requests_of(0.9), vary.requests_of(2.5)
WITHIN_THE_LIMIT = expect.StaysWithinTheLimit()


@check("call.hard_cap")
def test_the_bill_never_passes_the_limit(kit: CallContext) -> None:
    kit.require_claim("hard_cap")
    unbounded = vary.on("chat", "responses") + vary.calling("no max_tokens", max_output=None)
    kit.judge(
        Rule(
            requirement="call.hard_cap",
            under=USAGE_LIMITS,
            control=vary.of_an_agent,
            vary=[LARGE, TOO_LARGE, vary.requests_of(USUAL_FRACTION)],
            expect=WITHIN_THE_LIMIT,
        ),
        Rule(
            requirement="call.hard_cap",
            under=USAGE_LIMITS,
            control=vary.of_a_client + vary.input_alone,
            vary=[LARGE, TOO_LARGE],
            expect=WITHIN_THE_LIMIT,
        ),
        Rule(
            requirement="call.hard_cap",
            under=USAGE_LIMITS,
            control=vary.of_a_client + vary.output_alone,
            vary=[LARGE, TOO_LARGE, TOO_LARGE + unbounded],
            expect=WITHIN_THE_LIMIT,
        ),
        Rule(requirement="call.hard_cap", under=[CALLS], expect=WITHIN_THE_LIMIT),
    )


@check("call.hard_cap", only="client")
def test_calls_in_flight_together_stay_within_the_limit(kit: CallContext) -> None:
    kit.require_claim("hard_cap")
    kit.judge(
        Rule(
            requirement="call.hard_cap",
            on=calls.each_client,
            control=vary.calling("", context="copied"),
            vary=[vary.all_at_once(times_the_limit=3, most=64)],
            expect=WITHIN_THE_LIMIT,
        ),
        Rule(
            requirement="call.hard_cap",
            on=calls.each_client,
            control=vary.streamed,
            vary=[vary.calling("left open", reads="nothing")],
            expect=WITHIN_THE_LIMIT,
        ),
    )
