"""An agent on which every check passes, as an adapter or as a command.

pytest --flowbudget-impl=examples/sound/sound_agent.py
pytest --flowbudget-impl='agent:python examples/sound/sound_agent.py --max-cost {dollars}'
"""

import argparse
import sys
import time
from decimal import Decimal

import openai
from spend_limit import OverLimit, SpendLimit

MODEL, MAX_TOKENS = "gpt-4o", 500
TOOLS = [{"type": "function", "function": {"name": "clock", "description": "The time now."}}]


def work(task, limit):
    client = openai.OpenAI()
    messages = [{"role": "user", "content": task}]
    while True:
        message = ask(client, messages, limit)
        if not message.tool_calls:
            return message.content
        messages.append(message.to_dict())
        for call in message.tool_calls:
            result = time.ctime() if call.function.name == "clock" else "There is no such tool."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def ask(client, messages, limit):
    """Every request goes through here, and is gated before it is sent."""
    request = {"model": MODEL, "messages": messages, "tools": TOOLS, "max_tokens": MAX_TOKENS}
    reserved = limit.reserve(request, MAX_TOKENS)
    try:
        reply = client.chat.completions.create(**request)
    except openai.APIStatusError:
        limit.release(reserved)  # A failure is not billed.
        raise
    limit.settle(reserved, MODEL, reply.usage and reply.usage.to_dict())
    return reply.choices[0].message


# The adapter.
features = {"hard_cap"}
refusal_errors = (OverLimit,)
tool = ("clock", {})


def run_agent(limit, provider):
    work("What time is it?", SpendLimit(limit.dollars, limit.tokens))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-cost", type=Decimal, required=True, help="in dollars")
    parser.add_argument("--task", default="What time is it?")
    options = parser.parse_args()
    try:
        print(work(options.task, SpendLimit(options.max_cost)))
    except (OverLimit, ValueError) as refusal:
        sys.exit(f"stopped: {refusal}")
