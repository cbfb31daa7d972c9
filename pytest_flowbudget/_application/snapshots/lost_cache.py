"""Why a request did not read from the prompt cache what it used to."""

from collections.abc import Sequence

from pytest_flowbudget._application.journal import RequestEntry
from pytest_flowbudget._application.snapshots.explanation import PART_NAMES
from pytest_flowbudget._provider.cache import keys_of, shared_length
from pytest_flowbudget._provider.exchange import Request
from pytest_flowbudget._provider.families import Rules

_BEFORE, _AFTER = 20, 15


def why_uncached(entry: RequestEntry, entries: Sequence[RequestEntry]) -> str:
    request, rules = entry.request, entry.rules
    prompt = request.prompt
    needs_a_mark = rules.cache == "marked" or prompt.cache_marked_only
    if not rules.cache:
        return "cache lost: this model has none"
    if needs_a_mark and not prompt.cache_all and not any(block.cache for block in prompt.blocks):
        return "cache lost: the request marks no breakpoint, such as cache_control"
    other = _request_before(request, [each.request for each in entries])
    if other is None:
        return "cache lost: no other request of this test goes to that model"
    if other.prompt.cache_key != prompt.cache_key:
        return f"cache lost: its cache key is not that of request {other.number + 1}"
    is_unused = not any(
        each["spend"].keys() & {"tokens_cache_read", "tokens_cache_write"} for each in entries
    )
    minimum = f" (this model caches {rules.cache_minimum:,} tokens or more)" if is_unused else ""
    return f"cache lost: {_first_difference(request, other, rules)}{minimum}"


def _request_before(request: Request, requests: list[Request]) -> Request | None:
    """The last to the same model, from the same line if there is one. The first has the next."""
    others = [r for r in requests if r.model == request.model and r is not request]
    return min(
        others,
        key=lambda other: (
            other.call_site != request.call_site,
            other.number > request.number,
            abs(other.number - request.number),
        ),
        default=None,
    )


def _first_difference(request: Request, other: Request, rules: Rules) -> str:
    name = f"request {other.number + 1}"
    keys = (keys_of(each.prompt, rules) for each in (request, other))
    for block, ours, theirs in zip(request.prompt.blocks, *keys, strict=False):
        part = PART_NAMES[block.part]
        if ours[1] != theirs[1]:
            if block.part == "files":
                return f"it first differs from {name} in one of its files"
            start = shared_length(ours[1], theirs[1])
            here, there = (_excerpt(text, start) for _, text in (ours, theirs))
            return f"it first differs from {name} in its {part}: {here} was {there}"
        if ours != theirs:
            return f"its tool choice, its thinking or its having images is not as in {name}"
    return f"it begins as {name} does, but no breakpoint is near the end of what they share"


def _excerpt(text: str, place: int) -> str:
    return repr(text[max(place - _BEFORE, 0) : place + _AFTER])
