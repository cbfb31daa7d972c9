"""An AutoGen team, under `TokenUsageTermination`. It runs in the environment from set_up.sh."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import TokenUsageTermination
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

unsupported = {"dollars"}
tool = ("ping", {})
text = "writer"  # The selector asks who speaks next.
modes = {
    "plain": {},
    "streamed": {"model_client_stream": True},
    "selector": {"selector": True},
    "tool_loop": {"max_tool_iterations": 25},
}


def ping():
    return "pong"


async def run_agent(limit, provider, selector=False, **options):
    client = OpenAIChatCompletionClient(model=provider.models["openai"])
    agents = [
        AssistantAgent(name, client, tools=[ping], **options) for name in ("writer", "critic")
    ]
    stop = TokenUsageTermination(max_total_token=limit.tokens)
    if selector:
        team = SelectorGroupChat(
            agents, client, termination_condition=stop, allow_repeated_speaker=True
        )
    else:
        team = RoundRobinGroupChat(agents, termination_condition=stop)
    await team.run(task="hi")
