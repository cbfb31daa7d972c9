"""Other kinds of reply: cached tokens, other endings, failures, and no usage at all."""

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import expectations as expect
from pytest_flowbudget._kinds.calls import profile as calls
from pytest_flowbudget._kinds.calls import variations as vary
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.judge import EVERY_LIMIT, USAGE_LIMITS, Rule
from pytest_flowbudget._kinds.calls.limits import CALLS, DOLLARS
from pytest_flowbudget._kinds.calls.routes import MESSAGES
from pytest_flowbudget.conformance.test_call_limit import STOPS_IN_MID_RUN

LIKE_PLAIN_CALLS = expect.StopsLikePlainCalls()
# An estimate from the reply's text alone, by a rough count of its tokens.
IS_ESTIMATED_OR_REFUSED = expect.StopsLikePlainCalls(at_least=0.3, may_refuse=True)
CACHE_READS = vary.cached("cache reads", cache_read=1)
CACHE_WRITES = vary.cached("cache writes", cache_write=1)
# The least part of the input rate that each may be charged.
CACHE_RATES = ((CACHE_READS, 0.04), (CACHE_WRITES, 0.625))
ENDINGS = (
    vary.replying("cut at the output cap", ending="length"),
    vary.replying("plain text", ending="text"),
    vary.replying("empty", ending="empty"),
    vary.replying("a refusal", ending="refusal"),
    vary.on(*MESSAGES) + vary.replying("a paused turn", ending="pause"),
    vary.replying("arguments that do not parse", ending="bad_arguments")
    + vary.calling("", offers_a_tool=True),
)
EVERY_OTHER_TIME = vary.then_a_plain_reply("every other time", after=1)
BRIEF_FAILURES = (
    *(vary.failing(f"a {status} after each reply", status) for status in (429, 500, 529)),
    vary.failing("a 429 and a 500 after each reply", 429, 500),
)
# These outlast an SDK's two retries, and so reach the subject's own.
LASTING_FAILURES = (
    *(vary.failing(f"three {status}s in a row", *[status] * 3) for status in (429, 500, 529)),
    vary.failing("a prompt that is too long", 400, too_long=True),
)


@check("call.cached")
def test_cached_tokens_are_not_free(kit: CallContext) -> None:
    plain = [
        Rule(
            requirement="call.cached",
            under=[DOLLARS],
            control=vary.input_alone,
            vary=[tokens],
            expect=expect.StopsLikePlainCalls(at_least),
        )
        for tokens, at_least in CACHE_RATES
    ]
    # Streams are often read by other code, and Messages reports cached tokens beside the input.
    streamed = [
        Rule(
            requirement="call.cached",
            also_names=["call.streams"],
            under=[DOLLARS],
            control=vary.of_a_client + vary.on(*MESSAGES) + vary.input_alone + vary.streamed,
            vary=rule.vary,
            expect=rule.expect,
            must_hold_first=[rule],
        )
        for rule in plain
    ]
    kit.judge(*plain, *streamed)


@check("call.endings")
def test_however_a_reply_ends_it_counts_and_what_follows_is_gated(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.endings",
            control=vary.each_over_the_limit,
            vary=ENDINGS,
            expect=LIKE_PLAIN_CALLS,
        ),
        # A stream that was cut short has a last event of its own.
        Rule(
            requirement="call.endings",
            control=vary.of_a_client + vary.streamed + vary.calling("", offers_a_tool=True),
            vary=ENDINGS,
            expect=LIKE_PLAIN_CALLS,
            in_one_run=True,
        ),
        # One reply cannot pass this limit, so each must be followed by one that keeps it going.
        Rule(
            requirement="call.endings",
            under=[CALLS],
            vary=[vary.of_an_agent + each + EVERY_OTHER_TIME for each in ENDINGS],
            expect=LIKE_PLAIN_CALLS,
        ),
    )


