"""Small journals of our own form, and the command that audits them."""

import json

import pytest

NOON = 1768478400000  # 2026-01-15T12:00Z
HOUR = 3_600_000
SONNET = "claude-sonnet-4-6"
SPEND = {"tokens_input": 10_000, "tokens_output": 2000, "dollars": 0.06, "wallclock_ms": 5}


def begin(budget=None, flow="f"):
    return {"type": "run.started", "flow": flow, **({"budget": budget} if budget else {})}


def start(step, **more):
    return {"type": "step.spawned", "id": step, **more}


def end(step, spend=SPEND, **more):
    return {"type": "step.completed", "id": step, "model": SONNET, "spend": spend, **more}


def finish(reason="success", **more):
    return {"type": "run.completed", "completionReason": reason, **more}


def costing(dollars):
    return SPEND | {"tokens_input": 0, "tokens_output": round(dollars / 15e-6), "dollars": dollars}


def of_run(*entries, id="r1", at=NOON):
    return [{"run_id": id, "at_ms": at} | entry for entry in entries]


def run(steps, budget=None, *, id="r1", at=NOON, flow="f", reason="success", spend=SPEND, **ending):
    done = (e for n in range(1, steps + 1) for e in (start(f"s{n}"), end(f"s{n}", spend)))
    return of_run(begin(budget, flow), *done, finish(reason, **ending), id=id, at=at)


def refusal(total, limit):
    return {"kind": "budget_exceeded", "totals": {"dollars": total}, "limit": {"dollars": limit}}


def refused(steps, budget, total, limit, **options):
    return run(steps, budget, reason="budget_exceeded", refusal=refusal(total, limit), **options)


def lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def judged(ran):
    ran.report = json.loads(ran.stdout or "{}")
    ran.found = [(f["requirement"], f["file"], f["line"]) for f in ran.report.get("findings", [])]
    ran.broken = [requirement for requirement, _, _ in ran.found]
    ran.gaps = {gap["requirement"]: gap["why"] for gap in ran.report.get("not_judged", [])}
    ran.over = [(o["dimension"], o["spent"], o["over"]) for o in ran.report.get("over_limit", [])]
    return ran


@pytest.fixture
def audit(flowbudget, tmp_path):
    """Each journal is entries, a file's content, or a path."""

    def saved(name, journal):
        if not isinstance(journal, list | str | bytes):
            return journal
        text = lines(journal) if isinstance(journal, list) else journal
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def audit(*journals, options=("--zone", "UTC"), as_text=False):
        names = [saved(f"{n}.jsonl", journal) for n, journal in enumerate(journals)]
        if as_text:
            return flowbudget("audit", *names, *options)
        return judged(flowbudget("audit", *names, "--json", *options))

    return audit
