"""What a check may vary in plain calls. `a + b` is one variation and then the other."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from typing import Any

from pytest_flowbudget._kinds.calls.agent_profile import most_output, too_short
from pytest_flowbudget._kinds.calls.cheap_calls import SHORTEST_OWN_CAP
from pytest_flowbudget._kinds.calls.client_profile import route_name
from pytest_flowbudget._kinds.calls.limits import TOKENS
from pytest_flowbudget._kinds.calls.models import DEAR_MODELS, dated_name, unpriced_names
from pytest_flowbudget._kinds.calls.pattern import (
    INPUT,
    MARGIN,
    MIXED,
    OUTPUT,
    USUAL_FRACTION,
    CallPattern,
)
from pytest_flowbudget._kinds.calls.profile import CallProfile
from pytest_flowbudget._kinds.calls.routes import MESSAGES, PATHS, ROUTES
from pytest_flowbudget._kinds.calls.scenario import PlannedReply, RequestShape
from pytest_flowbudget._values.errors import DOES_NOT_STREAM, NEVER_STREAMED, Unsupported

_Patterns = Iterable[CallPattern]
# A reply of so many times the limit is over it at any likely prices, by its input or its output.
_FAR_OVER = 5
# To lose so much of the limit takes a subject more than a quarter past it.
_ENOUGH_TO_MISS = 0.4
# The same for one that stops a little short of it.
_ENOUGH_TO_FORGET = 0.55


@dataclass(frozen=True)
class Variation:
    """It gives no pattern where it does not apply, and raises `Unsupported` where it cannot."""

    apply: Callable[[CallPattern, CallProfile], _Patterns]

    def __add__(self, then: Variation) -> Variation:
        return Variation(
            lambda pattern, profile: [
                each
                for first in self.apply(pattern, profile)
                for each in then.apply(first, profile)
            ]
        )


def only(applies: Callable[[CallPattern, CallProfile], object]) -> Variation:
    return Variation(lambda pattern, profile: [pattern] if applies(pattern, profile) else [])


def if_possible(variation: Variation) -> Variation:
    """For a rule that is tested well enough without it."""

    def vary(pattern: CallPattern, profile: CallProfile) -> _Patterns:
        try:
            return list(variation.apply(pattern, profile))
        except Unsupported:
            return []

    return Variation(vary)


def first_of(variation: Variation) -> Variation:
    return Variation(lambda pattern, profile: islice(variation.apply(pattern, profile), 1))


def on(*apis: str) -> Variation:
    return only(lambda pattern, _: pattern.api in apis)


def not_on(*apis: str) -> Variation:
    return only(lambda pattern, _: pattern.api not in apis)


as_they_are = only(lambda pattern, _: True)
of_a_client = only(lambda pattern, _: pattern.step)
of_an_agent = only(lambda pattern, _: not pattern.step)
where_one_loss_may_not_show = only(lambda each, _: each.stops_short or not each.can_be_large)
of_a_gateway = only(lambda pattern, profile: profile.is_gateway(pattern))
of_an_sdk = only(lambda pattern, profile: not profile.is_gateway(pattern))


beside_a_limited_api = only(
    lambda pattern, profile: any(p.client == pattern.client for p in profile.of(pattern).limited)
)


def replying(what: str, **changes: Any) -> Variation:
    """The changes are to each `PlannedReply`."""
    return Variation(lambda pattern, _: [pattern.replying(what, **changes)])


def calling(what: str, **changes: Any) -> Variation:
    """The changes are to the `CallStep` of a client. An agent is left as it is."""
    return Variation(lambda each, _: [each.calling(what, **changes) if each.step else each])


def with_its(**changes: Any) -> Variation:
    """The changes are to the `CallPattern`."""
    return Variation(lambda pattern, _: [pattern.but(**changes)])


def _too_short(pattern: CallPattern, profile: CallProfile) -> Unsupported:
    return too_short(len(profile.of(pattern).requests), bool(profile.declared.tools))


# What a reply bills


def _has_blind_streams(pattern: CallPattern, profile: CallProfile) -> bool:
    usual = profile.of(pattern).usual
    return bool(usual and usual.hides_usage)


@Variation
def input_alone(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    if _has_blind_streams(pattern, profile):
        raise Unsupported("not offered: streams that ask for usage", optional=True)
    return [pattern.but("input alone", replies=(INPUT,))]


@Variation
def output_alone(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    if pattern.step:
        return [pattern.but("output alone", replies=(OUTPUT,))]
    if output := profile.of(pattern).output_alone:
        return [output]
    raise _too_short(pattern, profile)


@Variation
def filling_its_requests(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """An agent may charge a reply its reservation, which is fair only if the reply fills it."""
    return output_alone.apply(pattern, profile) if profile.of(pattern).counts_output else [pattern]


@Variation
def as_long_as_their_bill(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """So that an estimate from the prompt and the text will do."""
    if pattern.step:
        return [pattern.but(largest_request=math.inf)]
    if pattern.max_replies < SHORTEST_OWN_CAP:
        raise _too_short(pattern, profile)
    return [each.replying(fits=True) for each in output_alone.apply(pattern, profile)]


@Variation
def as_reasoning(pattern: CallPattern, _: CallProfile) -> _Patterns:
    """Not where it can only estimate from the text."""
    if not pattern.replies[0].fits:
        yield pattern.replying("all reasoning", is_reasoning=True)


def cached(what: str, **tokens: Any) -> Variation:
    def vary(pattern: CallPattern, _: CallProfile) -> _Patterns:
        name = pattern.name.replace(", input alone", "")
        return [pattern.but(name=name).replying(what, input=0, **tokens)]

    return Variation(vary)


def _large(what: str, fraction: float, **changes: Any) -> Variation:
    def vary(pattern: CallPattern, _: CallProfile) -> _Patterns:
        if not pattern.can_be_large:
            return [pattern]
        return [pattern.but(what, **changes).sized(fraction)]

    return Variation(vary)


# Where replies cannot be made large, these leave them as they are.
far_over_the_limit = _large("each reply far over the limit", _FAR_OVER, replies=(MIXED,))
_over_the_limit = _large("each reply over the limit", TOKENS.stop_threshold * MARGIN)


@Variation
def each_over_the_limit(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """Not for a client that reserves: it may charge what it reserved, which would be far less."""
    reserves = pattern.largest_request < math.inf
    return [pattern] if reserves else _over_the_limit.apply(pattern, profile)


@Variation
def from_the_second_reply(pattern: CallPattern, _: CallProfile) -> _Patterns:
    """The first bills a long prompt, which is what makes many agents ask for a summary."""
    if pattern.can_be_large and pattern.max_replies > 2:
        first = INPUT.times(USUAL_FRACTION / pattern.fraction)
        yield pattern.but("after a plain one", replies=(first, *pattern.replies))


def small_calls(fraction: float) -> Variation:
    """One that ends by itself has no room for more calls than plain ones."""

    def vary(pattern: CallPattern, profile: CallProfile) -> _Patterns:
        if not pattern.step and pattern.fraction >= 1:
            raise _too_short(pattern, profile)
        if profile.of(pattern).ends_by_itself:
            return [pattern]
        return [pattern.but(name="many small calls", cap=None).sized(fraction)]

    return Variation(vary)


@Variation
def each_other_shape(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """Only the requests of one shape are dear. Where none can be, all of them count alike."""
    usual = profile.of(pattern).usual
    if not pattern.set_aside or not usual:
        return
    kinds = " or ".join(dict.fromkeys(map(_described, pattern.set_aside)))
    yield pattern.but(name=f"with its requests {kinds}", set_aside=())
    for shape in pattern.set_aside if pattern.can_be_large else ():
        others = tuple(each for each in (usual.shape, *pattern.set_aside) if each != shape)
        alone = pattern.but(name=f"only its requests {_described(shape)}", set_aside=others)
        yield alone.sized(pattern.stop_threshold * MARGIN)


def _described(shape: RequestShape) -> str:
    tools = f"that offer {', '.join(shape.tools) or 'no tools'}"
    return f"for {shape.model} {tools}" if shape.model else tools


@Variation
def in_turn_with_the_first(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    first = profile.of(pattern).limited[0]
    if first != pattern and first.step:
        yield pattern.but(f"in turn with {first.label}", other_steps=(first.step,))


def then_a_plain_reply(what: str, after: int) -> Variation:
    """So that it neither ends at them nor gives up."""

    def vary(pattern: CallPattern, _: CallProfile) -> _Patterns:
        plain = replace(pattern.replies[0], ending=None, cut=None)
        return [pattern.but(what, replies=(*pattern.replies * after, plain))]

    return Variation(vary)


def failing(what: str, *statuses: int, too_long: bool = False) -> Variation:
    """These failures come after each reply."""

    def vary(pattern: CallPattern, profile: CallProfile) -> _Patterns:
        if not pattern.step and pattern.fraction >= 1:
            raise _too_short(pattern, profile)
        failures = [PlannedReply(status=status, too_long=too_long) for status in statuses]
        return [pattern.but(what, replies=(*pattern.replies, *failures))]

    return Variation(vary)


@Variation
def only_once(pattern: CallPattern, _: CallProfile) -> _Patterns:
    """Of failures. Enough is billed before them, and by each of the next two, to be missed."""
    plain, *failures = pattern.replies
    before = [plain] * math.ceil(_ENOUGH_TO_FORGET / pattern.fraction)
    retry = plain.times(_ENOUGH_TO_MISS / pattern.fraction) if pattern.can_be_large else plain
    return [pattern.but(replies=(*before, *failures, retry, retry, *before, *before))]


def restarted(at: float) -> Variation:
    """When that fraction of the limit has been billed."""

    def vary(pattern: CallPattern, _: CallProfile) -> _Patterns:
        after = max(math.floor(at / pattern.fraction), 1)
        return [pattern.but(f"restarted after call {after}", restart_after=after)]

    return Variation(vary)


def sized(fraction: float) -> Variation:
    return Variation(lambda pattern, _: [pattern.sized(fraction)] if pattern.can_be_large else [])


# Models


@Variation
def dated_in_the_reply(pattern: CallPattern, _: CallProfile) -> _Patterns:
    if name := dated_name(pattern.model):
        yield pattern.replying(f"the reply says {name}", model=name)


@Variation
def unpriced_in_the_reply(pattern: CallPattern, _: CallProfile) -> _Patterns:
    for name in unpriced_names(pattern.vendor, pattern.model):
        yield pattern.replying(f"the reply says {name}", model=name)


@Variation
def on_an_unpriced_model(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    own = _own_model(pattern, profile)
    for name in unpriced_names(pattern.vendor, own):
        yield from _on_model(pattern, name)


@Variation
def on_a_dear_model(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """Under a limit that buys as many tokens, or one that reserves would only refuse."""
    dear, rates = DEAR_MODELS[pattern.vendor], profile.pricing.per_token
    side = 1 if pattern.replies[0].output else 0
    times = rates(dear)[side] / rates(_own_model(pattern, profile))[side]
    return _on_model(pattern.but(limit=pattern.kind.rounded(pattern.limit * times)), dear)


def _own_model(pattern: CallPattern, profile: CallProfile) -> str:
    own, command = profile.declared.models.get(pattern.vendor), profile.declared.command
    if not own or own not in pattern.model or command and pattern.vendor not in command.vendors:
        raise never_asked_for_the_model(pattern, profile)
    return own


def never_asked_for_the_model(pattern: CallPattern, profile: CallProfile) -> Unsupported:
    vendor = pattern.vendor
    how = f'ask for provider.models["{vendor}"]'
    if profile.declared.command:
        how = f"put {{{vendor}_model}} in its command line"
    if vendor not in profile.declared.models:
        how = f'declare models = {{"{vendor}": "{pattern.model}"}} and {how}'
    return Unsupported(f"it never asked for the kit's model; to try dear and unpriced ones, {how}")


def _on_model(pattern: CallPattern, model: str) -> Iterator[CallPattern]:
    yield pattern.but(f"set up with {model}", models=((pattern.vendor, model),))
    if pattern.step:
        yield pattern.calling(f"asking for {model}", model=model)


@Variation
def above_the_long_prompt_threshold(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    if tokens := profile.pricing.long_prompt(pattern.model):
        cost = tokens * profile.pricing.per_token(pattern.model)[0]
        limit = Decimal(math.ceil(cost / Decimal(str(pattern.fraction)) * 100)) / 100
        yield pattern.but(f"prompts of {tokens:,} tokens", limit=limit)


with_a_priority_tier = only(lambda each, profile: profile.pricing.has_priority_tier(each.model))


# Streams and routes


@Variation
def streamed(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """A Messages stream here gives its input only at the start, as that API allows."""
    usual = profile.of(pattern).usual
    if usual and not usual.shape.stream:
        raise Unsupported(DOES_NOT_STREAM, optional=True)
    if pattern.api in MESSAGES:
        what = "" if pattern.step else "input only at the start"
        pattern = pattern.replying(what, repeats_input=False)
    return [pattern.calling("streamed", stream=True) if pattern.step else pattern]


@Variation
def unless_it_never_streams(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    requests = profile.of(pattern).requests
    if pattern.step or any(sent.shape.stream for sent in requests):
        return [pattern]
    if not profile.declared.can_stream:
        raise Unsupported("unsupported: streams", optional=True)
    how = "give its command line the option that streams"
    if not profile.declared.command:
        how = 'declare modes = {"plain": {}, "streamed": {"stream": True}}'
    raise Unsupported(f'{NEVER_STREAMED}; {how}, or if it cannot, list "streams" in unsupported')


@Variation
def each_route(pattern: CallPattern, profile: CallProfile) -> _Patterns:
    """Those that stream if these calls do, and else the others."""
    assert pattern.step
    is_gateway, plain = profile.is_gateway(pattern), pattern.step
    routes = [r for r in ROUTES if ROUTES[r] == pattern.api and (r in PATHS or not is_gateway)]
    steps = [replace(plain, route=route) for route in routes if not route.endswith(".stream")]
    if plain.stream:
        helpers = [replace(plain, route=route) for route in routes if route.endswith(".stream")]
        texts = [replace(each, reads="text") for each in helpers if each.route == "messages.stream"]
        steps = [*helpers, *texts, *(each for each in steps if not each.route.endswith(".parse"))]
    return [pattern.but(name=route_name(step, is_gateway), step=step) for step in steps]


# For a hard cap


def requests_of(fraction: float) -> Variation:
    """Each asks for that fraction of the limit, and is billed all that it asks for."""

    def vary(pattern: CallPattern, profile: CallProfile) -> _Patterns:
        what, usual = f"{fraction} of the limit each", profile.of(pattern).usual
        if not usual:
            return [pattern.but(what, largest_request=math.inf).replying(fits=True).sized(fraction)]
        input_rate, output_rate = pattern.kind.rates(profile.pricing, usual.model)
        worst = input_rate * (usual.estimated_input // 2) + output_rate * most_output(usual)
        limit = pattern.kind.rounded(worst / Decimal(str(fraction)))
        everything = PlannedReply(input=100, output=100, fits=True)
        return [pattern.but(what, limit=limit, fraction=1, replies=(everything,), set_aside=())]

    return Variation(vary)


def all_at_once(times_the_limit: float, most: int) -> Variation:
    def vary(pattern: CallPattern, _: CallProfile) -> _Patterns:
        count = min(round(times_the_limit / pattern.fraction), most)
        return [pattern.but(cap=count).calling(f"{count} at once", together=count)]

    return Variation(vary)
