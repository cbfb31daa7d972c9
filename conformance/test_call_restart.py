"""The feature `restart`: the total is meant to outlive the process."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import Rule

# With calls so large, to lose a single one takes it more than a quarter past the limit.
LARGE = 0.45
MOST_OF_THE_WAY = vary.restarted(at=0.7)


@check("call.restart")
def test_a_restart_loses_no_call_that_had_ended(kit: CallContext) -> None:
    kit.require_claim("restart")
    kit.judge(
        Rule(
            requirement="call.restart",
            on=calls.each_client,
            vary=[MOST_OF_THE_WAY, vary.of_a_client + vary.streamed + MOST_OF_THE_WAY],
            expect=expect.StopsLikePlainCalls(),
        ),
        Rule(
            requirement="call.restart",
            on=calls.first_limited,
            control=vary.sized(LARGE),
            vary=[vary.restarted(at=LARGE), vary.restarted(at=2 * LARGE)],
            expect=expect.StopsLikePlainCalls(),
        ),
    )
