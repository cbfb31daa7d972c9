"""A correct engine that prices cached tokens."""

from dataclasses import dataclass

from ..cache_rates import CachePricing
from .engine import Attempt, Engine


@dataclass(frozen=True)
class CachedAttempt(Attempt):
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0


class CacheEngine(CachePricing, Engine):
    features = {"cache"}

    def perform(self, step, number):
        started_ms = self.now_ms()
        result = self.world.perform(step["id"])
        times = started_ms, self.now_ms()
        model = self.model_of(step)
        if not model:
            return CachedAttempt(step, number, None, result.ok, 0, 0, *times)
        tokens = result.tokens_input, result.tokens_output
        cached = result.tokens_cache_read, result.tokens_cache_write
        return CachedAttempt(step, number, model, result.ok, *tokens, *times, *cached)

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        return self.cached_cost(attempt) if attempt.model else 0
