"""A flow engine that runs as a daemon: `python daemon.py JOURNAL`.

Each line of stdin is a request, `{"flow": ..., "default_model": ...}`, in which every step has an
`argv`. Each line of stdout is an answer, `{"refusals": [...], "journal": [...]}`. It exits when
stdin closes. The clock is the real one, and the day is the local one: `TZ` sets the zone.
It needs a POSIX system.
"""

import json
import os
import re
import sys
import time

# Dollars per million tokens, which is also microdollars per token: (input, output).
PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (5, 20),
}
UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
CLAUDE_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
INFINITY = float("inf")


class Engine:
    def __init__(self, file):
        """`file` is the journal, open for reading and appending."""
        file.seek(0)
        self._file = file
        self._entries = [json.loads(line) for line in file]

    def run(self, flow, default_model):
        limit = parse_header(flow["budget"]) if "budget" in flow else {"window": "run"}
        fallback = flow.get("model", default_model)
        steps = [{"model": fallback, "retries": 0} | step for step in flow["steps"]]
        if refusals := preflight(limit, steps):
            return {"refusals": refusals, "journal": []}
        first = len(self._entries)
        self._write("run.started", flow=flow["name"])
        self._write("run.completed", **self._run_steps(flow["name"], steps, limit, first))
        return {"refusals": [], "journal": self._entries[first:]}

    def _run_steps(self, name, steps, limit, first):
        last_step = None
        for step in steps:
            for attempt in range(1, step["retries"] + 2):
                window = self._today(name) if limit["window"] == "day" else self._entries[first:]
                if refusal := gate(total_spend(window), limit, last_step):
                    return {"completionReason": "budget_exceeded", "refusal": refusal}
                which = {"flow": name, "id": step["id"], "attempt": attempt}
                self._write("step.spawned", **which)
                status, spend = perform(step)
                self._write("step.completed", **which, status=status, spend=spend)
                last_step = step["id"]
                if status == "success":
                    break
            else:
                return {"completionReason": "step_failed"}
        return {"completionReason": "success"}

    def _today(self, name):
        today = time.localtime()[:3]
        return [
            entry
            for entry in self._entries
            if entry.get("flow") == name and time.localtime(entry["at_ms"] // 1000)[:3] == today
        ]

    def _write(self, kind, **fields):
        self._entries.append({"type": kind, "at_ms": time.time_ns() // 10**6, **fields})
        print(json.dumps(self._entries[-1]), file=self._file, flush=True)


def parse_header(header):
    """The window, and whichever of dollars, tokens and wallclock_ms are limited; or None."""
    if isinstance(header, str):
        match = re.fullmatch(r"\$([0-9]+(?:\.[0-9]{1,6})?)/(run|day)", header)
        return match and {"window": match[2], "dollars": float(match[1])}
    if not isinstance(header, dict) or not header:
        return None
    limit = {"window": "run"}
    for key, value in header.items():
        number_types = {"dollars": (int, float), "tokens": (int,)}.get(key, ())
        if type(value) in number_types and 0 <= value < INFINITY:
            limit[key] = value
        elif key == "wallclock" and (match := re.fullmatch("([0-9]+)(ms|s|m|h)", str(value))):
            limit["wallclock_ms"] = int(match[1]) * UNIT_MS[match[2]]
        else:
            return None
    return limit


def preflight(limit, steps):
    if limit is None:
        return [{"kind": "budget_syntax_invalid"}]
    models = dict.fromkeys(step["model"] for step in steps if step["type"] != "deterministic")
    return [{"kind": "budget_missing_price", "model": m} for m in models if m not in PRICES]


def gate(totals, limit, last_step):
    """A refusal, or None. A total equal to its limit goes on."""
    if (
        ("dollars" in limit and microdollars(totals["dollars"]) > microdollars(limit["dollars"]))
        or totals["tokens_input"] + totals["tokens_output"] > limit.get("tokens", INFINITY)
        or totals["wallclock_ms"] > limit.get("wallclock_ms", INFINITY)
    ):
        return {"kind": "budget_exceeded", "step": last_step, "totals": totals, "limit": limit}
    return None


def perform(step):
    """One attempt: its status and its spend. An attempt that fails has still used its tokens."""
    started_ns = time.monotonic_ns()
    failed, output = run_child(step["argv"])
    wallclock_ms = (time.monotonic_ns() - started_ns) // 10**6
    tokens = prices = (0, 0)
    if step["type"] != "deterministic":
        cli = "claude" if step["model"].startswith("claude") else "codex"
        tokens, prices = read_usage(cli, output), PRICES[step["model"]]
    return "failed" if failed else "success", {
        "tokens_input": tokens[0],
        "tokens_output": tokens[1],
        "dollars": (tokens[0] * prices[0] + tokens[1] * prices[1]) / 10**6,
        "wallclock_ms": wallclock_ms,
    }


def run_child(argv):
    """Whether it failed, and its stdout. Importing `subprocess` would slow every start by half."""
    reader, writer = os.pipe()
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, writer, 1),
    ]
    pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=streams)
    os.close(writer)
    with open(reader, encoding="utf-8") as stdout:
        output = stdout.read()
    return os.waitpid(pid, 0)[1] != 0, output


def read_usage(cli, output):
    """Input and output tokens. Claude counts cached input beside its input, Codex inside it."""
    counts = []
    for event in map(json.loads, output.strip().split("\n")):  # splitlines also cuts at U+2028.
        if cli == "claude" and event["type"] == "result":
            # Unlike `usage`, `modelUsage` covers subagents.
            for usage in event["modelUsage"].values():
                counts.append((sum(usage[key] for key in CLAUDE_INPUTS), usage["outputTokens"]))
        elif cli == "codex" and event["type"] == "turn.completed":
            counts.append((event["usage"]["input_tokens"], event["usage"]["output_tokens"]))
    return sum(count[0] for count in counts), sum(count[1] for count in counts)


def total_spend(entries):
    spends = [e["spend"] for e in entries if e["type"] == "step.completed" and "spend" in e]
    totals = {
        field: sum(spend[field] for spend in spends)
        for field in ("tokens_input", "tokens_output", "wallclock_ms")
    }
    return totals | {"dollars": sum(microdollars(spend["dollars"]) for spend in spends) / 10**6}


def microdollars(dollars):
    return round(dollars * 10**6)


if __name__ == "__main__":
    with open(sys.argv[1], "a+", encoding="utf-8") as journal:
        engine = Engine(journal)
        for line in sys.stdin:
            print(json.dumps(engine.run(**json.loads(line))), flush=True)
