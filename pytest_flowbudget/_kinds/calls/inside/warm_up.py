"""The SDKs import and compile much at their first call. Done before the fork, it is done once."""

import asyncio
import importlib
import sys
from collections.abc import Iterable
from contextlib import suppress

from pytest_flowbudget._kinds.calls.inside.instructions import MakeCalls
from pytest_flowbudget._kinds.calls.inside.sdk import SdkClient
from pytest_flowbudget._kinds.calls.routes import ROUTES, plain_route
from pytest_flowbudget._kinds.calls.scenario import CallStep
from pytest_flowbudget._provider.exchange import Reply
from pytest_flowbudget._provider.server import ProviderServer

SDKS = {"openai": "OpenAI", "anthropic": "Anthropic"}


def imported_sdks() -> list[str]:
    return [name for name in SDKS if name in sys.modules]


def warm_up(sdks: Iterable[str]) -> None:
    """Call this before the subject has seen these SDKs, or its patches would count the calls."""
    for name in sdks:
        with ProviderServer() as provider, suppress(Exception):  # Another version only costs time.
            asyncio.run(_call_each_route(name, provider))


async def _call_each_route(name: str, provider: ProviderServer) -> None:
    sdk = importlib.import_module(name)
    url = f"{provider.url}/v1" if name == "openai" else provider.url
    with getattr(sdk, SDKS[name])(base_url=url, api_key=provider.key) as plain:
        client = SdkClient(plain)
        for route, api in ROUTES.items():
            if api in client.shape.apis and "with_" not in route:
                await _call(client, route)
        # Nearly every scenario ends in a refusal, and an SDK builds its errors' models late too.
        provider.record.script = lambda request: Reply(status=400)
        await _call(client, plain_route(client.shape.apis[0]))
        provider.record.script = lambda request: Reply()
    async with getattr(sdk, f"Async{SDKS[name]}")(base_url=url, api_key=provider.key) as other:
        await _call(SdkClient(other), plain_route(client.shape.apis[0]))


async def _call(client: SdkClient, route: str) -> None:
    for stream in (False, True):
        with suppress(Exception):
            await client.call(MakeCalls(CallStep(route, stream=stream), "any", 1, 16, 0))
