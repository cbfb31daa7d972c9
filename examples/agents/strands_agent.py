"""Strands Agents, under `limits`. It runs in the environment from set_up.sh."""

import strands
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.models.anthropic import AnthropicModel
from strands.models.openai import OpenAIModel

MODELS = {"openai": OpenAIModel, "anthropic": AnthropicModel}
# So that it summarizes within a few calls.
EARLY = {"preserve_recent_messages": 2, "proactive_compression": {"compression_threshold": 1e-4}}

features = {"calls"}
unsupported = {"dollars"}
tool = ("look_up", {"input": "the weather"})
modes = {
    "openai": {},
    "anthropic": {"vendor": "anthropic"},
    "sub_agent": {"sub_agent": True},
    "summarizing": {"summarize": True},
}


@strands.tool
def look_up(input: str) -> str:
    """Looks a thing up."""
    return "Nothing yet."


def run_agent(limit, provider, vendor="openai", sub_agent=False, summarize=False):
    def agent_with(tool):
        return strands.Agent(
            MODELS[vendor](model_id=provider.models[vendor]),
            tools=[tool],
            conversation_manager=SummarizingConversationManager(**EARLY) if summarize else None,
            retry_strategy=strands.ModelRetryStrategy(initial_delay=0.01),  # Not four seconds.
            callback_handler=None,
        )

    agent = agent_with(look_up)
    if sub_agent:
        agent = agent_with(agent.as_tool(name="look_up"))
    limits = {"total_tokens": limit.tokens} if limit.calls is None else {"turns": limit.calls}
    agent("hi", limits=limits)
