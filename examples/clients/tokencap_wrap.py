"""tokencap: a token limit, which all the clients that it wraps share."""

import anthropic
import openai
import tokencap

unsupported = {"dollars"}
refusal_errors = (tokencap.BudgetExceededError,)


def connect(limit, provider):
    first = tokencap.wrap(openai.OpenAI(), limit=limit.tokens, quiet=True)
    return [first, tokencap.wrap(anthropic.Anthropic())]
