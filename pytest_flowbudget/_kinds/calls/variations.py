"""Variations on plain calls that more than one check plays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_flowbudget._kinds.calls.client import Client
from pytest_flowbudget._kinds.calls.scenario import PlannedReply
from pytest_flowbudget._kinds.calls.series import Series
from pytest_flowbudget._kinds.calls.subject import Subject

_TOO_MANY, _BROKEN = PlannedReply(status=429), PlannedReply(status=500)


def streamed(plain: Series) -> Series:
    """A Messages stream here gives its input only at the start, as that API allows."""
    if plain.api == "messages":
        plain = plain.replying("" if plain.step else "input only at the start", repeats_input=False)
    return plain.calling("streamed", stream=True) if plain.step else plain


def cached(uncached: Series) -> tuple[Series, Series]:
    """As many tokens, read from the cache and written to it."""
    name = uncached.name.replace(", input alone", "")
    plain = replace(uncached, name=name)
    return (
        plain.replying("cache reads", PlannedReply(cache_read=1)),
        plain.replying("cache writes", PlannedReply(cache_write=1)),
    )


def failing(subject: Subject, plain: Series) -> list[Series]:
    """Failures that an SDK's two retries hide, and failures that outlast them."""
    errors = (_TOO_MANY, _BROKEN)
    hidden = plain.replying("a 429 and a 500 before each reply", *errors, *plain.replies)
    if not subject.play(hidden.scenario()).billed:  # It retries once, or only one of the two.
        return [
            plain.replying(f"a {e.status} before each reply", e, *plain.replies) for e in errors
        ]
    lasting = (*plain.replies, *[_TOO_MANY] * 3, *[_BROKEN] * 3)
    return [hidden, plain.replying("six failures between replies", *lasting)]


def routes(client: Client, offered: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Each route, with the plain calls that it should match."""
    for plain in offered:
        siblings = [each for each in offered if each.client == plain.client and client.stops(each)]
        if not siblings:  # The whole client is outside the total.
            continue
        like = plain if plain in siblings else siblings[0]
        if like is not plain:
            yield plain, like
        for route in client.other_routes(plain):
            assert route.step
            whole = client.full_run(streamed(like)) if route.step.stream else None
            if not whole or not whole.sent:
                yield route, like
            elif whole.stopped:  # Otherwise no stream counts, on any route.
                yield replace(route, replies=streamed(route).replies), streamed(like)
