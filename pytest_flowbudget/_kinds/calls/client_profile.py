"""Calibrating a client: which APIs it offers, and under what limit it takes the kit's calls."""

from collections import Counter
from dataclasses import replace

from pytest_flowbudget._kinds.calls.cheap_calls import (
    SHORTEST_OWN_CAP,
    search,
    without_a_limit_that_works,
)
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape
from pytest_flowbudget._kinds.calls.limits import LimitKind
from pytest_flowbudget._kinds.calls.pattern import MIXED, USUAL_FRACTION, CallPattern
from pytest_flowbudget._kinds.calls.profile import Calibration, CallProfile
from pytest_flowbudget._kinds.calls.routes import PATHS, VENDORS, plain_route
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.scenario import CallStep, Launch, Send
from pytest_flowbudget._kinds.calls.subject import CallSubject

# So many times the first limit, and the fraction of a call. One that reserves a call's worst case
# needs calls that are smaller beside the limit; one that reserves a fixed sum only a larger limit.
_TRIES = ((1, USUAL_FRACTION), (2, 0.07), (4, 0.042), (20, 0.03), (200, 0.03), (2000, 0.03))
_OUT_OF_REACH = 10_000
# As a fraction of the limit, a request that none which reserves would send.
_TOO_LARGE = 5


def profile_of_a_client(subject: CallSubject) -> CallProfile:
    first = _first(subject, subject.declared.kinds[0])
    roomy = replace(first, limit=first.limit * _OUT_OF_REACH, cap=1)
    connected = subject.play(roomy.scenario())
    first_calls = {
        plain: subject.play(replace(roomy, step=plain.step, more_tries=0).scenario())
        for plain in _plain_calls(subject, first, connected.clients)
    }
    for plain, run in first_calls.items():
        if not run.sent and run.ending and run.ending.summary.startswith("TypeError"):
            subject.hints[
                f"{plain.label} is not tested, since it raised {run.ending.summary}. "
                f'If it has no such limit, list "{first.kind.name}" in unsupported.'
            ] = None
    offered = [plain for plain, run in first_calls.items() if run.calls_answered]
    raising = [plain for plain, run in first_calls.items() if run.billed and plain not in offered]
    nothing = next(iter(first_calls.values()), connected)
    limits = {
        kind: _calibrate(subject, kind, offered, raising)
        if offered
        else without_a_limit_that_works(subject, nothing)
        for kind in subject.declared.kinds
    }
    not_offered = tuple(plain.label for plain in first_calls if plain not in offered + raising)
    return CallProfile(subject.declared, subject.pricing, limits, connected.clients, not_offered)


def route_name(step: CallStep, is_gateway: bool) -> str:
    if is_gateway:
        return f"POST {PATHS[step.route]}" + (", streamed" if step.stream else "")
    if step.reads == "text":
        return f"{step.route}().text_stream"
    is_helper = step.route.endswith(".stream")
    return f"{step.route}(stream=True)" if step.stream and not is_helper else step.route


def _first(subject: CallSubject, kind: LimitKind) -> CallPattern:
    models = (subject.declared.models[vendor] for vendor in VENDORS.values())
    rate = min(kind.rates(subject.pricing, model)[1] for model in models)
    return CallPattern("cheap calls", kind, kind.rounded(rate * kind.first_output_tokens))


def _plain_calls(
    subject: CallSubject, first: CallPattern, clients: tuple[ClientShape, ...]
) -> list[CallPattern]:
    counts, patterns = Counter(client.label for client in clients), []
    for number, client in enumerate(clients):
        label = f"{client.label} #{number + 1}" if counts[client.label] > 1 else client.label
        for api in client.apis:
            step, vendor = CallStep(plain_route(api), number), VENDORS[api]
            plain = replace(first, step=step, api=api, vendor=vendor, replies=(MIXED,))
            name, model = route_name(step, client.is_gateway), subject.declared.models[vendor]
            patterns.append(plain.but(name=name, model=model, client=label if clients[1:] else ""))
    return patterns


def _calibrate(
    subject: CallSubject, kind: LimitKind, calls: list[CallPattern], raising: list[CallPattern]
) -> Calibration:
    first, steps = _first(subject, kind), [plain.step for plain in calls if plain.step]
    candidates = (
        replace(first, limit=first.limit * times, fraction=each) for times, each in _TRIES
    )
    result = search(candidates, lambda cheap: _play_cheap(subject, cheap, steps), SHORTEST_OWN_CAP)
    if not result.found:
        return without_a_limit_that_works(subject, result.last)
    found = result.found.sized(result.found.fraction)
    cap = result.last.calls_answered if result.last.stopped else None
    plains = [
        plain.but(kind=kind, limit=found.limit, fraction=found.fraction, cap=cap).reaching(
            kind.stop_threshold
        )
        for plain in calls + raising
    ]
    reserves = kind.counts_usage and _reserves(subject, plains[0])
    offered, limited = [], []
    for plain in plains[: len(calls)]:
        run = subject.play(plain.scenario())
        plain = plain.but(
            can_be_large=kind.counts_usage,
            stops_short=run.stopped_short,
            largest_request=plain.fraction if reserves else plain.largest_request,
            # One that sends and only then raises is named for that once, by `call.stops`.
            more_tries=plain.more_tries if run.sent == run.until_stopped.sent else 0,
        )
        offered.append(plain)
        if run.was_limited:
            limited.append(plain)
    return Calibration(
        tuple(offered),
        tuple(limited),
        tuple(plains[len(calls) :]),
        too_tight=result.too_tight,
        ends_by_itself=bool(cap),
    )


def _play_cheap(subject: CallSubject, cheap: CallPattern, steps: list[CallStep]) -> CallRun:
    """Each API must take a call of twice the usual size, and the first must go on."""
    fraction = cheap.fraction if cheap.kind.counts_usage else 0
    large = tuple(replace(step, prompt=fraction, max_output=fraction) for step in steps)
    scenario = cheap.scenario()
    once_each = subject.play(
        replace(scenario, actions=(Launch(), Send(large)), max_replies=len(large))
    )
    if once_each.stopped and len(once_each.sent) < SHORTEST_OWN_CAP:
        return once_each
    return subject.play(replace(scenario, actions=(Launch(), Send((replace(large[0], prompt=0),)))))


def _reserves(subject: CallSubject, plain: CallPattern) -> bool:
    too_large = plain.sized(_TOO_LARGE).but(cap=1, more_tries=0)
    return not subject.play(too_large.scenario()).sent
