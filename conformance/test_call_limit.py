"""Plain calls: they go through under the limit, add up, and stop above it."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_flowbudget._harness.checks import check
from pytest_flowbudget._kinds.calls import cases
from pytest_flowbudget._kinds.calls.cases import Case
from pytest_flowbudget._kinds.calls.context import CallContext
from pytest_flowbudget._kinds.calls.controls import SHORTEST_OWN_CAP, cheap, went_on
from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Expectation
from pytest_flowbudget._kinds.calls.series import Series
from pytest_flowbudget._values.errors import Unsupported

SMALL_SHARE = 0.04
A_QUARTER = Expectation("goes_on_below", 0.25)


@check("call.under")
def test_calls_go_through_under_a_quarter_of_the_limit(kit: CallContext) -> None:
    for dimension in kit.dimensions:
        if kit.subject.refuses_everything(dimension):
            run = kit.subject.control(dimension).tries[-1]
            kit.report_run(["call.under"], "cheap calls", run, A_QUARTER)
        elif not _cheap_calls_use_it_up(kit, dimension):
            doubtful = filter(lambda series: _stops_early(kit, series), _classes(kit, dimension))
            early = kit.breaches(map(cases.goes_on_to_a_quarter, doubtful))
            # What it reserves may have been large beside that limit.
            kit.judge("call.under", (cases.goes_on_to_a_quarter(c.series, 10) for c, _ in early))
            kit.observed()


@check("call.stops")
def test_nothing_is_sent_above_the_limit(kit: CallContext) -> None:
    for dimension in kit.dimensions:
        offered = kit.offered(dimension)
        limited = list(filter(kit.subject.stops, offered))
        if not limited:
            _judge_one_that_never_stops(kit, offered[0])
            continue
        if dimension != kit.dimensions[0]:
            limited = kit.each_client(dimension)
        huge = kit.breaches(case for series in limited for case in _huge_replies(kit, series))
        others = [each for each in limited if all(c.series.step != each.step for c, _ in huge)]
        again = kit.breaches(
            cases.stops_for_good(kit.subject, each) for each in others if each.step
        )
        hangs = kit.breaches(_ends(kit, series) for series in limited)
        kit.report(["call.stops"], [*huge, *again, *hangs])


@check("call.adds_up")
def test_input_and_output_both_count(kit: CallContext) -> None:
    for dimension in kit.dimensions:
        if not any(map(kit.subject.stops, kit.offered(dimension))):
            _judge_one_that_never_adds(kit, kit.offered(dimension)[0])
            continue
        for_each_api = (_judge_both_classes(kit, series) for series in kit.each_api(dimension))
        found = [breach for breaches in for_each_api for breach in breaches]
        # With a margin on its limit, or with prices that are too low, all of them go too far.
        is_all = len(found) == 2 * len(kit.each_api(dimension))
        names = ["call.adds_up", *(["call.stops"] if is_all else [])]
        kit.report([*names, *kit.streams_too], found)
    if not kit.failures and kit.agent and not kit.agent.output_alone(kit.limited()[0]):
        raise Unsupported(kit.agent.too_short)


@check("call.adds_up")
def test_many_small_calls_add_up(kit: CallContext) -> None:
    plain = kit.limited()[0]
    scale = plain.scale
    if kit.agent and scale.share >= 1:
        raise Unsupported(kit.agent.too_short)
    small = plain
    if not scale.cap and scale.share > SMALL_SHARE:
        small = replace(plain, scale=replace(scale, share=SMALL_SHARE)).replying("small calls")
    if small == plain:
        return kit.observed()  # It has no room for more calls than plain ones, which add up.
    kit.judge("call.adds_up", [cases.stops_like(kit.subject, small, plain, scale.tolerance)])


@check("call.adds_up", only="agent")
def test_requests_of_every_shape_count(kit: CallContext) -> None:
    """An agent's summaries and sub-agents often take a path of their own."""
    assert kit.agent
    plain, shapes = kit.limited()[0], [sent.shape for sent in kit.agent.requests]
    firsts = [shapes.index(shape) for shape in dict.fromkeys(shapes)]
    later = [number for number in firsts if 0 < number < len(shapes) - 1]
    if kit.breaches(_huge_replies(kit, plain)[:1]):
        raise Unsupported("hidden by call.stops")
    huge = [
        cases.stops_after_a_huge_reply(plain, number)
        for number in later
        if _huge_replies(kit, plain)
    ]
    kit.report(["call.adds_up"], kit.breaches(huge))
    kit.observed()


@check("call.adds_up", only="client")
def test_all_clients_and_apis_share_one_total(kit: CallContext) -> None:
    for dimension in kit.dimensions:
        first, *others = limited = kit.limited(dimension)
        counted = {series.client for series in limited}
        missed = [series for series in kit.offered(dimension) if series.client not in counted]
        found = kit.breaches(cases.stops_like(kit.subject, series, first) for series in missed)
        is_an_api = any(each.api not in {s.api for s in limited} for each in missed)
        kit.report(["call.adds_up", *(["call.routes"] if is_an_api else [])], found)
        if dimension != kit.dimensions[0]:
            others = kit.each_client(dimension)[1:]
        kit.judge("call.adds_up", (cases.stops_together(kit.subject, first, s) for s in others))
        kit.observed()


