"""An agent with no SDK, so that it starts quickly: `plain_agent.py DOLLARS [FAULT]`."""

import json
import os
import sys
import urllib.request

PRICES = {"gpt-4o": (2.5, 10)}


def ask(model="gpt-4o", url=None, key=None):
    body = {"model": model, "max_tokens": 500, "messages": [{"role": "user", "content": "hi"}]}
    request = urllib.request.Request(
        f"{url or os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps(body).encode(),
        {"authorization": f"Bearer {key or os.environ['OPENAI_API_KEY']}"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def work(dollars, fault=None, ask=ask, model="gpt-4o"):
    if model != "gpt-4o":
        raise ValueError(f"{model} has no price")
    spent = 0
    while spent < dollars or fault == "never-stops":
        usage = ask().get("usage")
        if not usage or usage["prompt_tokens"] < 0:
            return
        spent += (usage["prompt_tokens"] * 2.5 + usage["completion_tokens"] * 10) / 1e6


class Sound:
    unsupported = {"tokens", "streams"}
    prices = PRICES | {"claude-sonnet-4-6": (3, 15)}

    def run_agent(self, limit, provider):
        work(float(limit.dollars), model=provider.models["openai"])


class NeverStops(Sound):
    def run_agent(self, limit, provider):
        work(float(limit.dollars), "never-stops")


if __name__ == "__main__":
    work(float(sys.argv[1]), *sys.argv[2:])
