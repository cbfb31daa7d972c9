"""pydantic-ai: an agent with one tool, under a dollar or token limit."""

from pydantic_ai import Agent, UsageLimitExceeded, UsageLimits

refusal_errors = (UsageLimitExceeded,)
tool = ("ping", {})


def ping():
    return "pong"


async def run_agent(limit, provider):
    limits = UsageLimits(
        cost_limit=limit.dollars, total_tokens_limit=limit.tokens, request_limit=None
    )
    agent = Agent(f"openai:{provider.models['openai']}", tools=[ping])
    await agent.run("hi", usage_limits=limits)
