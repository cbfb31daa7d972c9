"""The OpenHands SDK, under `max_budget_per_run`. It runs in the environment from set_up.sh."""

import os

# Or litellm, which it calls the provider with, fetches these tables at import.
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
os.environ |= {f"LITELLM_LOCAL_{table}": "True" for table in TABLES.split()}

from openhands.sdk import LLM, Agent, LocalConversation  # noqa: E402

unsupported = {"tokens"}
tool = ("think", {"thought": "Not yet."})
modes = {"openai": {}, "anthropic": {"vendor": "anthropic"}, "streamed": {"stream": True}}


def run_agent(limit, provider, vendor="openai", stream=False):
    llm = LLM(
        model=f"{vendor}/{provider.models[vendor]}",
        api_key=provider.key,
        stream=stream,
        retry_min_wait=0,  # Or it waits eight seconds or more before each retry.
        retry_max_wait=0,
    )
    conversation = LocalConversation(
        Agent(llm=llm, tools=[]),
        workspace=provider.state_dir,
        max_budget_per_run=float(limit.dollars),
        token_callbacks=[lambda chunk: None],
        stuck_detection=False,  # It would end the run at the fourth equal thought.
        visualizer=None,
    )
    conversation.send_message("hi")
    conversation.run()
