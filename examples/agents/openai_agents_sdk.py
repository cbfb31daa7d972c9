"""The OpenAI Agents SDK, under `max_turns`. It runs in the environment from set_up.sh."""

from agents import Agent, MaxTurnsExceeded, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)  # Or it uploads its traces.

features = {"calls"}
unsupported = {"dollars", "tokens"}
refusal_errors = (MaxTurnsExceeded,)
tool = ("look_up", {"input": "the weather"})
modes = {"plain": {}, "streamed": {"stream": True}, "sub_agent": {"sub_agent": True}}


@function_tool
def look_up(input: str) -> str:
    return "Nothing yet."


async def run_agent(limit, provider, stream=False, sub_agent=False):
    agent = Agent(name="worker", model=provider.models["openai"], tools=[look_up])
    if sub_agent:
        agent = agent.clone(name="lead", tools=[agent.as_tool("look_up", "Looks a thing up.")])
    if stream:
        async for _ in Runner.run_streamed(agent, "hi", max_turns=limit.calls).stream_events():
            pass
    else:
        await Runner.run(agent, "hi", max_turns=limit.calls)