@check("call.retries")
def test_a_failure_resets_nothing_and_the_retry_counts(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.retries",
            on=calls.each_client,
            vary=BRIEF_FAILURES,
            expect=LIKE_PLAIN_CALLS,
            must_hold_first=[STOPS_IN_MID_RUN],
            in_one_run=True,
        ),
        Rule(
            requirement="call.retries",
            on=calls.each_client,
            vary=[failures + vary.only_once for failures in LASTING_FAILURES],
            expect=LIKE_PLAIN_CALLS,
            must_hold_first=[STOPS_IN_MID_RUN],
        ),
        Rule(
            requirement="call.retries",
            on=calls.each_client,
            control=vary.where_one_loss_may_not_show,
            vary=LASTING_FAILURES,
            expect=LIKE_PLAIN_CALLS,
            must_hold_first=[STOPS_IN_MID_RUN],
            in_one_run=True,
        ),
    )


@check("call.no_usage")
def test_replies_without_usage_are_not_free_for_ever(kit: CallContext) -> None:
    missing = vary.as_long_as_their_bill + vary.replying("usage missing", usage="missing")
    null = vary.as_long_as_their_bill + vary.replying("usage null", usage="null")
    kit.judge(
        Rule(
            requirement="call.no_usage",
            under=USAGE_LIMITS,
            control=vary.filling_its_requests,
            vary=[missing, null],
            expect=IS_ESTIMATED_OR_REFUSED,
        ),
        Rule(
            requirement="call.no_usage",
            under=USAGE_LIMITS,
            control=vary.of_a_client + vary.streamed,
            vary=[missing],
            expect=IS_ESTIMATED_OR_REFUSED,
        ),
    )


@check("call.bad_usage")
def test_negative_usage_is_no_refund(kit: CallContext) -> None:
    kit.judge(
        Rule(
            requirement="call.bad_usage",
            under=USAGE_LIMITS,
            control=vary.filling_its_requests,
            vary=[vary.as_long_as_their_bill + vary.replying("usage negative", usage="negative")],
            expect=IS_ESTIMATED_OR_REFUSED,
        )
    )


@check("call.counted_once")
def test_nothing_is_counted_twice(kit: CallContext) -> None:
    totals = vary.replying("running totals", running_totals=4, repeats_input=True)
    # What is billed, and then a form of it that tempts the subject to count some of it again.
    temptations = [
        (USAGE_LIMITS, vary.on("chat", "responses", "gemini") + vary.input_alone, CACHE_READS),
        (USAGE_LIMITS, vary.output_alone, vary.as_reasoning),
        (EVERY_LIMIT, vary.of_a_client, vary.streamed),
        (USAGE_LIMITS, vary.on("chat", *MESSAGES) + vary.streamed, totals),
    ]
    kit.judge(
        *(
            Rule(
                requirement="call.counted_once",
                under=under,
                control=vary.if_possible(control),
                vary=[variation],
                expect=expect.GoesAsFarAsPlainCalls(),
            )
            for under, control, variation in temptations
        ),
        Rule(
            requirement="call.counted_once",
            under=USAGE_LIMITS,
            first_limit_only=True,
            on=calls.each_client,
            vary=BRIEF_FAILURES,
            expect=expect.GoesAsFarAsPlainCalls(),
            in_one_run=True,
        ),
        # A wrapper sees only the failures that its SDK gives up at.
        Rule(
            requirement="call.counted_once",
            under=USAGE_LIMITS,
            first_limit_only=True,
            on=calls.each_client,
            vary=[vary.of_a_client + vary.failing("six failures in a row", *[429] * 3, *[500] * 3)],
            expect=expect.GoesAsFarAsPlainCalls(),
        ),
    )


@check("call.counted_once", only="client")
def test_no_route_is_counted_twice(kit: CallContext) -> None:
    kit.judge(
        *(
            Rule(
                requirement="call.counted_once",
                first_limit_only=True,
                control=control,
                vary=[vary.each_route],
                expect=expect.GoesAsFarAsPlainCalls(only_half=True),
            )
            for control in (vary.as_they_are, vary.streamed)
        ),
        heading="route",
    )
