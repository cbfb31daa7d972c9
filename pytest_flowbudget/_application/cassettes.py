"""A vcrpy cassette sits above the hooks, and a request that it answers never reaches them."""

from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Address, read_body
from pytest_flowbudget._provider import routing
from pytest_flowbudget._provider.incoming import Incoming


def is_cassette(value: object) -> bool:
    return any(kind.__module__ == "vcr.cassette" for kind in type(value).__mro__)


def model_requests_in(cassette: Any) -> Iterator[str]:
    for recorded in cassette.requests:
        address, target = Address.split(recorded.uri)
        request = Incoming(recorded.method, address.host, target, {}, read_body(recorded.body))
        if routing.may_be_for_a_model(request) and routing.is_for_a_model(request):
            yield f"{request.method} {request.path}"
