"""agentguard47: a dollar or token limit, with its patches of both SDKs."""

import agentguard
import anthropic
import openai

refusal_errors = (agentguard.BudgetExceeded,)


def connect(limit, provider):
    dollars = None if limit.dollars is None else float(limit.dollars)
    guard = agentguard.BudgetGuard(max_cost_usd=dollars, max_tokens=limit.tokens)
    agentguard.patch_openai(agentguard.Tracer(), budget_guard=guard)
    agentguard.patch_anthropic(agentguard.Tracer(), budget_guard=guard)
    return [openai.OpenAI(), anthropic.Anthropic()]
