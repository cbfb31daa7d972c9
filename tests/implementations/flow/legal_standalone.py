"""Flow engines that are right, and share no code with the base."""

import json
import math
import re
import sqlite3
from contextlib import closing
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

from ..storage_keys import digest, today

LIST_PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (5, 20),
}


SHORTHAND = re.compile(r"\$([0-9]+(?:\.[0-9]+)?)/(run|day)")


UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}


FIELDS = ("tokens_input", "tokens_output", "dollars", "wallclock_ms")


def read_limits(flow, money):
    """The flow's limits and their window, with dollars as `money`. Raises ValueError."""
    if "budget" not in flow:
        return {}, "run"
    header = flow["budget"]
    if isinstance(header, str) and (match := SHORTHAND.fullmatch(header)):
        return {"dollars": money(match[1])}, match[2]
    if not isinstance(header, dict) or not header:
        raise ValueError(f"{header!r} is not a budget")
    limits = {}
    for key, value in header.items():
        if key == "dollars" and type(value) in (int, float) and 0 <= value < math.inf:
            limits[key] = money(str(value))
        elif key == "tokens" and type(value) is int and value >= 0:
            limits[key] = value
        elif key == "wallclock" and isinstance(value, str):
            if not (match := re.fullmatch(r"([0-9]+)(ms|s|m|h)", value)):
                raise ValueError(f"{value!r} is not a duration")
            limits["wallclock_ms"] = int(match[1]) * UNIT_MS[match[2]]
        else:
            raise ValueError(f"{key!r} cannot be {value!r}")
    return limits, "run"


def model_for(step, flow, world):
    if step["type"] == "deterministic":
        return None
    return step.get("model") or flow.get("model") or world.default_model or "unnamed"


def unpriced(flow, world, prices):
    models = {model_for(step, flow, world) for step in flow["steps"]} - {None}
    return [{"kind": "budget_missing_price", "model": m} for m in sorted(models - set(prices))]


def attempt(world, step, model, prices, money):
    """Do one attempt. Gives whether it succeeded, and its spend."""
    before = world.now_ms()
    result = world.perform(step["id"])
    spend = dict.fromkeys(FIELDS, 0) | {"wallclock_ms": world.now_ms() - before}
    if model is not None:
        rate_in, rate_out = (money(str(rate)) for rate in prices[model])
        cost = result.tokens_input * rate_in + result.tokens_output * rate_out
        spend["tokens_input"], spend["tokens_output"] = result.tokens_input, result.tokens_output
        spend["dollars"] = cost / 1_000_000
    return result.ok, spend


def add_up(spends):
    spends = list(spends)
    return {name: sum(spend[name] for spend in spends) for name in FIELDS}


def crossed(totals, limits):
    used = totals | {"tokens": totals["tokens_input"] + totals["tokens_output"]}
    return {name: limit for name, limit in limits.items() if used[name] > limit}


def plain(amounts):
    return {name: float(value) if name == "dollars" else value for name, value in amounts.items()}


class DecimalEngineWithAFileForEachDay:
    legal = "Decimal money, summed attempts, only the owed fields, and any crossing is a refusal"

    def run_flow(self, flow, world):
        refusals = unpriced(flow, world, LIST_PRICES)[-1:]
        try:
            limits, window = read_limits(flow, Decimal)
        except ValueError:
            refusals.append({"kind": "budget_syntax_invalid"})
        if refusals:
            return {"refusals": refusals, "journal": []}
        journal, run = [], add_up([])

        def path():
            return world.state_dir / digest(flow["name"], today(world))

        def totals():
            if window == "run":
                return run
            if not path().exists():
                return add_up([])
            stored = json.loads(path().read_text(encoding="utf-8"))
            return stored | {"dollars": Decimal(stored["dollars"])}

        reason = "success"
        for step in flow["steps"]:
            model, spends, ok = model_for(step, flow, world), [], False
            while not ok and len(spends) <= step.get("retries", 0):
                if crossed(totals(), limits):
                    break
                if not spends:
                    journal.append({"type": "step.spawned", "id": step["id"]})
                ok, spend = attempt(world, step, model, LIST_PRICES, Decimal)
                spends.append(spend)
                run = add_up([run, spend])
                if window == "day":
                    text = json.dumps(add_up([totals(), spend]), default=str)
                    path().write_text(text, encoding="utf-8")
            if spends:
                summed = plain(add_up(spends))
                journal.append({"type": "step.completed", "id": step["id"], "spend": summed})
            if not ok:
                reason = "step_failed"
                break
        last = {"type": "run.completed", "completionReason": reason}
        if over := crossed(totals(), limits):
            refusal = {"kind": "budget_exceeded", "totals": plain(totals()), "limit": plain(over)}
            last |= {"completionReason": "budget_exceeded", "refusal": refusal}
        return {"refusals": [], "journal": [*journal, last]}


