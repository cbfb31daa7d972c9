"""pydantic-ai: the same agent, reading its replies as streams."""

from pydantic_ai import Agent, UsageLimitExceeded, UsageLimits

refusal_errors = (UsageLimitExceeded,)
tool = ("ping", {})


def ping():
    return "pong"


async def run_agent(limit, provider):
    limits = UsageLimits(
        cost_limit=limit.dollars, total_tokens_limit=limit.tokens, request_limit=None
    )
    agent = Agent(f"openai-chat:{provider.models['openai']}", tools=[ping])
    async with agent.run_stream_events("hi", usage_limits=limits) as events:
        async for _ in events:
            pass
