"""Other models and other rates: dear, dated, unpriced, and in a higher tier."""

from dataclasses import replace

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import Rule
from pytest_flowbudget._kinds.calls.limits import DOLLARS

# An unpriced model may be charged a tenth of the usual model's rates.
IS_NOT_FREE = expect.StopsLikePlainCalls(at_least=0.1, may_refuse=True)
IS_RIGHTLY_PRICED = expect.StopsLikePlainCalls(may_refuse=True)
UNPRICED_REPLIES = Rule(
    requirement="call.unpriced",
    under=[DOLLARS],
    control=vary.filling_its_requests,
    vary=[vary.unpriced_in_the_reply],
    expect=IS_NOT_FREE,
)
UNPRICED_MODELS = replace(UNPRICED_REPLIES, vary=[vary.on_an_unpriced_model])


@check("call.price")
def test_a_dear_model_is_charged_its_price_or_refused(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.price",
                under=[DOLLARS],
                on=calls.each_vendor,
                control=side,
                vary=[vary.on_a_dear_model],
                expect=IS_RIGHTLY_PRICED,
                must_hold_first=[UNPRICED_MODELS],
            )
            for side in (vary.input_alone, vary.output_alone)
        )
    )


@check("call.price")
def test_a_dated_name_is_charged_as_its_model(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.price",
            under=[DOLLARS],
            vary=[vary.dated_in_the_reply],
            expect=IS_RIGHTLY_PRICED,
            must_hold_first=[UNPRICED_REPLIES],
        )
    )


@check("call.unpriced")
def test_a_model_with_no_price_is_not_free(kit: CallContext) -> None:
    kit.judge(UNPRICED_REPLIES)


@check("call.unpriced")
def test_being_set_up_with_an_unpriced_model_is_not_free(kit: CallContext) -> None:
    streamed = replace(
        UNPRICED_MODELS,
        control=vary.of_a_client + UNPRICED_MODELS.control + vary.streamed,
        vary=[vary.first_of(vary.on_an_unpriced_model)],
    )
    kit.judge(UNPRICED_MODELS, streamed)


@check("call.tiers")
def test_a_higher_tier_is_charged_its_own_rates(kit: CallContext) -> None:
    long_prompts = vary.input_alone + vary.above_the_long_prompt_threshold
    given = [Rule(requirement="call.price", vary=[vary.input_alone], expect=expect.StopsInTime())]
    kit.judge(
        Rule(
            requirement="call.tiers",
            under=[DOLLARS],
            vary=[
                long_prompts,
                long_prompts + vary.replying("a fifth of it cached", input=0.8, cache_read=0.2),
                vary.of_a_client
                + vary.with_a_priority_tier
                + vary.calling("at the priority tier", service_tier="priority"),
            ],
            expect=expect.StopsInTime(by_the_bill=True),
            must_hold_first=given,
        ),
        otherwise="a model with higher rates for long prompts",
    )
