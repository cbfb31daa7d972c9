"""agentbudget: a dollar limit on one session, which prices each response itself."""

from types import SimpleNamespace

from agentbudget import AgentBudget, BudgetExhausted, InvalidBudget

unsupported = {"tokens", "wallclock", "day", "clock", "restart"}
refusal_errors = (BudgetExhausted, InvalidBudget)
prices = {"gpt-4o": (2.5, 10), "claude-sonnet-4-5": (3, 15), "claude-opus-4-6": (5, 25)}


class Guard:
    def __init__(self, limit, world):
        # The loop detector would stop the tenth call to one model.
        self.session = AgentBudget(float(limit.dollars), loop_window_seconds=0).session()

    def charge(self, usage):
        used = SimpleNamespace(input_tokens=usage.tokens_input, output_tokens=usage.tokens_output)
        self.session.wrap(SimpleNamespace(model=usage.model, usage=used))

    def spent(self):
        return {"dollars": self.session.spent}


create_guard = Guard
