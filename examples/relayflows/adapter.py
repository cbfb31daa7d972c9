"""pytest flowbudget/ --flowbudget-impl=examples/relayflows/adapter.py, after set_up.sh"""

import json
import os
import shlex
import tempfile

import relayflows

features = {"parallel"}
unsupported = {"clock"}
day_window = "utc"
prices = {"claude-sonnet-4-6": (3, 15), "claude-opus-4-7": (15, 75), "claude-opus-5": (5, 25)}
prices |= {"codex-medium": (2, 8), "codex-large": (5, 20)}
_TYPES = {"run.spawned": "run.started", "step.attempt.started": "step.spawned"}


def lifetime(world):
    return relayflows.daemon(world.state_dir)


def run_flow(flow, world):
    steps, before = [], []
    for step in flow["steps"]:
        command = shlex.join(world.command(step["id"]))
        work = {"type": "deterministic", "command": command}
        if step["type"] != "deterministic":  # Its `llm` steps need a worker that is not bundled.
            model = step.get("model") or flow.get("model") or world.default_model
            cli = "claude" if model.startswith("claude") else "codex"
            work = {"type": "agent", "cli": cli, "model": model, "instruction": command}
            work["cwd"] = tempfile.mkdtemp(dir=os.getcwd())  # Agents in one folder take turns.
        work["maxIterations"] = step.get("retries", 0) + 1
        steps.append({"id": step["id"], "dependsOn": step.get("needs", before), **work})
        before = [step["id"]]
    header = {key: flow[key] for key in ("name", "budget") if key in flow}
    spec = world.state_dir / "flow.json"
    spec.write_text(json.dumps({"version": "0.1.0", **header, "steps": steps}))
    return _flows(world, "run", spec)


def resume_flow(flow, world):
    return _flows(world, "resume", relayflows.last_unfinished(world.state_dir, flow["name"]))


def _flows(world, *arguments):
    probed = world.state_dir / "probed"
    probed.write_text("")
    report = relayflows.flows(world.state_dir, *arguments)
    for model in probed.read_text().splitlines():
        world.probe(model)
    rows = relayflows.journal(world.state_dir, report["runId"]) if "runId" in report else []
    refusals = [each for each in report["diagnostics"] if each["severity"] == "refusal"]
    return {"refusals": refusals, "journal": [_entry(*row) for row in rows]}


def _entry(entry_type, step_id, attempt, at_ms, payload):
    entry = {**payload, "type": _TYPES.get(entry_type, entry_type), "at_ms": at_ms}
    if entry_type == "step.completed":
        entry["status"] = "success" if payload["completionReason"] == "success" else "failed"
    return entry | ({"id": step_id, "attempt": attempt} if step_id else {})
