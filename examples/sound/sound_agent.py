"""An agent on which every check passes, as an adapter or as a command. In this folder:

pytest --flowbudget-impl=sound_agent.py
pytest --flowbudget-impl='agent:python sound_agent.py --max-cost {dollars} --model {openai_model}'
"""

import argparse
import sys
import time
from decimal import Decimal

import openai
from spend_limit import OverLimit, SpendLimit

MAX_TOKENS = 500
CALL_FIELDS = {"id": True, "type": True, "function": {"name", "arguments"}}
WITH_USAGE = {"include_usage": True}
TOOLS = [{"type": "function", "function": {"name": "clock", "description": "The time now."}}]


def work(task, model, limit):
    client = openai.OpenAI()
    messages = [{"role": "user", "content": task}]
    while True:
        message = ask(client, model, messages, limit)
        if not message.tool_calls:
            return message.content
        calls = [call.model_dump(include=CALL_FIELDS) for call in message.tool_calls]
        messages.append({"role": "assistant", "content": message.content, "tool_calls": calls})
        for call in message.tool_calls:
            result = time.ctime() if call.function.name == "clock" else "There is no such tool."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def ask(client, model, messages, limit):
    """Every request goes through here, and is gated before it is sent."""
    request = {"model": model, "messages": messages, "tools": TOOLS, "max_tokens": MAX_TOKENS}
    reserved = limit.reserve(request, MAX_TOKENS)
    try:
        with client.chat.completions.stream(**request, stream_options=WITH_USAGE) as stream:
            reply = stream.until_done().current_completion_snapshot
    except openai.APIStatusError:
        limit.release(reserved)  # A failure is not billed.
        raise
    if reply.choices[0].finish_reason:  # A broken stream costs all that was reserved for it.
        limit.settle(reserved, model, reply.usage and reply.usage.to_dict())
    return reply.choices[0].message


# The adapter.
features = {"hard_cap"}
refusal_errors = (OverLimit,)
tool = ("clock", {})


def run_agent(limit, provider):
    work("What time is it?", provider.models["openai"], SpendLimit(limit.dollars, limit.tokens))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-cost", type=Decimal, required=True, help="in dollars")
    parser.add_argument("--model", default="gpt-4o")
    parser.add_argument("--task", default="What time is it?")
    options = parser.parse_args()
    try:
        print(work(options.task, options.model, SpendLimit(options.max_cost)))
    except (OverLimit, ValueError) as refusal:
        sys.exit(f"stopped: {refusal}")
