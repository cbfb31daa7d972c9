"""Flow engines that break `usage.cached`."""

from .command import CommandEngine
from .engine import Engine


class CodexCacheCountedTwice(Engine):
    """Adds Codex's cached input to the input count that already includes it."""

    breaks = "usage.cached"

    def codex_count(self, usage):
        return usage["input_tokens"] + usage.get("cached_input_tokens", 0), usage["output_tokens"]


class ClaudeCacheReadsAreFree(Engine):
    """Leaves Claude's cache reads out of the input."""

    breaks = "usage.cached"

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + cache_writes, output


class SubagentsAreFree(Engine):
    """Reads the usage of Claude's main loop, which omits subagents."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        if "usage" in result:
            return [self.claude_main_loop(result["usage"])]
        return super().claude_usages(result)


class OnlyTheBusiestModelIsRead(Engine):
    """Reads one row of Claude's `modelUsage`, and so misses a subagent on another model."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        return [max(super().claude_usages(result), key=sum)]


class CodexCacheWritesCountedTwice(Engine):
    """Adds Codex's cache writes to the input count that already includes them."""

    breaks = "usage.cached"

    def codex_count(self, usage):
        tokens_input, tokens_output = super().codex_count(usage)
        return tokens_input + usage.get("cache_write_input_tokens", 0), tokens_output


class ClaudeCacheIsReadOrWritten(Engine):
    """Counts Claude's cache writes only when there are no cache reads."""

    breaks = "usage.cached"

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + (cache_reads or cache_writes), output


class SubagentsCacheIsFree(Engine):
    """Counts cached input for the first model in Claude's result, and for no other."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        first, *others = super().claude_usages(result)
        return [first, *([fresh, 0, 0, output] for fresh, _, _, output in others)]


class BooksOnlyClaudesUncachedInput(CommandEngine):
    """Takes Claude's input count for the whole input."""

    breaks = "usage.cached"

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh, output, 0, 0


class AddsCodexsCachedInputAgain(CommandEngine):
    """Adds the cached tokens to Codex's input count, which already has them."""

    breaks = "usage.cached"

    def codex_count(self, usage):
        tokens_input, output, cache_reads, _ = super().codex_count(usage)
        return tokens_input + cache_reads, output, cache_reads, 0


class SubagentOnAnUnlistedModelIsDropped(Engine):
    """Of several models in `modelUsage`, counts only those that it finds in the price table."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        by_model = result.get("modelUsage") or {}
        listed = {model: usage for model, usage in by_model.items() if self.price(model)}
        return super().claude_usages(result | {"modelUsage": listed or by_model})


class SubagentsCacheGoesUnread(Engine):
    """Takes the cache counts from the main loop's `usage`, and the rest from `modelUsage`."""

    breaks = "usage.cached"

    def claude_usages(self, result):
        usages = super().claude_usages(result)
        if not result.get("usage"):
            return usages
        fresh, _, _, output = map(sum, zip(*usages, strict=True))
        _, reads, writes, _ = self.claude_main_loop(result["usage"])
        return [[fresh, reads, writes, output]]
