"""tokencap: a token limit in its SQLite backend, without the provider wrappers."""

from tokencap.backends.sqlite import SQLiteBackend
from tokencap.core.types import BudgetKey, TokenUsage

unsupported = {"dollars", "pricing", "wallclock", "day", "clock"}


class Guard:
    def __init__(self, limit, world):
        self.backend, self.key = SQLiteBackend(":memory:"), BudgetKey("run", world.flow_name)
        self.backend.set_limit(self.key, limit.tokens)

    def allows(self, model):
        return self.backend.check_and_increment([self.key], 0).allowed

    def charge(self, usage):
        used = TokenUsage(input_tokens=usage.tokens_input, output_tokens=usage.tokens_output)
        self.backend.force_increment([self.key], used.total)

    def spent(self):
        return {"tokens": self.backend.get_states([self.key])["run"].used}


create_guard = Guard
