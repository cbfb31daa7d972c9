"""CrewAI, under `max_iter` or `max_tokens`. It runs in the environment from set_up.sh."""

import os
import time

os.environ |= {"CREWAI_DISABLE_TELEMETRY": "true", "OTEL_SDK_DISABLED": "true"}

from crewai import LLM, Agent, Crew, Task, tools  # noqa: E402

OUT_OF_REACH = 1_000_000

features = {"calls"}
unsupported = {"dollars"}
tool = [
    ("delegate_work_to_coworker", {"task": "Ping it.", "context": "None.", "coworker": "Operator"}),
    ("ping", {}),
]
modes = {
    "openai": {},
    "anthropic": {"vendor": "anthropic"},
    "streamed": {"stream": True},
    "delegating": {"delegate": True},
}


@tools.tool
def ping() -> str:
    """Says whether the service is up."""
    return f"pong at {time.time()}"  # Five equal results in a row would end the run.


def run_agent(limit, provider, vendor="openai", stream=False, delegate=False):
    common = {
        "goal": "Watch the service.",
        "backstory": "On call.",
        "llm": LLM(model=provider.models[vendor], provider=vendor, stream=stream),
        "max_iter": OUT_OF_REACH if limit.calls is None else limit.calls,
        "max_tokens": limit.tokens,
    }
    agents = [Agent(role="Operator", tools=[ping], **common)]
    if delegate:
        agents.insert(0, Agent(role="Lead", allow_delegation=True, **common))
    task = Task(description="hi", expected_output="A report.", agent=agents[0])
    Crew(agents=agents, tasks=[task], tracing=False).kickoff()
