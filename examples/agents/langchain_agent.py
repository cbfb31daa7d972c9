"""LangChain, under `ModelCallLimitMiddleware`. It runs in the environment from set_up.sh."""

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, SummarizationMiddleware
from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
from langchain.chat_models import init_chat_model

features = {"calls"}
unsupported = {"dollars", "tokens"}
refusal_errors = (ModelCallLimitExceededError,)
tool = ("ping", {})
modes = {
    "openai": {},
    "anthropic": {"vendor": "anthropic"},
    "streamed": {"stream": True},
    "summarizing": {"summarize": True},
}


def ping():
    """Says whether the service is up."""
    return "pong"


def run_agent(limit, provider, vendor="openai", stream=False, summarize=False):
    model = init_chat_model(provider.models[vendor], model_provider=vendor, streaming=stream)
    middleware = [ModelCallLimitMiddleware(run_limit=limit.calls, exit_behavior="error")]
    if summarize:
        short = {"trigger": ("messages", 3), "keep": ("messages", 2)}
        middleware.append(SummarizationMiddleware(model, **short))
    create_agent(model, tools=[ping], middleware=middleware).invoke({"messages": "hi"})
