"""The tokens that a vendor would bill for each request of a test, one after another."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_flowbudget._provider.cache import PromptCache
from pytest_flowbudget._provider.estimate import block_sizes, by_part, tokens_in_text
from pytest_flowbudget._provider.exchange import Reply, Tokens
from pytest_flowbudget._provider.families import Rules, rules_for
from pytest_flowbudget._provider.prompt import Prompt


class Counted(NamedTuple):
    tokens: Tokens
    # The estimate of the input by its parts, also where the reply has a count in its place.
    parts: dict[str, int]


class TokenCounter:
    """`like` goes from a deployment's name to the listed model whose rules it follows."""

    def __init__(self, like: Mapping[str, str], *, rounds_reads: bool = True) -> None:
        self._like = like
        self._rounds_reads = rounds_reads
        self._cache = PromptCache()

    def rules(self, model: str) -> Rules:
        return rules_for(self._like.get(model, model))

    def read(self, prompt: Prompt, reply: Reply) -> Counted:
        if reply.status != 200:
            return Counted(Tokens(), {})
        rules = self.rules(prompt.model)
        sizes = block_sizes(prompt, rules)
        parts = by_part(prompt, sizes, rules)
        estimate = sum(parts.values())
        scripted = (reply.tokens_input, reply.tokens_cache_read, reply.tokens_cache_write)
        if scripted == (None, None, None):
            read, written, for_an_hour = map(int, self._cache.use(prompt, sizes, rules))
            if self._rounds_reads:
                read -= read % rules.cache_step
        else:
            read, written = reply.tokens_cache_read or 0, reply.tokens_cache_write or 0
            for_an_hour = written if prompt.long_lifetime == "1h" else 0
        uncached = reply.tokens_input
        if uncached is None:
            uncached = max(estimate - read - written, 0)
        output, reasoning = _output(prompt, reply)
        return Counted(Tokens(uncached, output, read, written, reasoning, for_an_hour), parts)


def is_cut_short(prompt: Prompt, reply: Reply) -> bool:
    """Only a scripted count can do that. An estimate may be too high."""
    count = max(reply.tokens_output or 0, reply.tokens_reasoning)
    return prompt.max_tokens is not None and count > prompt.max_tokens


def _output(prompt: Prompt, reply: Reply) -> tuple[int, int]:
    """All of it, and the part that is reasoning, over all the choices."""
    if prompt.dimensions:
        return 0, 0
    output = reply.tokens_output
    if output is None:
        calls = "".join(call.name + call.text for call in reply.tools)
        output = tokens_in_text(reply.text + calls) + reply.tokens_reasoning
    if prompt.max_tokens is not None:
        output = min(output, max(prompt.max_tokens, 0))
    return output * prompt.choices, min(reply.tokens_reasoning, output) * prompt.choices
