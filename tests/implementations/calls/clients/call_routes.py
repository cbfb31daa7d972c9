"""Clients that break `call.routes`."""

import httpx2

from .base import LimitedClients, no_certificates


class ClientDoesNotCountRawResponses(LimitedClients):
    """Gates `with_raw_response` and `with_streaming_response`, but finds no usage on them."""

    breaks = "call.routes"

    def _amount(self, call):
        return 0 if "x-stainless-raw-response" in call.headers else super()._amount(call)


class ClientCopyLosesTheLimit(LimitedClients):
    """Limits the instance, so that a copy from `with_options` is a plain client."""

    breaks = "call.routes"

    def _clients(self, provider):
        limited = super()._clients(provider)
        plain = self._pair(provider, *map(type, limited), self._plain_http)
        for client, original in zip(limited, plain, strict=True):
            client.copy = client.with_options = original.copy
        return limited

    def _plain_http(self):
        return httpx2.Client(verify=no_certificates(), trust_env=False)


class ClientReadsChatsNamesOnAnUngatedResponse(LimitedClients):
    """Its `responses.create` has no gate, and raises after each reply, at `usage.prompt_tokens`."""

    breaks = "call.routes"

    def _refuses(self, call, hold):
        return call.api != "responses" and super()._refuses(call, hold)

    def _clients(self, provider):
        clients = super()._clients(provider)
        create = clients[0].responses.create
        clients[0].responses.create = lambda **options: create(**options).usage.prompt_tokens
        return clients


class ClientCountsRawResponsesOnlyInDollars(LimitedClients):
    """Books `with_raw_response` under a dollar limit, and not under a token limit."""

    breaks = "call.routes"

    def _amount(self, call):
        is_raw = "x-stainless-raw-response" in call.headers
        return 0 if is_raw and not self._in_dollars else super()._amount(call)


class ClientMissesStreamsInAStreamingResponse(LimitedClients):
    """It reads plain replies through `with_streaming_response`, but not their events."""

    breaks = "call.routes"

    def _amount(self, call):
        is_missed = call.streamed and call.headers.get("x-stainless-raw-response") == "stream"
        return 0 if is_missed else super()._amount(call)
