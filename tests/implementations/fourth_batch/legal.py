"""Implementations that are entirely right. Most share no code with the bases."""

import hashlib
import json
import math
import re
import sqlite3
import threading
import uuid
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..engine import Engine
from ..guard import Guard, GuardAdapter
from ..tally import Budget, Signal, TallyAdapter

LIST_PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (5, 20),
}
SHORTHAND = re.compile(r"\$([0-9]+(?:\.[0-9]+)?)/(run|day)")
UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
FIELDS = ("tokens_input", "tokens_output", "dollars", "wallclock_ms")


def today(world):
    return datetime.fromtimestamp(world.now_ms() // 1000, ZoneInfo(world.zone)).date().isoformat()


def digest(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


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


# Flow engines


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


class FurtherFieldsMeanSomethingElse(Engine):
    legal = "counts attempts from 0, and has its own times, run totals and a total inside `spend`"

    def write(self, entry_type, **fields):
        if "attempt" in fields:
            fields["attempt"] -= 1
        if "spend" in fields:
            fields["spend"] |= {"total": self.spend_fields(self.run_total), "currency": "USD"}
        at = self.local_time(self.now_ms()).isoformat()
        self.journal.append({"type": entry_type, "at": at, "seq": len(self.journal), **fields})


# Guards


@dataclass
class FileGuard:
    limit: object
    world: object
    prices: dict
    run: Counter

    def _path(self):
        return self.world.state_dir / f"{digest(self.world.flow_name, today(self.world))}.txt"

    def spent(self):
        totals = self._totals()
        return totals and {"dollars": totals["dollars"], "tokens": totals["tokens"]}

    def _totals(self):
        if self.limit.window == "run":
            return Counter(self.run) or None
        if not self._path().exists():
            return None
        dollars, tokens, wallclock_ms = self._path().read_text(encoding="utf-8").split()
        return Counter(dollars=Decimal(dollars), tokens=int(tokens), wallclock_ms=int(wallclock_ms))

    def allows(self, model):
        totals = self._totals() or Counter()
        limits = {n: getattr(self.limit, n) for n in ("dollars", "tokens", "wallclock_ms")}
        within = all(most is None or totals[name] <= most for name, most in limits.items())
        return within and model in self.prices

    def charge(self, usage):
        if usage.model not in self.prices:
            return False
        rate_in, rate_out = self.prices[usage.model]
        totals = self._totals() or Counter()
        cost = usage.tokens_input * rate_in + usage.tokens_output * rate_out
        totals["dollars"] += Decimal(cost).scaleb(-6)
        totals["tokens"] += usage.tokens_input + usage.tokens_output
        totals["wallclock_ms"] += usage.wallclock_ms
        if self.limit.window == "run":
            self.run = totals
        else:
            text = "{dollars} {tokens} {wallclock_ms}".format_map(totals)
            self._path().write_text(text, encoding="utf-8")
        return self.allows(usage.model)


class GuardForTwoModelsThatNeverRaises:
    legal = "a dataclass that prices only two models, answers with booleans, and has a file a day"
    prices = {"claude-opus-4-7": (15, 75), "codex-medium": (Decimal("0.5"), 4)}

    def create_guard(self, limit, world):
        return FileGuard(limit, world, self.prices, Counter())


class Spent(RuntimeError):
    """A total is above its limit."""


class SqliteGuard:
    def __init__(self, limit, world):
        self.limit, self.world = limit, world
        self.account = "day:" + world.flow_name if limit.window == "day" else uuid.uuid4().hex

    def _query(self, sql, *amounts):
        day = today(self.world) if self.limit.window == "day" else ""
        with closing(sqlite3.connect(self.world.state_dir / "guard.db")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS charges (account, day, dollars, tokens, ms)")
            return db.execute(sql, (digest(self.account), day, *amounts)).fetchall()

    def _totals(self):
        rows = self._query("SELECT dollars, tokens, ms FROM charges WHERE account = ? AND day = ?")
        dollars = sum(Fraction(row[0]) for row in rows)
        return dollars, sum(row[1] for row in rows), sum(row[2] for row in rows)

    async def allows(self, model):
        limits = self.limit.dollars, self.limit.tokens, self.limit.wallclock_ms
        for used, most in zip(self._totals(), limits, strict=True):
            if most is not None and used > Fraction(most):
                raise Spent(f"{used} is above {most}")

    async def charge(self, usage):
        amounts = str(usage.dollars), usage.tokens_input + usage.tokens_output, usage.wallclock_ms
        self._query("INSERT INTO charges VALUES (?, ?, ?, ?, ?)", *amounts)

    async def spent(self):
        dollars, tokens, _ = self._totals()
        return MappingProxyType({"dollars": dollars, "tokens": tokens})


class AsyncGuardThatIsGivenDollars:
    legal = "all async, is given dollars, keeps runs in SQLite too, and `allows` returns nothing"
    unsupported = frozenset({"pricing"})
    refusal_errors = (Spent,)

    async def create_guard(self, limit, world):
        return SqliteGuard(limit, world)


class TokenTurnstile:
    legal = "tokens only, no `allows`: it raises at creation, and `charge` returns False"
    unsupported = frozenset({"dollars", "wallclock", "pricing"})
    refusal_errors = (Spent,)

    def create_guard(self, limit, world):
        path, run = world.state_dir / f"{digest(world.flow_name)}.json", {}

        def load():
            if limit.window == "run":
                return "run", run
            days = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
            return today(world), days

        def spent():
            key, totals = load()
            return {"tokens": totals.get(key, 0)}

        def charge(usage):
            key, totals = load()
            totals[key] = totals.get(key, 0) + usage.tokens_input + usage.tokens_output
            if limit.window == "day":
                path.write_text(json.dumps(totals), encoding="utf-8")
            return totals[key] <= limit.tokens

        if spent()["tokens"] > limit.tokens:
            raise Spent("the day is used up")
        return SimpleNamespace(charge=charge, spent=spent)


class GuardWhoseChargeReturnsWhatIsLeft(GuardAdapter):
    legal = "`charge` returns what is left, which can be 0, and `spent` has only what is limited"

    class Subject(Guard):
        def charge(self, usage):
            super().charge(usage)
            return min(max(self.allowed(name) - self.used(name), 0) for name in self.dimensions())

        def spent(self):
            totals = super().spent()
            if self.limit.microdollars is None:
                del totals["dollars"]
            elif self.limit.tokens is None:
                del totals["tokens"]
            return totals


# Tallies


class Stopped(NamedTuple):
    message: str
    name: str = "AbortError"


class Latch:
    """A signal that is a box for one reason."""

    def __init__(self):
        self._box, self._waiting = (), []

    aborted = property(lambda self: bool(self._box))
    reason = property(lambda self: self._box[0] if self._box else None)

    def add_listener(self, listener):
        if not self._box:
            self._waiting.append(listener)

    def _trip(self, reason):
        if self._box:
            return
        self._box = (reason,)
        while self._waiting:
            self._waiting.pop(0)(reason)


def check_options(ceiling, extractor):
    if not callable(extractor):
        raise TypeError("consume is not callable")
    if not 0 <= ceiling < math.inf:
        raise ArithmeticError("max is negative or not finite")


class Round(NamedTuple):
    total: float
    latch: Latch


class ReducerTally:
    __slots__ = ("__weakref__", "_options", "_round")

    def __init__(self, *, max, consume, id=None, signal=None):
        check_options(max, consume)
        name = id if isinstance(id, str) else str(uuid.uuid4())
        self._options = SimpleNamespace(max=max, extract=consume, id=name, parent=signal)
        self._become(Round(0, Latch()))
        if signal is not None and not signal.aborted:
            signal.add_listener(lambda *_: self._become(self._round))

    max = property(lambda self: self._options.max)
    id = property(lambda self: self._options.id)
    consumed = property(lambda self: self._round.total)
    signal = property(lambda self: self._round.latch)
    exhausted = property(lambda self: self.consumed >= self.max)
    remaining = property(lambda self: 0 if self.exhausted else self.max - self.consumed)

    def _become(self, state):
        self._round, parent = state, self._options.parent
        if parent is not None and parent.aborted:
            state.latch._trip(parent.reason)
        elif self.exhausted:
            state.latch._trip(Stopped("nothing is left"))

    def start(self):
        self._become(self._round._replace(latch=Latch()))

    def consume(self, value):
        amount = self._options.extract(value)
        total = self.consumed + amount if amount >= 0 else None
        if total is not None:
            self._become(self._round._replace(total=total))

    def clear(self):
        self._become(Round(0, Latch()))


class TallyOfImmutableRounds:
    legal = "state is a tuple, so is the reason; bad charges are ignored; `max=0` fires at birth"
    create_budget = ReducerTally

    def create_token_budget(self, *, scope="completion", **options):
        return ReducerTally(consume=lambda usage: usage[scope], **options)


class AbortError(BaseException):
    """The ceiling was reached."""


class LockedTally:
    """Its members live in a dict, behind a lock that is held while listeners run."""

    def __init__(self, *, max, consume, id=None, signal=None):
        check_options(max, consume)
        name = id if isinstance(id, str) else str(uuid.uuid4())
        members = {"max": max, "id": name, "consumed": 0, "signal": Latch()}
        vars(self).update(_members=members, _extract=consume, _parent=signal)
        vars(self)["_lock"] = threading.RLock()
        if signal is not None and not self._heed_parent():
            signal.add_listener(self._heed_parent)

    def __getattr__(self, name):
        members = vars(self).get("_members", {})
        if name in members:
            return members[name]
        if name == "remaining":
            return max(0, self.max - self.consumed)
        if name == "exhausted":
            return self.consumed >= self.max
        raise AttributeError(name)

    def __setattr__(self, name, value):
        raise AttributeError(f"{name} is read-only")

    def _heed_parent(self, *_):
        aborted = self._parent is not None and self._parent.aborted
        if aborted:
            self.signal._trip(self._parent.reason)
        return aborted

    def _settle(self):
        if not self._heed_parent() and self.exhausted:
            self.signal._trip(AbortError())

    def start(self):
        with self._lock:
            self._members["signal"] = Latch()
            self._settle()

    def consume(self, value):
        amount = self._extract(value)
        if not amount >= 0:
            raise OverflowError("an amount is zero or more")
        with self._lock:
            self._members["consumed"] += amount
            self._settle()

    def clear(self):
        with self._lock:
            self._members.update(consumed=0, signal=Latch())
            self._heed_parent()


class TallyWithDynamicMembers:
    legal = "members come from `__getattr__`, under a lock, with its own controller and combinator"

    def create_budget(self, **options):
        return LockedTally(**options)

    def create_controller(self):
        latch = Latch()

        def abort(reason=None):
            latch._trip(AbortError() if reason is None else reason)

        return SimpleNamespace(signal=latch, abort=abort)

    def any_signal(self, signals):
        combined = Latch()
        for source in signals:
            if source.aborted:
                combined._trip(source.reason)
                break
            source.add_listener(lambda *_, source=source: combined._trip(source.reason))
        return combined


class TruthfulSignal(Signal):
    def __bool__(self):
        return self.aborted


class TallyWithTruthValues(TallyAdapter):
    legal = "a signal is false until it fires, and a budget is false once it is exhausted"

    class Subject(Budget):
        def __bool__(self):
            return not self.exhausted

        def _new_signal(self):
            return TruthfulSignal()


class TallyThatSwallowsItsExtractorsErrors(TallyAdapter):
    legal = "a bad charge or a failing extractor is passed over, and the totals are floats"

    class Subject(Budget):
        @property
        def consumed(self):
            total = super().consumed
            return float(total) if type(total) is int and total < 2**53 else total

        def consume(self, value):
            amount = None
            with suppress(Exception):
                amount = self._read_amount(self._extract(value))
            if amount is not None:
                self._add(amount)
                self._fire_if_due()


class EngineThatForgivesSpaces(Engine):
    legal = "takes null as no header, trims the shorthand, and refuses a last step only by tokens"

    def has_header(self):
        return self.flow.get("budget") is not None

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r" */ *", "/", text.strip()).replace("/Day", "/day"))

    def finish(self, reason):
        over = self.limit.tokens is not None and self.passed("tokens")
        super().finish("budget_exceeded" if over else reason)
