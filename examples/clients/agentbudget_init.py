"""agentbudget's drop-in mode, which patches both SDKs."""

import agentbudget
import anthropic
import openai

unsupported = {"tokens"}
refusal_errors = (agentbudget.BudgetExhausted,)


def connect(limit, provider):
    agentbudget.init(float(limit.dollars))
    return [openai.OpenAI(), anthropic.Anthropic()]
