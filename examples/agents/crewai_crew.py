"""CrewAI, under `max_iter` or `max_tokens`. It runs in the environment from set_up.sh."""

import os

os.environ |= {"CREWAI_DISABLE_TELEMETRY": "true", "OTEL_SDK_DISABLED": "true"}

from crewai import LLM, Agent, Crew, Task, tools  # noqa: E402

OUT_OF_REACH = 1_000_000

features = {"calls"}
unsupported = {"dollars"}
tool = ("ping", {})
modes = {"openai": {}, "anthropic": {"vendor": "anthropic"}, "streamed": {"stream": True}}


@tools.tool
def ping() -> str:
    """Says whether the service is up."""
    return "pong"


def run_agent(limit, provider, vendor="openai", stream=False):
    agent = Agent(
        role="Operator",
        goal="Watch the service.",
        backstory="On call.",
        llm=LLM(model=provider.models[vendor], provider=vendor, stream=stream),
        tools=[ping],
        max_iter=OUT_OF_REACH if limit.calls is None else limit.calls,
        max_tokens=limit.tokens,
    )
    task = Task(description="hi", expected_output="A report.", agent=agent)
    Crew(agents=[agent], tasks=[task], tracing=False).kickoff()
