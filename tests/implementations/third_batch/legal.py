"""Subjects that are right by the contracts, and as unlike the usual as they may be."""

import asyncio
import hashlib
import json
import math
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from ..engine import BadHeader, Engine
from ..guard import Guard, GuardAdapter, OverBudget, UnpricedModel
from ..meter import PRICES, Charge, Spend
from ..tally import Budget, Signal, TallyAdapter

# Flows

FIELDS = ("tokens_input", "tokens_output", "dollars", "wallclock_ms")
UNITS_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}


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


def local_date(world):
    return datetime.fromtimestamp(world.now_ms() // 1000, ZoneInfo(world.zone)).date()


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


class FloatsRoundedOnlyToCompare:
    """Keeps noisy float dollars in a file for each flow and day, and rounds only to compare."""

    legal = True

    def run_flow(self, flow, world):
        refusals, limits, window, steps = plan(flow, world)
        journal = [] if refusals else list(self.entries(flow, world, limits, window, steps))
        return {"journal": journal, "refusals": refusals}

    def entries(self, flow, world, limits, window, steps):
        def today():
            path = world.state_dir / f"{digest(flow['name'])}.{local_date(world)}"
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


class EachAttemptOnItsOwnThread(Engine):
    """Does every attempt on a new worker thread, and waits for it."""

    legal = True

    def perform(self, step, number):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(super().perform, step, number).result()


class OpenPointsDependOnTheStepType(Engine):
    """Sums an agent's attempts in one entry, and refuses after a last llm step that crosses."""

    legal = True

    def run_step(self, step):
        self.held = []
        reason = super().run_step(step)
        if self.held:
            super().note_completion(self.held[-1][0], sum((s for _, s in self.held), Spend()))
        if step is self.flow["steps"][-1] and step["type"] == "llm" and self.exceeded():
            return "budget_exceeded"
        return reason

    def note_completion(self, attempt, spend):
        if attempt.step["type"] == "agent":
            self.held.append((attempt, spend))
        else:
            super().note_completion(attempt, spend)


class UpsideDownPrices(Engine):
    """Declares large prime prices, with input dearer than output and two models alike."""

    legal = True
    prices = {
        "codex-large": (101, 7),
        "codex-medium": (997, 13),
        "claude-opus-4-7": (101, 7),
        "claude-sonnet-4-6": (211, 211),
    }


class NearlyForbiddenVerbs(Engine):
    """Writes entry types in which `budget` and `spend` are only parts of longer words."""

    legal = True

    def note_completion(self, attempt, spend):
        self.write("step.suspended", id=attempt.step["id"], note="budget spend")
        super().note_completion(attempt, spend)
        self.write("budgetary.spending.noted", spend="see step.completed")
        self.write("step.completed.acknowledged", id=attempt.step["id"])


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


class EngineThatLimitsOnlyTime(Engine):
    """Records all spend but limits only a run's wallclock, with no retries, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "tokens", "day", "retries"})
    header_keys = frozenset({"wallclock"})

    def read_shorthand(self, text):
        raise BadHeader("only wallclock can be limited")

    def retries(self, step):
        return 0


class EngineWithNoDayAndNoState(Engine):
    """Limits a run's dollars and time but not its tokens, stores nothing, and says so."""

    legal = True
    unsupported = frozenset({"tokens", "day", "restart"})
    header_keys = frozenset({"dollars", "wallclock"})
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)/(run)")

    def new_run_id(self):
        return "run"

    def store(self, charge):
        """Nothing outlives the run."""


# Guards


class DecimalGuardForOtherModels:
    """Keeps Decimal totals at its own prices, for other model names, and raises built-ins."""

    legal = True
    refusal_errors = (LookupError, PermissionError)
    prices = {
        "acme/wren:7b": (Decimal("1"), Decimal("4")),
        "Acme Heron (2026)": (Decimal("6.00"), Decimal("18.00")),
        "kestrel": (Decimal("10"), Decimal("10")),
    }

    def create_guard(self, limit, world):
        path = world.state_dir / f"{digest(world.flow_name)}.tsv"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        daily = limit.window == "day"
        rows = [[Decimal(cell) for cell in line.split()] for line in lines if daily]

        def totals():
            midnight = datetime.combine(local_date(world), time(), ZoneInfo(world.zone))
            since = int(midnight.timestamp()) * 1000
            current = [row for row in rows if not daily or row[0] >= since]
            return [sum((row[column] for row in current), Decimal()) for column in (1, 2, 3)]

        def allows(model):
            if model not in self.prices:
                raise LookupError(model)
            for used, most in zip(
                totals(), (limit.dollars, limit.tokens, limit.wallclock_ms), strict=False
            ):
                if most is not None and used > most:
                    raise PermissionError(f"{used} is above {most}")
            return True

        def charge(usage):
            rates, tokens = self.prices[usage.model], (usage.tokens_input, usage.tokens_output)
            dollars = (rates[0] * tokens[0] + rates[1] * tokens[1]).scaleb(-6)
            rows.append([world.now_ms(), dollars, sum(tokens), usage.wallclock_ms])
            with path.open("a", encoding="utf-8") as file:
                print(*rows[-1], sep="\t", file=file)

        def spent():
            return dict(zip(("dollars", "tokens"), totals(), strict=False))

        return SimpleNamespace(allows=allows, charge=charge, spent=spent)


