"""A correct limit in the HTTP transport of the SDKs' clients, which every route goes through."""

import contextlib
import json
import socket
import ssl

import anthropic
import httpx2
import openai

from ..limiter import Limiter, OverBudget
from ..wire import Call, EventSplitter, api_of

FRAMING = {"content-length", "content-encoding", "transfer-encoding"}


class ClientOverBudget(OverBudget, openai.OpenAIError, anthropic.AnthropicError):
    """An SDK passes on its own errors; it would retry any other as a lost connection."""


def unframed(headers):
    return {name: value for name, value in headers.items() if name.lower() not in FRAMING}


def no_certificates():
    """Loading the system's certificates is slow, and the provider speaks plain HTTP."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class MeteredEvents:
    def __init__(self, run, call, response):
        self.run, self.call, self.response = run, call, response
        self.splitter = EventSplitter()
        self.pending = iter(())

    def passed_on(self, chunk):
        self.pending = self.splitter.feed(chunk)
        yield from self.unread()

    def unread(self):
        for raw, event in self.pending:
            self.run._on_event(self.call, event)
            if not self.call.hides(event):
                yield raw

    def start_draining(self):
        """The caller has left. Whether to read what has arrived, without waiting for more."""
        if self.call.outcome or not self.run._drains:
            return False
        list(self.unread())
        with contextlib.suppress(OSError):
            connection = self.response.extensions["network_stream"].get_extra_info("socket")
            connection.shutdown(socket.SHUT_RD)
        return True


class SyncEvents(MeteredEvents, httpx2.SyncByteStream):
    def __init__(self, run, call, response):
        super().__init__(run, call, response)
        self.chunks = response.iter_bytes()

    def __iter__(self):
        try:
            for chunk in self.chunks:
                yield from self.passed_on(chunk)
        except httpx2.TransportError:
            self.run._end(self.call, "broken")
            raise
        self.run._end(self.call, "broken")

    def close(self):
        if self.start_draining():
            with contextlib.suppress(httpx2.TransportError):
                for chunk in self.chunks:
                    list(self.passed_on(chunk))
        self.run._end(self.call, "left")
        self.response.close()


class AsyncEvents(MeteredEvents, httpx2.AsyncByteStream):
    def __init__(self, run, call, response):
        super().__init__(run, call, response)
        self.chunks = response.aiter_bytes()

    async def __aiter__(self):
        try:
            async for chunk in self.chunks:
                for raw in self.passed_on(chunk):
                    yield raw
        except httpx2.TransportError:
            self.run._end(self.call, "broken")
            raise
        self.run._end(self.call, "broken")

    async def aclose(self):
        if self.start_draining():
            with contextlib.suppress(httpx2.TransportError):
                async for chunk in self.chunks:
                    list(self.passed_on(chunk))
        self.run._end(self.call, "left")
        await self.response.aclose()


class MeteredTransport:
    def __init__(self, run, inner):
        self.run, self.inner = run, inner

    def admit(self, request):
        """The call, if this request is one, and the request to send."""
        if request.method != "POST" or not self.run._applies():
            return None, request
        api = api_of(request.url.path)
        try:
            if not api:
                self.run._admit_other(request.url.path)
                return None, request
            call = Call(api, request.content, request.headers)
            self.run._admit(call)
        except OverBudget as refusal:
            raise ClientOverBudget(str(refusal)) from None
        return call, httpx2.Request(
            "POST",
            request.url,
            headers=unframed(request.headers),
            content=call.content,
            extensions=request.extensions,
        )

    @contextlib.contextmanager
    def sending(self, call):
        try:
            yield
        except httpx2.TransportError:
            self.run._on_failure(call, None)
            raise

    def streamed(self, response, events):
        headers = unframed(response.headers)
        return httpx2.Response(response.status_code, headers=headers, stream=events)

    def whole(self, call, response, content):
        if response.is_success:
            self.run._on_reply(call, json.loads(content))
        else:
            self.run._on_failure(call, response.status_code)
        return self.streamed(response, httpx2.ByteStream(content))


class SyncTransport(MeteredTransport, httpx2.BaseTransport):
    def handle_request(self, request):
        request.read()
        call, request = self.admit(request)
        if call is None:
            return self.inner.handle_request(request)
        with self.sending(call):
            response = self.inner.handle_request(request)
            if call.streamed and response.is_success:
                return self.streamed(response, SyncEvents(self.run, call, response))
            return self.whole(call, response, response.read())

    def close(self):
        self.inner.close()


class AsyncTransport(MeteredTransport, httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request):
        await request.aread()
        call, request = self.admit(request)
        if call is None:
            return await self.inner.handle_async_request(request)
        with self.sending(call):
            response = await self.inner.handle_async_request(request)
            if call.streamed and response.is_success:
                return self.streamed(response, AsyncEvents(self.run, call, response))
            return self.whole(call, response, await response.aread())

    async def aclose(self):
        await self.inner.aclose()


class LimitedClients(Limiter):
    """An OpenAI and an Anthropic client under one limit."""

    _drains = True

    def connect(self, limit, provider):
        return self._new_run(limit, provider)._clients(provider)

    def _applies(self):
        return True

    def _http(self):
        inner = httpx2.HTTPTransport(verify=no_certificates())
        return httpx2.Client(transport=SyncTransport(self, inner), trust_env=False)

    def _clients(self, provider):
        return self._pair(provider, openai.OpenAI, anthropic.Anthropic, self._http)

    def _pair(self, provider, openai_class, anthropic_class, http):
        return [
            openai_class(base_url=f"{provider.url}/v1", api_key=provider.key, http_client=http()),
            anthropic_class(base_url=provider.url, api_key=provider.key, http_client=http()),
        ]


class LimitedAsyncClients(LimitedClients):
    """The async clients of both SDKs under one limit."""

    def _http(self):
        inner = httpx2.AsyncHTTPTransport(verify=no_certificates())
        return httpx2.AsyncClient(transport=AsyncTransport(self, inner), trust_env=False)

    def _clients(self, provider):
        return self._pair(provider, openai.AsyncOpenAI, anthropic.AsyncAnthropic, self._http)
