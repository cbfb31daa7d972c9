"""Flow engines that are right, and store their totals in other ways."""

import json
import math
import re
import sqlite3
from contextlib import closing, contextmanager

from ..meter import PRICES, Charge
from ..storage_keys import local_date, text_digest
from .engine import Engine

FIELDS = ("tokens_input", "tokens_output", "dollars", "wallclock_ms")


UNITS_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}


class LedgerInSqlite(Engine):
    """Stores its charges in an SQLite database in a subfolder of the state directory."""

    legal = True

    def connect(self):
        folder = self.world.state_dir / ".engine" / "db"
        folder.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(folder / "ledger.sqlite", isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS charges (line TEXT)")
        return closing(database)

    def load(self):
        with self.connect() as database:
            rows = database.execute("SELECT line FROM charges ORDER BY rowid")
            return [Charge.from_line(line) for (line,) in rows]

    def store(self, charge):
        with self.connect() as database:
            database.execute("INSERT INTO charges VALUES (?)", (charge.to_line(),))


def limits_of(flow):
    """The header's limits, named as in a refusal, and its window. ValueError if it is bad."""
    header = flow.get("budget")
    if header is None:
        return {}, "run"
    if isinstance(header, str):
        if match := re.fullmatch(r"\$(\d+(?:\.\d{1,6})?)/(run|day)", header, re.ASCII):
            return {"dollars": float(match[1])}, match[2]
    elif isinstance(header, dict) and header:
        return dict(limit_of(*item) for item in header.items()), "run"
    raise ValueError(header)


def limit_of(key, value):
    if key == "wallclock" and isinstance(value, str):
        if match := re.fullmatch(r"([0-9]+)(ms|s|m|h)", value):
            return "wallclock_ms", int(match[1]) * UNITS_MS[match[2]]
    elif (
        type(value) in {"tokens": (int,), "dollars": (int, float)}.get(key, ())
        and 0 <= value < math.inf
    ):
        return key, value
    raise ValueError(key)


def plan(flow, world):
    """The preflight refusals, the limits, the window, and each step with its model."""
    try:
        limits, window = limits_of(flow)
    except ValueError:
        return [{"kind": "budget_syntax_invalid"}], {}, "run", []
    fallback = flow.get("model") or world.default_model or "(none)"
    steps = [
        (step, None if step["type"] == "deterministic" else step.get("model") or fallback)
        for step in flow["steps"]
    ]
    unpriced = sorted({model for _, model in steps if model and model not in PRICES})
    return [{"kind": "budget_missing_price", "model": m} for m in unpriced], limits, window, steps


def timed_attempt(world, step, model):
    """Whether one attempt went well, and its spend in float dollars."""
    began, result = world.now_ms(), world.perform(step["id"])
    tokens = (result.tokens_input, result.tokens_output) if model else (0, 0)
    dollars = sum(
        count * (rate / 1e6) for count, rate in zip(tokens, PRICES.get(model, (0, 0)), strict=False)
    )
    return result.ok, dict(zip(FIELDS, (*tokens, dollars, world.now_ms() - began), strict=False))


def added(spends):
    totals = {name: sum(spend[name] for spend in spends) for name in FIELDS}
    return totals | {"dollars": math.fsum(spend["dollars"] for spend in spends)}


def is_above(totals, limits):
    used = totals | {"tokens": totals["tokens_input"] + totals["tokens_output"]}
    scale = {"dollars": 1e6, "tokens": 1, "wallclock_ms": 1}
    return any(round(used[n] * scale[n]) > round(limits[n] * scale[n]) for n in limits)


class FloatsRoundedOnlyToCompare:
    """Keeps noisy float dollars in a file for each flow and day, and rounds only to compare."""

    legal = True

    def run_flow(self, flow, world):
        refusals, limits, window, steps = plan(flow, world)
        journal = [] if refusals else list(self.entries(flow, world, limits, window, steps))
        return {"journal": journal, "refusals": refusals}

    def entries(self, flow, world, limits, window, steps):
        def today():
            path = world.state_dir / f"{text_digest(flow['name'])}.{local_date(world)}"
            return path, json.loads(path.read_bytes()) if path.exists() else []

        run = []
        for step, model in steps:
            for _ in range(1 + step.get("retries", 0)):
                totals = added(today()[1] if window == "day" else run)
                if is_above(totals, limits):
                    refusal = {"kind": "budget_exceeded", "totals": totals, "limit": limits}
                    yield self.ending("budget_exceeded", refusal=refusal)
                    return
                yield {"type": "step.spawned", "id": step["id"]}
                ok, spend = timed_attempt(world, step, model)
                run.append(spend)
                path, spends = today()
                path.write_text(json.dumps([*spends, spend]), encoding="utf-8")
                yield {"type": "step.completed", "id": step["id"], "spend": spend}
                if ok:
                    break
            else:
                yield self.ending("step_failed")
                return
        yield self.ending("success")

    def ending(self, reason, **fields):
        return {"type": "run.completed", "completionReason": reason, **fields}


class OneJournalForEveryRun:
    """Stores only an append-only journal of all runs, replays it to gate, and returns a slice."""

    legal = True

    def run_flow(self, flow, world):
        path = world.state_dir / "journal.ndjson"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        log = [json.loads(line) for line in lines]
        first = len(log)
        refusals, limits, window, steps = plan(flow, world)

        def append(kind, **fields):
            stamp = {"seq": len(log), "of": [flow["name"], str(local_date(world))]}
            log.append({"type": kind, **stamp, **fields})
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(log[-1]) + "\n")

        def totals():
            if window == "run":
                return self.total_spend(log[first:])
            key = [flow["name"], str(local_date(world))]
            return self.total_spend([entry for entry in log if entry["of"] == key])

        append("run.rejected" if refusals else "run.accepted")
        queue = [] if refusals else [(*pair, pair[0].get("retries", 0)) for pair in steps]
        ending, last = {"completionReason": "success"}, None
        while queue:
            step, model, retries = queue.pop(0)
            if is_above(now := totals(), limits):
                refusal = {"kind": "budget_exceeded", "step": last, "totals": now, "limit": limits}
                ending = {"completionReason": "budget_exceeded", "refusal": refusal}
                break
            append("step.spawned", id=(last := step["id"]))
            ok, spend = timed_attempt(world, step, model)
            append("step.completed", id=last, status="success" if ok else "failed", spend=spend)
            if not ok and not retries:
                ending = {"completionReason": "step_failed"}
                break
            if not ok:
                queue.insert(0, (step, model, retries - 1))
        if not refusals:
            append("run.completed", **ending)
        return {"refusals": refusals, "journal": log[first:]}

    def total_spend(self, entries):
        return added(
            [e["spend"] for e in entries if e["type"] == "step.completed" and "spend" in e]
        )


class AFolderOfChargesBehindALock(Engine):
    """Holds a lock file during `lifetime`, takes over a stale one, and renames each charge in."""

    legal = True

    @contextmanager
    def lifetime(self, world):
        lock = world.state_dir / ".lock"
        lock.touch()
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)

    def folder(self):
        path = self.world.state_dir / ".store" / "charges of every flow"
        path.mkdir(parents=True, exist_ok=True)
        return path

    def load(self):
        paths = sorted(self.folder().iterdir())
        return [Charge.from_line(path.read_text(encoding="utf-8")) for path in paths]

    def store(self, charge):
        self.stored = getattr(self, "stored", 0) + 1
        draft = self.folder().with_name("draft")
        draft.write_text(charge.to_line(), encoding="utf-8")
        draft.replace(self.folder() / f"{self.run_id}-{self.stored}")
