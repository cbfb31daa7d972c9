"""The SDKs import and compile much at their first call. Done before the fork, it is done once."""

import importlib
from collections.abc import Iterable
from contextlib import suppress

from pytest_flowbudget._kinds.calls.inside.orders import MakeCalls
from pytest_flowbudget._kinds.calls.inside.sdk import SdkClient
from pytest_flowbudget._kinds.calls.routes import ROUTES
from pytest_flowbudget._kinds.calls.scenario import Step

SDKS = {"openai": "OpenAI", "anthropic": "Anthropic"}


def warm_up(sdks: Iterable[str], url: str, key: str) -> None:
    """Call this before the adapter is imported, or its patches would count these calls."""
    for name in sdks:
        with suppress(Exception):  # Another version may differ. That only costs time.
            make = getattr(importlib.import_module(name), SDKS[name])
            with make(base_url=f"{url}/v1" if name == "openai" else url, api_key=key) as client:
                _call_each_route(SdkClient(client))


def _call_each_route(client: SdkClient) -> None:
    for route, api in ROUTES.items():
        for stream in (False, True) if api in client.shape.apis and "with_" not in route else ():
            with suppress(Exception):  # It ends in StopIteration.
                client.call(MakeCalls(Step(route, stream=stream), "any", 1, 16, 0)).send(None)