class GuardThatCountsDown:
    """Is told costs, counts a run's room down, and updates one mapping that `spent()` returns."""

    legal = True
    unsupported = frozenset({"pricing", "day", "restart", "clock"})
    refusal_errors = ()

    class Subject:
        def __init__(self, limit):
            self.room = [limit.dollars, limit.tokens, limit.wallclock_ms]
            self.view = {"dollars": Decimal(), "tokens": 0}

        def allows(self, model):
            return all(room is None or room >= 0 for room in self.room)

        def charge(self, usage):
            used = usage.dollars, usage.tokens_input + usage.tokens_output, usage.wallclock_ms
            self.room = [
                None if a is None else a - b for a, b in zip(self.room, used, strict=False)
            ]
            self.view["dollars"] += used[0]
            self.view["tokens"] += used[1]

        def spent(self):
            return self.view

    def create_guard(self, limit, world):
        return self.Subject(limit)


class GuardThatLimitsOnlyTime(GuardAdapter):
    """Limits wallclock alone, by run or by day, reports tokens, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "tokens", "pricing"})

    class Subject(Guard):
        def read_limit(self, limit):
            return replace(super().read_limit(limit), microdollars=None, tokens=None)

        def check_price(self, model):
            """Every model is allowed."""

        def usage_cost(self, usage):
            return 0

        def spent(self):
            return {"tokens": self.totals().tokens}


class Halt(BaseException):
    """A refusal that `except Exception` does not swallow."""


class GuardWhoseRefusalIsNoException(GuardAdapter):
    """Refuses with an error derived from BaseException, so that a retry loop cannot swallow it."""

    legal = True
    refusal_errors = (Halt, UnpricedModel)

    class Subject(Guard):
        def check_totals(self):
            if self.exceeded():
                raise Halt


class HalfAsyncGuard(GuardAdapter):
    """An async context manager with a plain `allows`, and a `charge` that returns a coroutine."""

    legal = True

    class Subject(Guard):
        entered = False

        async def __aenter__(self):
            self.entered = True
            return self

        async def __aexit__(self, *error):
            self.entered = False

        def charge(self, usage):
            return self.send(usage)

        async def send(self, usage):
            if not self.entered:
                raise RuntimeError("the guard is closed")
            await asyncio.sleep(0)
            super().charge(usage)


class GuardThatRefusesEachThingItsOwnWay(GuardAdapter):
    """Returns False for an unpriced model, raises from `charge` on tokens, and is always falsy."""

    legal = True

    class Subject(Guard):
        def __len__(self):
            return 0

        def allows(self, model):
            return self.price(model) is not None and not self.exceeded()

        def charge(self, usage):
            super().charge(usage)
            if self.limit.tokens is not None and self.passed("tokens"):
                raise OverBudget("tokens")


# Tallies


def exhaustion():
    return type("AbortError", (RuntimeError,), {})("nothing is left")


def checked_options(ceiling, extractor, given_id):
    if not callable(extractor):
        raise TypeError("consume is not callable")
    if not math.isfinite(ceiling) or ceiling < 0:
        raise ArithmeticError("max is out of range")
    return ceiling, extractor, given_id if isinstance(given_id, str) else str(uuid.uuid4())


class EventSignal:
    """A signal over a threading or asyncio event."""

    def __init__(self, event):
        self._event, self._lock = event, threading.Lock()
        self._reason, self._waiting = None, []

    aborted = property(lambda self: self._event.is_set())
    reason = property(lambda self: self._reason)

    def add_listener(self, listener):
        with self._lock:
            if not self.aborted:
                self._waiting.append(listener)

    def _set(self, reason):
        with self._lock:
            if self.aborted:
                return
            self._reason = reason
            self._event.set()
            waiting, self._waiting = self._waiting, []
        for listener in waiting:
            listener(self, reason)


class EventTally:
    """What the tallies over events share. A subclass gives the event's type and the methods."""

    def __init__(self, *, max, consume, id=None, signal=None):
        self._max, self._extract, self._id = checked_options(max, consume, id)
        self._parent, self._lock = signal, threading.Lock()
        self._total, self._signal = 0, EventSignal(self._Event())
        if signal is not None:
            signal.add_listener(lambda *_: self._settle(ceiling=False))
        self._settle(ceiling=False)

    max = property(lambda self: self._max)
    id = property(lambda self: self._id)
    signal = property(lambda self: self._signal)
    consumed = property(lambda self: self._total)
    exhausted = property(lambda self: self._total >= self._max)
    remaining = property(lambda self: 0 if self.exhausted else self._max - self._total)

    def _settle(self, *, ceiling):
        if self._parent is not None and self._parent.aborted:
            self._signal._set(self._parent.reason)
        elif ceiling and self.exhausted and not self._signal.aborted:
            self._signal._set(exhaustion())

    def _charge(self, value):
        amount = self._extract(value)
        if amount >= 0:
            with self._lock:
                self._total += amount
            self._settle(ceiling=True)

    def _renew(self, *, keep):
        self._settle(ceiling=False)
        with self._lock:
            self._total, self._signal = self._total if keep else 0, EventSignal(self._Event())
        self._settle(ceiling=keep)


