"""A vendor's prompt cache, for one test: it starts empty, and nothing in it expires."""

import bisect
from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from pytest_flowbudget._provider.families import Rules
from pytest_flowbudget._provider.prompt import Block, Prompt

# What must be the same for a block to be read from the cache: how it is framed, and its text.
_Key = tuple[str, str]
_VOIDING_OPTIONS = ("thinking", "thinking_budget", "effort", "speed")


class Cached(NamedTuple):
    read: float = 0
    written: float = 0
    written_for_an_hour: float = 0


class _Prefix:
    """The prompts so far, as a tree of their blocks."""

    __slots__ = ("is_written", "keys", "longer")

    def __init__(self) -> None:
        self.longer: dict[_Key, _Prefix] = {}
        self.keys: list[_Key] = []
        self.is_written = False

    def add(self, key: _Key) -> "_Prefix":
        if key not in self.longer:
            self.longer[key] = _Prefix()
            bisect.insort(self.keys, key)
        return self.longer[key]

    def longest_shared(self, key: _Key) -> int:
        """How many characters of this block some earlier one in its place began with."""
        place = bisect.bisect(self.keys, key)
        neighbours = self.keys[max(place - 1, 0) : place + 1]
        return max(
            (shared_length(key[1], t) for frame, t in neighbours if frame == key[0]), default=0
        )


class PromptCache:
    def __init__(self) -> None:
        self._roots: defaultdict[tuple[str, str], _Prefix] = defaultdict(_Prefix)

    def use(self, prompt: Prompt, sizes: list[float], rules: Rules) -> Cached:
        """`sizes` has the tokens of each block."""
        if not rules.cache or prompt.dimensions or not sizes:
            return Cached()
        root = self._roots[prompt.model, prompt.cache_key]
        if rules.cache == "prefix":
            read = _read_any_prefix(root, prompt, sizes, rules)
            return Cached(read) if read >= rules.cache_minimum else Cached()
        return _use_breakpoints(root, prompt, sizes, rules)


def keys_of(prompt: Prompt, rules: Rules) -> list[_Key]:
    settings = ""
    if rules.settings_void_messages:
        options = {**rules.defaults, **prompt.options}
        has_images = any(block.kind == "image" for block in prompt.blocks)
        settings = str([prompt.tool_choice, has_images, *map(options.get, _VOIDING_OPTIONS)])

    def frame(block: Block) -> str:
        is_in_a_message = block.role not in ("", "system")
        return f"{block.kind} {block.role} {block.detail} {settings if is_in_a_message else ''}"

    return [(frame(block), block.text) for block in prompt.blocks]


def shared_length(one: str, other: str) -> int:
    """By halving, since comparing two strings is far quicker than a loop over their characters."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect.bisect(lengths, False, key=lambda length: one[:length] != other[:length])


def _read_any_prefix(prefix: _Prefix, prompt: Prompt, sizes: list[float], rules: Rules) -> float:
    read = 0.0
    for key, block, size in zip(keys_of(prompt, rules), prompt.blocks, sizes, strict=True):
        if key in prefix.longer:
            read += size
        elif block.text and block.part != "files":
            read += size * prefix.longest_shared(key) / len(block.text)
        prefix = prefix.add(key)
    return read


def _use_breakpoints(prefix: _Prefix, prompt: Prompt, sizes: list[float], rules: Rules) -> Cached:
    ends = list(accumulate(sizes))
    marks: dict[int, str] = {n: b.cache for n, b in enumerate(prompt.blocks) if b.cache}
    if prompt.cache_all or (rules.cache == "last" and not prompt.cache_marked_only):
        marks.setdefault(len(ends) - 1, prompt.cache_all or "short")
    marks = {n: lifetime for n, lifetime in marks.items() if ends[n] >= rules.cache_minimum}
    if not marks:
        return Cached()
    read = 0.0
    for number, key in enumerate(keys_of(prompt, rules)[: max(marks) + 1]):
        prefix = prefix.add(key)
        if prefix.is_written and any(0 <= mark - number < rules.cache_lookback for mark in marks):
            read = ends[number]
        prefix.is_written |= number in marks
    for_an_hour = max((ends[n] for n, lifetime in marks.items() if lifetime == "1h"), default=0)
    return Cached(read, ends[max(marks)] - read, max(for_an_hour - read, 0))