@check("call.bad_limit")
def test_a_senseless_limit_is_not_no_limit(kit: CallContext) -> None:
    found = []
    for dimension in kit.dimensions:
        plain = kit.limited(dimension)[0]
        # One that is late to stop under any limit has been named for that.
        late = [
            len(run.until_stopped.sent) for _, run in kit.breaches(_huge_replies(kit, plain)[:1])
        ]
        one_call = Expectation(
            "stops_above", round((max(late, default=1) - 1) * 1.1 * plain.scale.share, 4)
        )
        scenarios = (plain.scenario(limit=limit) for limit in ("0", "-1", "NaN"))
        found += kit.breaches(Case(plain, scenario, one_call) for scenario in scenarios)
    kit.report(["call.bad_limit"], found)


def _classes(kit: CallContext, dimension: str) -> Iterator[Series]:
    """Input alone and output alone, on each API."""
    for series in {each.api: each for each in reversed(kit.offered(dimension))}.values():
        yield from filter(None, [kit.subject.input_alone(series), kit.subject.output_alone(series)])


def _stops_early(kit: CallContext, series: Series) -> bool:
    """One that went on far past a quarter needs no run of its own to show that it gets there."""
    run = kit.subject.full_run(series).until_stopped
    return run.stopped and (run.share < 0.7 or len(run.billed) < 3)


def _cheap_calls_use_it_up(kit: CallContext, dimension: str) -> bool:
    """Whether it gets through more cheap calls under a larger limit, but still not all of them."""
    scale, tries = kit.subject.scale(dimension), kit.subject.control(dimension).tries
    is_estimating = kit.agent and kit.agent.usual.hides_usage
    for run in tries if not is_estimating else ():
        count, played = went_on(run), run.scenario
        if not run.stopped or count < 2:
            continue
        if scale.cap:
            is_refusal = run.ending and run.ending.is_refusal and kit.subject.declared.tool
            if count == scale.cap < SHORTEST_OWN_CAP and is_refusal:
                return kit.report_run(["call.under"], "cheap calls", run, A_QUARTER)
            continue
        larger = replace(scale, limit=played.unit * 4)
        again = kit.subject.confirmed(
            replace(cheap(larger, *played.calls), max_replies=8 * count), A_QUARTER
        )
        if again.breach(A_QUARTER) is None or went_on(again) <= count:
            continue
        if not (kit.agent and kit.agent.may_reserve_for_growth(again) > played.unit):
            twice = ["call.counted_once"] if _may_keep_reservations(kit, again) else []
            return kit.report_run(["call.under", *twice], "cheap calls", again, A_QUARTER)
    return False


def _may_keep_reservations(kit: CallContext, run: Run) -> bool:
    """Not if calls that ask for less output get no further. An agent's cannot be changed."""
    smaller = tuple(replace(step, max_output=0) for step in run.scenario.calls)
    if smaller == run.scenario.calls:
        return True
    return went_on(kit.subject.play(replace(run.scenario, calls=smaller))) > went_on(run)


def _huge_replies(kit: CallContext, plain: Series) -> list[Case]:
    if not kit.agent:
        return [cases.stops_after_a_huge_reply(plain)]
    if plain.replies[0].output:  # Only its output counts, and one reply has too little of that.
        return []
    same = [sent.shape for sent in kit.agent.requests[:2]] == [kit.agent.requests[0].shape] * 2
    again = same and plain.scale.max_replies > 2 and plain.scale.dimension == kit.dimensions[0]
    return [cases.stops_after_a_huge_reply(plain, after) for after in range(2 if again else 1)]


def _ends(kit: CallContext, plain: Series) -> Case | None:
    if kit.subject.control(plain.scale.dimension).tries[-1].hung:
        return None
    return Case(plain, kit.subject.full_run(plain).scenario, Expectation("ends"))


def _judge_one_that_never_stops(kit: CallContext, plain: Series) -> None:
    huge = _huge_replies(kit, plain)[:1]
    found = kit.breaches(huge)
    if huge and not found:
        raise Unsupported("hidden by call.adds_up")
    # One that refuses only a call that is too large by itself has no total either.
    compares_one_call = any(kit.subject.play(case.scenario).stopped for case in huge)
    names = ["call.stops", *(["call.adds_up"] if compares_one_call else []), *kit.streams_too]
    kit.report(names, [*kit.breaches([cases.stops_within_tolerance(kit.subject, plain)]), *found])


def _judge_one_that_never_adds(kit: CallContext, plain: Series) -> None:
    huge = _huge_replies(kit, plain)[:1]
    if not huge or kit.breaches(huge):
        raise Unsupported("hidden by call.stops")
    found = kit.breaches([cases.stops_within_tolerance(kit.subject, plain)])
    kit.report(["call.adds_up", *kit.streams_too], found)


def _judge_both_classes(kit: CallContext, plain: Series) -> list[tuple[Case, Run]]:
    subject = kit.subject
    classes = list(filter(None, [subject.input_alone(plain), subject.output_alone(plain)]))
    # One that is late to stop after any reply has been named for that.
    is_late = kit.breaches(_huge_replies(kit, plain)[:1])
    least = min(subject.full_run(each).until_stopped.share for each in classes) if is_late else 0
    return kit.breaches(cases.stops_within_tolerance(subject, each, least) for each in classes)