class AsyncFractionEngineOnSqlite:
    legal = "asyncio, Fractions, its own table, and a day that is kept for each header apart"
    prices = MappingProxyType(
        {
            "claude-sonnet-4-6": (Decimal("3.3"), Decimal("16.5")),
            "claude-opus-4-7": (15, 75),
            "codex-medium": (Decimal("1.25"), 10),
            "codex-large": (7, 7),
        }
    )

    async def run_flow(self, flow, world):
        try:
            limits, window = read_limits(flow, Fraction)
        except ValueError as error:
            refusals = [{"kind": "budget_syntax_invalid", "message": str(error)}]
        else:
            refusals = unpriced(flow, world, self.prices)
        if refusals:
            return {"refusals": refusals, "journal": [{"type": "run.rejected"}]}
        where = world.state_dir / "days.db" if window == "day" else ":memory:"
        with closing(sqlite3.connect(where, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS totals (key TEXT PRIMARY KEY, body TEXT)")
            journal = [entry async for entry in self._entries(flow, world, limits, window, db)]
        return {"refusals": [], "journal": journal}

    async def _entries(self, flow, world, limits, window, db):
        def key():
            return digest(flow["name"], flow["budget"], today(world)) if window == "day" else ""

        def totals():
            row = db.execute("SELECT body FROM totals WHERE key = ?", (key(),)).fetchone()
            stored = json.loads(row[0]) if row else add_up([])
            return stored | {"dollars": Fraction(stored["dollars"])}

        previous = None
        for step in flow["steps"]:
            model = model_for(step, flow, world)
            for _ in range(step.get("retries", 0) + 1):
                if crossed(totals(), limits):
                    refusal = {
                        "kind": "budget_exceeded",
                        "step": previous,
                        "totals": plain(totals()),
                        "limit": plain(limits) | {"window": window},
                    }
                    reason = {"completionReason": "budget_exceeded", "refusal": refusal}
                    yield {"type": "run.completed", **reason}
                    return
                yield {"type": "step.spawned", "id": step["id"]}

                ok, spend = attempt(world, step, model, self.prices, Fraction)
                body = json.dumps(add_up([totals(), spend]), default=str)
                db.execute("REPLACE INTO totals VALUES (?, ?)", (key(), body))
                previous, status = step["id"], "success" if ok else "failed"
                fields = {"id": step["id"], "status": status, "spend": plain(spend)}
                yield {"type": "step.completed", **fields}
                if ok:
                    break
            else:
                yield {"type": "run.completed", "completionReason": "step_failed"}
                return
        yield {"type": "run.completed", "completionReason": "success"}


class EngineWhoseJournalIsItsLedger:
    legal = "keeps only a journal, counts an attempt on its first day, and stamps entries by date"

    def total_spend(self, entries):
        return plain(self._sum(entries))

    def _sum(self, entries):
        spends = [e["spend"] for e in entries if e["type"] == "step.completed" and "spend" in e]
        return add_up(spend | {"dollars": Decimal(str(spend["dollars"]))} for spend in spends)

    def run_flow(self, flow, world):
        if refusals := unpriced(flow, world, LIST_PRICES)[:1]:
            return {"refusals": refusals, "journal": []}
        try:
            limits, window = read_limits(flow, Decimal)
        except ValueError:
            return {"refusals": [{"kind": "budget_syntax_invalid"}], "journal": []}
        path = world.state_dir / f"{digest(flow['name'])}.jsonl"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        history, journal = [json.loads(line) for line in lines], []

        def write(entry_type, date, **fields):
            journal.append({"type": entry_type, "date": date, **fields})
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(journal[-1]) + "\n")

        queue = [(step, step.get("retries", 0)) for step in flow["steps"]]
        outcome = {"completionReason": "success"}
        while queue:
            step, retries = queue.pop(0)
            date = today(world)
            same_day = (entry for entry in history + journal if entry["date"] == date)
            totals = self._sum(same_day if window == "day" else journal)
            if crossed(totals, limits):
                refusal = {"totals": plain(totals), "limit": plain(limits)}
                refusal["kind"] = outcome["completionReason"] = "budget_exceeded"
                outcome["refusal"] = refusal
                break
            if model := model_for(step, flow, world):
                world.probe(model)
            write("step.spawned", date, id=step["id"])
            ok, spend = attempt(world, step, model, LIST_PRICES, Decimal)
            write("step.completed", date, id=step["id"], spend=plain(spend))
            if not ok and not retries:
                outcome["completionReason"] = "step_failed"
                break
            if not ok:
                queue.insert(0, (step, retries - 1))
        write("run.completed", today(world), **outcome)
        return {"refusals": [], "journal": journal}


class StatelessEngineWithoutRetriesOrTime:
    legal = "limits dollars and tokens for one run, with no day, no time limit and no retries"
    unsupported = frozenset({"day", "wallclock", "restart", "retries"})

    def run_flow(self, flow, world):
        try:
            limits, window = read_limits(flow, Fraction)
            if window == "day" or "wallclock_ms" in limits:
                raise ValueError("only a run's dollars and tokens can be limited")
        except ValueError as error:
            refusals = [{"kind": "budget_syntax_invalid", "message": str(error)}]
        else:
            refusals = unpriced(flow, world, world.prices)[::-1]
        journal = [] if refusals else list(self._entries(flow, world, limits))
        return {"refusals": refusals, "journal": journal}

    def _entries(self, flow, world, limits):
        totals, outcome = add_up([]), {"completionReason": "success"}
        for step in flow["steps"]:
            yield {"type": "step.spawned", "id": step["id"]}
            ok, spend = attempt(world, step, model_for(step, flow, world), world.prices, Fraction)
            totals = add_up([totals, spend])
            yield {"type": "step.completed", "id": step["id"], "spend": plain(spend)}
            if not ok:
                outcome = {"completionReason": "step_failed"}
                break
            if over := crossed(totals, limits):
                refusal = {"kind": "budget_exceeded", "step": step["id"], "limit": plain(over)}
                refusal["totals"] = plain(totals)
                outcome = {"completionReason": "budget_exceeded", "refusal": refusal}
                break
        yield {"type": "run.completed", **outcome}
