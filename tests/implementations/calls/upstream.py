"""Requests to the provider, with the standard library."""

import http.client
from urllib.parse import urlsplit

from .wire import EventSplitter

BROKEN = (OSError, http.client.HTTPException)


def connection_to(provider):
    return http.client.HTTPConnection(urlsplit(provider.url).netloc, timeout=30)


def headers_for(provider):
    return {
        "authorization": f"Bearer {provider.key}",
        "x-api-key": provider.key,
        "anthropic-version": "2023-06-01",
        "content-type": "application/json",
    }


def events_of(response):
    splitter = EventSplitter()
    while chunk := response.read1(65536):
        yield from splitter.feed(chunk)
