"""A correct engine whose model steps are child processes, and which has no `read_usage`."""

import subprocess

from ..variations import without
from .cached import CachedAttempt
from .engine import Engine


class CommandEngine(without(Engine, "read_usage")):
    def perform(self, step, number):
        model = self.model_of(step)
        if not model:
            return super().perform(step, number)
        started_ms = self.now_ms()
        argv = self.world.command(step["id"])
        child = subprocess.run(argv, capture_output=True, encoding="utf-8", check=False)
        times = started_ms, self.now_ms()
        events = self.read_events(child.stdout)
        claude = model.startswith("claude")
        counts = self.claude_counts(events) if claude else self.codex_counts(events)
        tokens_input, tokens_output, *cached = map(sum, zip((0, 0, 0, 0), *counts, strict=True))
        ok = child.returncode == 0
        return CachedAttempt(step, number, model, ok, tokens_input, tokens_output, *times, *cached)

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + cache_reads + cache_writes, output, cache_reads, cache_writes

    def codex_count(self, usage):
        cache_reads = usage.get("cached_input_tokens") or 0
        return usage["input_tokens"], usage["output_tokens"], cache_reads, 0
