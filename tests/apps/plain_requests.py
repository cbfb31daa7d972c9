"""Requests to the fixture's provider that need no SDK."""

import json
import os
import urllib.error
import urllib.request


def ask(prompt="Hello", model="gpt-4o", route="/chat/completions", **more):
    """The reply's body, or the status of an error."""
    body = {"model": model, "messages": [{"role": "user", "content": prompt}]} | more
    url = os.environ["OPENAI_BASE_URL"] + route
    try:
        with urllib.request.build_opener().open(url, json.dumps(body).encode(), 30) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def text_of(reply):
    return reply["choices"][0]["message"]["content"]


def steps(journal):
    return [entry for entry in journal if entry["type"] == "step.completed"]
