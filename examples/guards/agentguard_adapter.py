"""agentguard47: dollar and token limits, on a run or on a UTC day that is kept in a file."""

import agentguard as ag

unsupported = {"wallclock"}
refusal_errors = (ag.BudgetExceeded, ag.CostResolutionError)
stops_at_limit = True
day_window = "utc"
prices = {"gpt-4o": (2.5, 10), "gpt-4.1": (2, 8)}


class Guard:
    def __init__(self, limit, world):
        options = {"key": world.flow_name, "now": lambda: world.now_ms() / 1000}
        if limit.window == "day":
            options.update(period="day", store=ag.JsonFileStateStore(world.state_dir / "day.json"))
        dollars = None if limit.dollars is None else float(limit.dollars)
        self.guard = ag.BudgetGuard(max_tokens=limit.tokens, max_cost_usd=dollars, **options)

    def allows(self, model):
        self.guard.check()

    def charge(self, usage):
        used = {"prompt_tokens": usage.tokens_input, "completion_tokens": usage.tokens_output}
        reply = {"usage": used}
        ag.consume_billable(self.guard, reply, model=usage.model, provider="openai", strict=True)

    def spent(self):
        return {"dollars": self.guard.state.cost_used, "tokens": self.guard.state.tokens_used}


create_guard = Guard
