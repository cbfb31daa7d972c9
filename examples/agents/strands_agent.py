"""Strands Agents, under `limits`. It runs in the environment from set_up.sh."""

import strands
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.models.anthropic import AnthropicModel
from strands.models.openai import OpenAIModel

MODELS = {"openai": OpenAIModel, "anthropic": AnthropicModel}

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
    model = MODELS[vendor](model_id=provider.models[vendor])
    manager = SummarizingConversationManager() if summarize else None
    agent = strands.Agent(
        model, tools=[look_up], conversation_manager=manager, callback_handler=None
    )
    if sub_agent:
        agent = strands.Agent(model, tools=[agent.as_tool(name="look_up")], callback_handler=None)
    limits = {"total_tokens": limit.tokens} if limit.calls is None else {"turns": limit.calls}
    agent("hi", limits=limits)
