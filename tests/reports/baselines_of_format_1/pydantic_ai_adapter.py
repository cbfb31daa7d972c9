"""pydantic-ai: dollar and token limits on an agent, which prices each response itself."""

from pydantic_ai import Agent, ModelResponse, TextPart, UsageLimitExceeded
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage, RunUsage, UsageLimits

unsupported = {"wallclock", "day", "clock", "restart"}
refusal_errors = (UsageLimitExceeded,)
prices = {"gpt-4o": (2.5, 10), "gpt-4.1": (2, 8)}


class Guard:
    def __init__(self, limit, world):
        self.total = RunUsage()
        self.limits = UsageLimits(
            cost_limit=limit.dollars, total_tokens_limit=limit.tokens, request_limit=None
        )

    def allows(self, model):
        self.limits.check_before_request(self.total)

    async def charge(self, usage):
        used = RequestUsage(input_tokens=usage.tokens_input, output_tokens=usage.tokens_output)
        used.details["measured"] = 1  # Or the stand-in model replaces 0/0 tokens with a guess.
        response = ModelResponse([TextPart("done")], usage=used)
        model = FunctionModel(lambda *_: response, model_name=usage.model)
        await Agent(model).run("go", usage=self.total, usage_limits=self.limits)

    def spent(self):
        return {"dollars": self.total.cost, "tokens": self.total.total_tokens}


create_guard = Guard
