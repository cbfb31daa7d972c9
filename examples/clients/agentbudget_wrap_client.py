"""agentbudget's other mode: one session, attached to each client."""

import agentbudget
import anthropic
import openai

unsupported = {"tokens"}
refusal_errors = (agentbudget.BudgetExhausted,)


def connect(limit, provider):
    session = agentbudget.AgentBudget(float(limit.dollars)).session()
    return [agentbudget.wrap_client(c, session) for c in (openai.OpenAI(), anthropic.Anthropic())]
