"""The error of the input estimate, on recorded requests with the usage that their vendor reported.

    python benchmarks/estimate.py REQUESTS.jsonl [--fit]

The source recordings are split in two by a hash of their path. --fit prints the overheads that
suit the first half; the error is always that of families.py as it stands, on the second half.
"""

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from pytest_flowbudget._provider.estimate import input_tokens
from pytest_flowbudget._provider.families import rules_for
from pytest_flowbudget._provider.incoming import Incoming
from pytest_flowbudget._provider.routing import find_api

FAMILIES = {"GPT": ("gpt", "o1", "o3", "o4"), "Claude": ("claude",), "Gemini": ("gemini",)}
LEFT_OUT = {"file", "image", "server_tools", "stored_state"}
STEPS = {"tool_rate": 0.02, "per_request": 1, "per_message": 1, "per_result": 2}


def recordings(path):
    """Each as its family, its half, its prompt and its true input."""
    for row in map(json.loads, Path(path).read_text("utf-8").splitlines()):
        url, content = urlsplit(row["url"]), json.dumps(row["request"]).encode()
        incoming = Incoming("POST", url.hostname, url.path, {}, content)
        found = find_api(incoming)
        family = next((f for f, n in FAMILIES.items() if any(w in row["model"] for w in n)), None)
        if found and family and row["usage"]["input"] and not LEFT_OUT & set(row["features"]):
            api, route = found
            half = hashlib.sha256(row["path"].encode()).digest()[0] % 2
            yield family, half, api.read(incoming, route), row["usage"]["input"]


def errors(rows, shifts=None):
    for prompt, true in rows:
        rules = rules_for(prompt.model)
        shifted = {name: getattr(rules, name) + shift for name, shift in (shifts or {}).items()}
        yield abs(input_tokens(prompt, replace(rules, **shifted)) - true) / true


def fit(rows):
    """What to add to each overhead, by coordinate descent on the mean error, capped at a half."""

    def loss(shifts):
        return sum(min(error, 0.5) for error in errors(rows, shifts))

    shifts = dict.fromkeys(STEPS, 0)
    for _ in range(4):
        for name, step in STEPS.items():
            tries = (shifts | {name: round(shifts[name] + n * step, 2)} for n in range(-8, 9))
            shifts = min(tries, key=loss)
    return shifts


if __name__ == "__main__":
    everything = list(recordings(sys.argv[1]))
    for family in FAMILIES:
        first, second = ([r[2:] for r in everything if r[:2] == (family, n)] for n in (0, 1))
        if "--fit" in sys.argv:
            print(f"{family}: on {len(first)} requests, add {fit(first)}")
        else:
            print(f"{family}: median error {median(errors(second)):.1%} on {len(second)} requests")
