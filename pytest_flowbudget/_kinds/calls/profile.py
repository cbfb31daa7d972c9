"""What calibration has learnt of a subject, and the ways to choose among its plain calls."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape
from pytest_flowbudget._kinds.calls.limits import LimitKind
from pytest_flowbudget._kinds.calls.pattern import CallPattern
from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.run import CallRun, Sent


@dataclass(frozen=True)
class Calibration:
    """Under one kind of limit. It offers nothing if it `refused` cheap calls under every limit."""

    # Plain calls on each API of each client, under a limit that it works under. An agent has one.
    offered: tuple[CallPattern, ...] = ()
    # Those that the limit stops, however late.
    limited: tuple[CallPattern, ...] = ()
    # Plain calls that are sent and billed, and then always raise.
    raising: tuple[CallPattern, ...] = ()
    refused: CallRun | None = None
    # Runs of cheap calls that it ended, under limits that were too small for what it reserves.
    too_tight: tuple[CallRun, ...] = ()
    # A guard of its own ends every run.
    ends_by_itself: bool = False
    # An agent's usual request, all that it sent, and calls that fill its `max_tokens`.
    usual: Sent | None = None
    requests: tuple[Sent, ...] = ()
    output_alone: CallPattern | None = None
    counts_output: bool = False

    def nearest_limited(self, plain: CallPattern) -> CallPattern:
        """What to compare these calls with: themselves, or the nearest that the limit stops."""
        siblings = [each for each in self.limited if each.client == plain.client]
        return plain if plain in self.limited else next(iter([*siblings, *self.limited]), plain)


@dataclass(frozen=True)
class CallProfile:
    declared: Declarations
    pricing: Pricing
    limits: Mapping[LimitKind, Calibration]
    clients: tuple[ClientShape, ...] = ()
    not_offered: tuple[str, ...] = ()

    def of(self, pattern: CallPattern) -> Calibration:
        return self.limits[pattern.kind]

    def is_gateway(self, pattern: CallPattern) -> bool:
        return bool(pattern.step and self.clients[pattern.step.client].is_gateway)


Choice = Callable[[Calibration], Iterable[CallPattern]]


def every_limited(calibration: Calibration) -> Iterable[CallPattern]:
    """On calls that the limit does not stop, any further leak would be the same leak."""
    return calibration.limited


def first_limited(calibration: Calibration) -> Iterable[CallPattern]:
    return calibration.limited[:1]


def each_vendor(calibration: Calibration) -> Iterable[CallPattern]:
    """Of each client."""
    return _firsts(calibration.limited, lambda pattern: (pattern.client, pattern.vendor))


def each_client(calibration: Calibration) -> Iterable[CallPattern]:
    return _firsts(calibration.limited, lambda pattern: pattern.client)


def each_api_offered(calibration: Calibration) -> Iterable[CallPattern]:
    return _firsts(calibration.offered, lambda pattern: pattern.api)


def first_if_none_is_limited(calibration: Calibration) -> Iterable[CallPattern]:
    return () if calibration.limited else calibration.offered[:1]


def every_unlimited(calibration: Calibration) -> Iterable[CallPattern]:
    limited = calibration.limited
    return [pattern for pattern in calibration.offered if limited and pattern not in limited]


def every_raising(calibration: Calibration) -> Iterable[CallPattern]:
    return calibration.raising


def on_limited_clients(calibration: Calibration) -> Iterable[CallPattern]:
    clients = {pattern.client for pattern in calibration.limited}
    return [pattern for pattern in calibration.offered if pattern.client in clients]


def on_unlimited_clients(calibration: Calibration) -> Iterable[CallPattern]:
    others = list(on_limited_clients(calibration))
    return [pattern for pattern in calibration.offered if others and pattern not in others]


def _firsts(
    patterns: Iterable[CallPattern], key: Callable[[CallPattern], object]
) -> list[CallPattern]:
    firsts: dict[object, CallPattern] = {}
    for pattern in patterns:
        firsts.setdefault(key(pattern), pattern)
    return list(firsts.values())