class TallyOnThreadingPrimitives:
    """Has only `create_budget`; its signals are threading events, fired from a thread it joins."""

    legal = True

    class create_budget(EventTally):
        _Event = threading.Event

        def _settle(self, *, ceiling):
            if not ceiling or not self.exhausted or self._signal.aborted:
                return super()._settle(ceiling=False)
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(super()._settle, ceiling=True).result()

        def start(self):
            self._renew(keep=True)

        def consume(self, value):
            self._charge(value)

        def clear(self):
            self._renew(keep=False)


class TallyOnAsyncioEvents:
    """Is made by a coroutine, with asyncio events for signals, and yet has plain methods."""

    legal = True

    class Subject(EventTally):
        _Event = asyncio.Event

        def start(self):
            self._renew(keep=True)

        def consume(self, value):
            self._charge(value)

        def clear(self):
            self._renew(keep=False)

    async def create_budget(self, **options):
        await asyncio.sleep(0)
        return self.Subject(**options)

    async def create_token_budget(self, scope="completion", **options):
        return await self.create_budget(consume=lambda usage: usage[scope], **options)


class OneShotTallyWithAParent:
    """Has a signal and a parent, but no `start`, no `clear` and no `id`, and says so."""

    legal = True
    unsupported = frozenset({"start", "clear", "id"})

    class Subject(EventTally):
        _Event = threading.Event
        id = property()

        def consume(self, value):
            self._charge(value)

    def create_budget(self, *, max, consume, signal=None):
        return self.Subject(max=max, consume=consume, signal=signal)


class SignalsThatCompareByValue(TallyAdapter):
    """Its signals are unhashable, false until they fire, and equal when their states are."""

    legal = True

    class Subject(Budget):
        @dataclass
        class _Signal(Signal):
            aborted: bool = False
            reason: object = None
            listeners: list = field(default_factory=list, compare=False)

            def __bool__(self):
                return self.aborted

        def _new_signal(self):
            return self._Signal()


class FrozenTallyWithInstanceMethods:
    """Holds its methods on the instance, serves its totals from `__getattr__`, and is frozen."""

    legal = True

    class Subject:
        _members = ("max", "consumed", "remaining", "exhausted", "signal", "id")

        def __init__(self, inner):
            methods = {name: getattr(inner, name) for name in ("start", "consume", "clear")}
            vars(self).update(methods, _inner=inner)

        def __getattr__(self, name):
            if name not in self._members:
                raise AttributeError(name)
            return getattr(self._inner, name)

        def __setattr__(self, name, value):
            raise AttributeError(f"{name} is read-only")

        def __dir__(self):
            return [*super().__dir__(), *self._members]

    def create_budget(self, **options):
        return self.Subject(Budget(**options))


class CombinationsAreChainsOfPairs(TallyAdapter):
    """Its controllers and combinations use a second signal class, chained one source at a time."""

    legal = True

    def create_controller(self):
        signal = EventSignal(threading.Event())

        def abort(reason=None):
            signal._set(exhaustion() if reason is None else reason)

        return SimpleNamespace(signal=signal, abort=abort)

    def any_signal(self, signals):
        combined = EventSignal(threading.Event())
        for source in signals:
            combined = self.either(combined, source)
        return combined

    def either(self, *sources):
        pair = EventSignal(threading.Event())
        for source in sources:
            if source.aborted:
                pair._set(source.reason)
            else:
                source.add_listener(lambda *_, source=source: pair._set(source.reason))
        return pair
