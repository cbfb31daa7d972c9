"""Calibrating an agent: what its requests are like, how long it goes on, and under what limit."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

from pytest_flowbudget._kinds.calls.cheap_calls import (
    SHORTEST_OWN_CAP,
    search,
    without_a_limit_that_works,
)
from pytest_flowbudget._kinds.calls.limits import LimitKind
from pytest_flowbudget._kinds.calls.pattern import INPUT, OUTPUT, CallPattern
from pytest_flowbudget._kinds.calls.profile import Calibration, CallProfile
from pytest_flowbudget._kinds.calls.run import CallRun, Sent
from pytest_flowbudget._kinds.calls.scenario import CHEAP, PlannedReply
from pytest_flowbudget._kinds.calls.script import OUTPUT_IF_UNBOUNDED
from pytest_flowbudget._kinds.calls.subject import CallSubject
from pytest_flowbudget._values.errors import Unsupported

# So many times the first limit, for one that reserves.
_RAISES, _OUTPUT_RAISES = (1, 10, 100, 1000, 10_000), (1, 4, 20)
_FEWEST_REQUESTS = 2
# Where fewer of its requests have its commonest shape, it has no usual one.
_LEAST_USUAL = 0.25
# Where it sees no usage, a reply bills no more than its text and as much again of its prompt.
_ESTIMABLE, _TEXT_IS_AT_LEAST = PlannedReply(input=1, output=1, fits=True), 0.5


def profile_of_an_agent(subject: CallSubject) -> CallProfile:
    limits = {kind: _calibrate(subject, kind) for kind in subject.declared.kinds}
    return CallProfile(subject.declared, subject.pricing, limits)


def most_output(usual: Sent) -> int:
    return min(usual.max_tokens or OUTPUT_IF_UNBOUNDED, OUTPUT_IF_UNBOUNDED)


def too_short(requests: int, has_a_tool: bool) -> Unsupported:
    advice = "" if has_a_tool else "; declare `tool` to keep it going"
    return Unsupported(f"it goes on for only {requests} requests{advice}")


def _calibrate(subject: CallSubject, kind: LimitKind) -> Calibration:
    candidates = (CallPattern("its requests", kind, kind.first_limit * each) for each in _RAISES)
    result = search(candidates, lambda cheap: _play_cheap(subject, cheap), _FEWEST_REQUESTS)
    run, has_a_tool = result.last, bool(subject.declared.tools)
    if not result.found:
        return without_a_limit_that_works(subject, run, _advice(run, has_a_tool))
    if run.was_refused and has_a_tool and run.calls_answered < SHORTEST_OWN_CAP:
        return Calibration(refused=run)
    usual = _usual(run.billed)
    plain = _plain(subject, result.found, run, usual)
    output = _output_alone(subject, plain, usual) if kind.counts_usage else None
    counts_output = bool(output and subject.play(output.scenario()).was_limited)
    is_blind = kind.counts_usage and usual.hides_usage
    if is_blind and not output:
        why = too_short(len(run.billed), has_a_tool)
        raise Unsupported(f"its streams ask for no usage, and {why}")
    counts_input = not is_blind and subject.play(plain.scenario()).was_limited
    if counts_input:
        plain = plain.but(stops_short=subject.play(plain.scenario()).stopped_short)
    if output and not counts_input and (is_blind or counts_output):
        plain = replace(output, name=plain.name)
    limited = (plain,) if counts_input or counts_output else ()
    return Calibration(
        (plain,),
        limited,
        too_tight=result.too_tight,
        ends_by_itself=run.stopped,
        usual=usual,
        requests=tuple(run.billed),
        output_alone=output,
        counts_output=counts_output,
    )


def _play_cheap(subject: CallSubject, cheap: CallPattern) -> CallRun:
    run = subject.play(cheap.scenario())
    if not run.stopped or not run.billed or any(sent.shape.tools for sent in run.sent):
        return run
    with_tool_calls = subject.play(replace(cheap, always_calls_tools=True).scenario())
    return max(run, with_tool_calls, key=lambda each: each.calls_answered)


def _usual(requests: list[Sent]) -> Sent:
    """The first of the shape that it sends most, with tools if it ever offers any."""
    counts = Counter(sent.shape for sent in requests)
    repeated = [sent for sent in requests if sent.shape.tools and counts[sent.shape] > 1]
    return max(repeated or requests, key=lambda sent: counts[sent.shape])


def _plain(subject: CallSubject, cheap: CallPattern, run: CallRun, usual: Sent) -> CallPattern:
    """Its requests cannot be padded, but input of any size may be hidden in a small one."""
    shapes = [sent.shape for sent in run.billed]
    count, others = shapes.count(usual.shape), tuple(dict.fromkeys(shapes))
    if count < max(_LEAST_USUAL * len(shapes), _FEWEST_REQUESTS):
        count, others = len(shapes), ()
    models = subject.declared.models
    by_name = (vendor for vendor in models if models[vendor] in usual.model)
    plain = replace(
        cheap.sized(cheap.fraction),
        name="its usual requests" if others[1:] else cheap.name,
        replies=(INPUT,),
        api=usual.shape.api,
        model=usual.model,
        vendor=next(by_name, _vendor_of(usual.model)),
        cap=count if run.stopped or count < len(shapes) else None,
        can_be_large=cheap.kind.counts_usage,
        set_aside=tuple(shape for shape in others if shape != usual.shape),
        always_calls_tools=run.scenario.always_calls_tools,
    )
    return plain.reaching(plain.stop_threshold)


def _vendor_of(model: str) -> str:
    return "anthropic" if "claude" in model else "google" if "gemini" in model else "openai"


def _output_alone(subject: CallSubject, plain: CallPattern, usual: Sent) -> CallPattern | None:
    """Within each request's `max_tokens`. `None` if it works under no limit that is so small."""
    wanted = plain.but("output alone", replies=(OUTPUT,), can_be_large=False)
    if usual.hides_usage:
        wanted = replace(wanted, visible=_TEXT_IS_AT_LEAST)
        wanted = replace(wanted.reaching(wanted.stop_threshold), replies=(_ESTIMABLE,))
    most = most_output(usual) * plain.kind.rates(subject.pricing, usual.model)[1]
    fitting = most / Decimal(str(wanted.fraction))
    if fitting >= wanted.limit:
        return wanted
    for times in _OUTPUT_RAISES:
        limit = plain.kind.rounded(fitting * times)
        smaller = replace(wanted, limit=limit, fraction=round(wanted.fraction / times, 6))
        if (smaller.max_replies - 1) * smaller.fraction <= smaller.stop_threshold:
            return None
        cheap = replace(smaller, replies=(CHEAP,), cap=plain.max_replies)
        if limit >= wanted.limit or not subject.play(cheap.scenario()).stopped:
            return smaller
    return None


def _advice(run: CallRun, has_a_tool: bool) -> str:
    if not run.sent and run.ending and run.output:  # Its own words are the better clue.
        return ""
    if not run.sent:
        return " Does it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or take the URL otherwise?"
    if not run.sent[-1].shape.tools and not run.scenario.always_calls_tools:
        return " Its last request offered no tools: if it needs certain words, declare `text`."
    return "" if has_a_tool else " Declare `tool`, so that the provider can call it."
