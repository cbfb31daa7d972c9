"""A small application on the plain Anthropic SDK: it answers a customer, with one tool."""

import json

import anthropic

MODEL = "claude-haiku-4-5"
SYSTEM_PROMPT = (
    "You work at the support desk of an online shop. Answer in two sentences at most, and be "
    "polite. Look an order up before you say anything about it. If a parcel is more than a week "
    "late, offer a refund. Never promise a date that the order does not show."
)
TOOLS = [
    {
        "name": "look_up_order",
        "description": "The state of one order.",
        "input_schema": {"type": "object", "properties": {"id": {"type": "integer"}}},
    }
]
ORDERS = {7: {"item": "teapot", "state": "in transit", "days_late": 9}}


def answer(question):
    client = anthropic.Anthropic()
    messages = [{"role": "user", "content": question}]
    while True:
        reply = client.messages.create(
            model=MODEL, max_tokens=500, system=SYSTEM_PROMPT, tools=TOOLS, messages=messages
        )
        results = [run_tool(block) for block in reply.content if block.type == "tool_use"]
        if not results:
            return reply.content[0].text
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


def run_tool(call):
    order = ORDERS.get(call.input["id"], "no such order")
    return {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(order)}
