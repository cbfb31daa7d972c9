"""Adapters that are entirely right, in each way that the contracts and the adapter rules allow."""

import asyncio
import contextlib
import contextvars
import math
import re
import time
import weakref
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal

from .engine import BadHeader, Engine
from .guard import Guard, GuardAdapter, OverBudget, UnpricedModel
from .meter import Spend, exact, to_microdollars, volatile_path
from .tally import AbortError, Budget, Signal, TallyAdapter

OWN_PRICES = {
    "claude-sonnet-4-6": (4, 17),
    "claude-opus-4-7": (15, 75),
    "codex-medium": (1, 6),
    "codex-large": (7, 30),
    "house-small": (1, 2),
}
FRACTIONAL_PRICES = {
    "claude-sonnet-4-6": (0.8, 4.4),
    "claude-opus-4-7": (12.5, 62.5),
    "codex-medium": (0.15, 0.6),
    "codex-large": (1.25, 10),
}


def without(cls, *names):
    """A copy of a class that really lacks some members, as a subclass cannot."""
    dropped = {*names, "__dict__", "__weakref__"}
    members = {name: member for name, member in vars(cls).items() if name not in dropped}
    return type(cls.__name__, cls.__bases__, members)


def real_time_ms():
    return time.time_ns() // 1_000_000


# Flows: the points that are left open


class PlainEngine(Engine):
    """Takes the base engine's side of every open point."""

    legal = True


class LastStepCrossingIsRefused(Engine):
    """Ends in `budget_exceeded` when the last step crosses."""

    legal = True

    def run_steps(self):
        reason = super().run_steps()
        return "budget_exceeded" if reason == "success" and self.exceeded() else reason


class FailedCrossingIsRefused(Engine):
    """Ends in `budget_exceeded` when a step's last attempt fails and crosses."""

    legal = True

    def run_steps(self):
        reason = super().run_steps()
        return "budget_exceeded" if reason == "step_failed" and self.exceeded() else reason


class SummedAttempts(Engine):
    """Writes a spawn for each attempt, and one completion for each step, with the sum."""

    legal = True

    def run_step(self, step):
        self.last_attempt, self.step_total = None, Spend()
        reason = super().run_step(step)
        if self.last_attempt:
            super().note_completion(self.last_attempt, self.step_total)
        return reason

    def note_completion(self, attempt, spend):
        self.last_attempt = attempt
        self.step_total += spend


class SummedAttemptsOneSpawn(SummedAttempts):
    """Writes one spawn and one summed completion for each step."""

    legal = True

    def note_spawn(self, step, number):
        if number == 1:
            super().note_spawn(step, number)


class PriceRefusalWins(Engine):
    """Reports only the unpriced model when the header is bad too."""

    legal = True

    def preflight(self):
        return self.price_refusals() or self.header_refusals()


class BothRefusals(Engine):
    """Reports a bad header and an unpriced model together."""

    legal = True

    def preflight(self):
        return self.price_refusals() + self.header_refusals()


class OnlyFirstUnpricedModel(Engine):
    """Names only the first of several unpriced models."""

    legal = True

    def price_refusals(self):
        return super().price_refusals()[:1]


class OnlyLastUnpricedModel(Engine):
    """Names only the last of several unpriced models."""

    legal = True

    def price_refusals(self):
        return super().price_refusals()[-1:]


class RefusesUnusedModels(Engine):
    """Refuses an unpriced flow model or project default that no step uses."""

    legal = True

    def models_to_price(self):
        named = [*self.models_used(), self.flow.get("model"), self.world.default_model]
        return list(dict.fromkeys(filter(None, named)))


class JournalsAPreflightRefusal(Engine):
    """Writes entries, none of them a step's, for a run that is refused at preflight."""

    legal = True

    def note_refused(self, refusals):
        self.note_start()
        self.write("run.rejected", kinds=[refusal["kind"] for refusal in refusals])


class StepCountsOnItsFirstDay(Engine):
    """Counts a step that spans midnight on the day that it started."""

    legal = True

    def booking_time(self, spend):
        return self.now_ms() - spend.wallclock_ms


class OtherHeadersDoNotCount(Engine):
    """Leaves the day's earlier runs out if they had another header."""

    legal = True

    def counts(self, charge):
        return super().counts(charge) and charge.limit == repr(self.limit)


class LenientOnOpenValues(Engine):
    """Takes null as absent, any number of decimals, "1.5h", and a step with no model as free."""

    legal = True
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]+)?)/(run|day)")

    def has_header(self):
        return self.flow.get("budget") is not None

    def read_object(self, header):
        nulls = {key for key in self.header_keys if header.get(key) is None}
        return super().read_object({key: header[key] for key in header if key not in nulls})

    def read_dollars(self, value):
        return to_microdollars(self.read_number(value))

    def read_wallclock(self, value):
        match = isinstance(value, str) and re.fullmatch(r"([0-9]+\.[0-9]+)(ms|s|m|h)", value)
        if match:
            return int(exact(match[1]) * self.units_ms[match[2]])
        return super().read_wallclock(value)

    def price(self, model):
        return (0, 0) if model == "(none)" else super().price(model)


class StrictOnOpenValues(Engine):
    """Refuses 1000.0 tokens, and the wallclock unit "d"."""

    legal = True
    units_ms = {unit: ms for unit, ms in Engine.units_ms.items() if unit != "d"}

    def read_tokens(self, value):
        if isinstance(value, float):
            raise BadHeader("tokens is not an integer")
        return super().read_tokens(value)


class CountsTimeBetweenSteps(Engine):
    """Holds all the time since the run began against the wallclock limit."""

    legal = True

    def totals(self):
        if self.limit.wallclock_ms is None:
            return super().totals()
        return replace(super().totals(), wallclock_ms=self.now_ms() - self.opened_ms)


class OwnPrices(Engine):
    """Declares its own table, with a fifth model."""

    legal = True
    prices = OWN_PRICES


class FractionalPricesUnrounded(Engine):
    """Declares fractional prices, and keeps fractions of a microdollar."""

    legal = True
    prices = FRACTIONAL_PRICES

    def price(self, model):
        return tuple(map(exact, self.prices[model])) if model in self.prices else None


class FractionalPricesRoundedDown(FractionalPricesUnrounded):
    """Rounds a cost down to a microdollar, but never to zero."""

    legal = True

    def cost(self, model, tokens_input, tokens_output):
        cost = super().cost(model, tokens_input, tokens_output)
        return math.floor(cost) or math.ceil(cost)


class FractionalPricesRoundedUp(FractionalPricesUnrounded):
    """Declares its prices as decimals, and rounds a cost up to a microdollar."""

    legal = True
    prices = {
        model: tuple(Decimal(str(rate)) for rate in price)
        for model, price in FRACTIONAL_PRICES.items()
    }

    def cost(self, model, tokens_input, tokens_output):
        return math.ceil(super().cost(model, tokens_input, tokens_output))


class ReadsNearMissesAsMeant(Engine):
    """Reads "$1,000/day", "$20 / day", "$20/Day", "$.50/run", "$1e3/run" and padded headers."""

    legal = True
    near_miss = re.compile(
        r"\s*\$([0-9]{1,3}(?:,[0-9]{3})+|[0-9]*\.[0-9]+|[0-9]+(?:e[0-9])?) */ *((?i:run|day))\s*"
    )

    def read_shorthand(self, text):
        if match := self.near_miss.fullmatch(text):
            text = f"${Decimal(match[1].replace(',', '')):f}/{match[2].lower()}"
        return super().read_shorthand(text)


# Flows: shapes of journal and of adapter


class MinimalJournal(Engine):
    """Writes only the entries and fields that are owed."""

    legal = True
    owed = frozenset({"id", "spend", "completionReason", "refusal"})

    def write(self, entry_type, **fields):
        if entry_type != "run.started":
            owed = {name: value for name, value in fields.items() if name in self.owed}
            self.journal.append({"type": entry_type} | owed)

    def header_refusals(self):
        return [{"kind": refusal["kind"]} for refusal in super().header_refusals()]

    def missing_price(self, model):
        return {"kind": "budget_missing_price", "model": model}

    def refusal(self):
        full = super().refusal()
        crossed = [name.removeprefix("micro") for name in self.dimensions() if self.passed(name)]
        totals = {
            name: amount
            for name, amount in full["totals"].items()
            if name.startswith(tuple(crossed))
        }
        limit = {name: full["limit"][name] for name in crossed}
        return {"kind": "budget_exceeded", "totals": totals, "limit": limit}


class TalkativeJournal(Engine):
    """Adds fields everywhere, and other entry types before, between and after the owed ones."""

    legal = True

    def write(self, entry_type, **fields):
        super().write("run.suspended")
        super().write(entry_type, worker="w1", **fields)
        super().write("step.logged", id=fields.get("id"), text="the budget and the spend")

    def spend_fields(self, spend):
        return super().spend_fields(spend) | {"currency": "USD", "tokens_cached": 0}

    def missing_price(self, model):
        return super().missing_price(model) | {"hint": "add a row to the table"}

    def refusal(self):
        return super().refusal() | {"retryable": False}


class SeveralCompletions(Engine):
    """Writes a provisional `run.completed` before the one that gives the outcome."""

    legal = True

    def finish(self, reason):
        super().finish("success")
        super().finish(reason)


class NeverProbes(Engine):
    """Does not check that a model is reachable."""

    legal = True

    def probe_models(self):
        pass


class OnlyRunFlow:
    """Has `run_flow` and no other member."""

    legal = True

    def run_flow(self, flow, world):
        return Engine().run_flow(flow, world)


class AsyncEngine(Engine):
    """Every member of the adapter is a coroutine function."""

    legal = True

    async def run_flow(self, flow, world):
        await asyncio.sleep(0)
        return super().run_flow(flow, world)

    async def read_usage(self, cli, text):
        return super().read_usage(cli, text)

    async def total_spend(self, entries):
        return super().total_spend(entries)


class EngineWithItsOwnLoop(Engine):
    """A plain `run_flow` that calls `asyncio.run`, which needs no loop to be running."""

    legal = True

    def run_flow(self, flow, world):
        return asyncio.run(AsyncEngine().run_flow(flow, world))


class EngineWithALifetime(Engine):
    """Can store a charge only inside `lifetime`, which holds the ledger open."""

    legal = True

    @contextmanager
    def lifetime(self, world):
        path = world.state_dir / "charges.jsonl"
        with path.open("a", buffering=1, encoding="utf-8") as self.ledger:
            yield

    def store(self, charge):
        self.ledger.write(charge.to_line())


class EngineOnRealTime(Engine):
    """Reads the machine's clock, and says so."""

    legal = True
    unsupported = frozenset({"clock"})

    def now_ms(self):
        return real_time_ms()


class EngineWithoutRestart(Engine):
    """Keeps the day's total only for the life of the process, and says so."""

    legal = True
    unsupported = frozenset({"restart"})

    def ledger_path(self):
        return volatile_path(self.world)


class EngineWithoutRetries(Engine):
    """Makes one attempt of each step, and says so."""

    legal = True
    unsupported = frozenset({"retries"})

    def retries(self, step):
        return 0


class EngineWithTokensOnly(Engine):
    """Refuses every limit but one on a run's tokens, and says so."""

    legal = True
    unsupported = frozenset({"dollars", "wallclock", "day"})
    header_keys = frozenset({"tokens"})

    def read_shorthand(self, text):
        raise BadHeader("only tokens can be limited")


# Guards


class PlainGuard(GuardAdapter):
    """Refuses by raising from `allows`."""

    legal = True


class GuardWithoutAllows(GuardAdapter):
    """Has no `allows`: it refuses from `charge` and from `create_guard`."""

    legal = True

    class Subject(without(Guard, "allows")):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.check_totals()

        def charge(self, usage):
            super().charge(usage)
            self.check_totals()


class GuardThatReturnsFalse(GuardAdapter):
    """Refuses by returning False from `allows`, and never raises."""

    legal = True
    refusal_errors = ()

    class Subject(Guard):
        def allows(self, model):
            with suppress(OverBudget, UnpricedModel):
                return super().allows(model)
            return False


class GuardThatAlsoRaisesFromCharge(GuardAdapter):
    """Books the charge that crosses, then raises from `charge` as well as from `allows`."""

    legal = True

    class Subject(Guard):
        def charge(self, usage):
            super().charge(usage)
            self.check_totals()


class AsyncGuard(GuardAdapter):
    """Every member is a coroutine function, and all must run on one loop."""

    legal = True

    class Subject(Guard):
        def check_loop(self):
            if asyncio.get_running_loop() is not self.loop:
                raise RuntimeError("the guard was made on another loop")

        async def allows(self, model):
            self.check_loop()
            return super().allows(model)

        async def charge(self, usage):
            self.check_loop()
            await asyncio.sleep(0)
            super().charge(usage)

        async def spent(self):
            return super().spent()

    async def create_guard(self, limit, world):
        guard = super().create_guard(limit, world)
        guard.loop = asyncio.get_running_loop()
        return guard


class ContextManagerGuard(GuardAdapter):
    """Takes charges only between being entered and exited."""

    legal = True

    class Subject(Guard):
        entered = False

        def __enter__(self):
            self.entered = True
            return self

        def __exit__(self, *exception):
            self.entered = False

        def charge(self, usage):
            if not self.entered:
                raise RuntimeError("the guard is not entered")
            super().charge(usage)


class GuardWithTokensOnly(GuardAdapter):
    """Limits and reports a run's tokens, and knows nothing of prices."""

    legal = True
    unsupported = frozenset({"dollars", "wallclock", "day", "pricing"})

    class Subject(Guard):
        def price(self, model):
            return 0, 0

        def dimensions(self):
            return ["tokens"]

        def spent(self):
            return {"tokens": self.totals().tokens}


class GuardWithDollarsOnly(GuardAdapter):
    """Limits only dollars, and reports them as a float, or None before the first charge."""

    legal = True
    unsupported = frozenset({"tokens", "wallclock"})

    class Subject(Guard):
        def dimensions(self):
            return ["microdollars"]

        def spent(self):
            return {"dollars": float(super().spent()["dollars"]) if self.charges else None}


class GuardWithoutPricing(GuardAdapter):
    """Is told what each step cost."""

    legal = True
    unsupported = frozenset({"pricing"})

    class Subject(Guard):
        def check_price(self, model):
            pass

        def usage_cost(self, usage):
            return to_microdollars(usage.dollars)


class GuardWithOwnPrices(GuardAdapter):
    """Declares its own table, and takes it back from the world."""

    legal = True
    prices = OWN_PRICES

    class Subject(Guard):
        def price(self, model):
            price = self.world.prices.get(model)
            return price and tuple(map(exact, price))


class GuardThatStopsAtTheLimit(GuardAdapter):
    """Refuses at equality, and says so."""

    legal = True
    stops_at_limit = True

    class Subject(Guard):
        def passed(self, dimension):
            return self.used(dimension) >= self.allowed(dimension)


class GuardCountsAStepOnItsFirstDay(GuardAdapter):
    """Counts a step that spans midnight on the day that it started."""

    legal = True

    class Subject(Guard):
        def booking_time(self, spend):
            return self.now_ms() - spend.wallclock_ms


class GuardOnRealTime(GuardAdapter):
    """Reads the machine's clock, and says so."""

    legal = True
    unsupported = frozenset({"clock"})

    class Subject(Guard):
        def now_ms(self):
            return real_time_ms()


class GuardWithoutRestart(GuardAdapter):
    """Keeps the day's total only for the life of the process, and says so."""

    legal = True
    unsupported = frozenset({"restart"})

    class Subject(Guard):
        def ledger_path(self):
            return volatile_path(self.world)


# Tallies: the points that are left open


class PlainTally(TallyAdapter):
    """Takes the base tally's side of every open point."""

    legal = True


class ZeroMaxFiresFromBirth(TallyAdapter):
    """With `max=0`, the first signal and the one after `clear()` have already fired."""

    legal = True

    class Subject(Budget):
        def __init__(self, **options):
            super().__init__(**options)
            self._fire_if_due()

        def clear(self):
            super().clear()
            self._fire_if_due()


class ParentFiresReplacedSignals(TallyAdapter):
    """A parent's abort also fires the replaced signals that anybody can still observe."""

    legal = True

    class Subject(Budget):
        def __init__(self, **options):
            self._replaced, self._listened_to = weakref.WeakSet(), []
            super().__init__(**options)

        def _renew(self):
            self._replaced.add(self._signal)
            if self._signal.listeners:
                self._listened_to.append(self._signal)
            super()._renew()

        def _on_parent_abort(self):
            super()._on_parent_abort()
            for signal in list(self._replaced):
                signal.fire(self._parent.reason)


class ExhaustionOutranksTheParent(TallyAdapter):
    """When exhausted under an aborted parent, `start()` gives a signal with an `AbortError`."""

    legal = True

    class Subject(Budget):
        def _renew(self):
            super()._renew()
            if self._parent_aborted() and self._consumed and self.exhausted:
                self._signal.reason = AbortError("the budget is exhausted")


class CombinationHearsFirst(TallyAdapter):
    """A combination keeps the first reason even when that source's listener aborts another."""

    legal = True

    def join(self, source, combined):
        if source.aborted or not isinstance(source, Signal):
            super().join(source, combined)
        else:
            source.listeners.insert(0, lambda: combined.fire(source.reason))


class IgnoresBadCharges(TallyAdapter):
    """Drops a negative or NaN amount without raising."""

    legal = True

    class Subject(Budget):
        def consume(self, value):
            amount = self._extract(value)
            if amount >= 0:
                self._add(amount)
                self._fire_if_due()


# Tallies: shapes of adapter


class LazySignal(TallyAdapter):
    """Makes each signal only when it is first read."""

    legal = True

    class Subject(Budget):
        @property
        def signal(self):
            if self._signal is None:
                self._signal = Signal()
                if self._early_reasons:
                    self._signal.fire(self._early_reasons[0])
            return self._signal

        def _new_signal(self):
            self._early_reasons = []

        def _fire(self, reason):
            if self._signal is not None:
                self._signal.fire(reason)
            elif not self._early_reasons:
                self._early_reasons.append(reason)


class AsyncTally(TallyAdapter):
    """The factories and the tally's three methods are coroutine functions."""

    legal = True

    class Subject(Budget):
        async def start(self):
            super().start()

        async def consume(self, value):
            super().consume(value)

        async def clear(self):
            super().clear()

    async def create_budget(self, **options):
        return super().create_budget(**options)

    async def create_token_budget(self, **options):
        return super().create_token_budget(**options)


class ContextManagerTally(TallyAdapter):
    """Takes charges only once it has been entered."""

    legal = True

    class Subject(Budget):
        _entered = False

        def __enter__(self):
            self._entered = True
            return self

        def __exit__(self, *exception):
            pass

        def consume(self, value):
            if not self._entered:
                raise RuntimeError("the tally is not entered")
            super().consume(value)


class WrappedTally:
    """Hands over a wrapper that has methods of its own, and says so."""

    legal = True
    unsupported = frozenset({"unwrapped"})

    class Wrapper:
        __slots__ = ("_inner",)

        def __init__(self, **options):
            self._inner = Budget(**options)

        def __getattr__(self, name):
            return getattr(self._inner, name)

        def unwrap(self):
            return self._inner

        def on(self, listener):
            self._inner.signal.add_listener(listener)

    create_budget = Wrapper


class OnlyCreateBudget:
    """Has `create_budget`, which is the class itself, and no other member."""

    legal = True
    create_budget = Budget


class TallyWithoutSignal:
    """Has no signal, and so no parent."""

    legal = True
    unsupported = frozenset({"signal", "parent"})
    create_budget = without(Budget, "signal")


class TallyWithoutParent:
    """Takes no parent signal."""

    legal = True
    unsupported = frozenset({"parent"})

    def create_budget(self, *, max, consume, id=None):
        return Budget(max=max, consume=consume, id=id)


class TallyWithoutStart:
    """Has no `start`."""

    legal = True
    unsupported = frozenset({"start"})
    create_budget = without(Budget, "start")


class TallyWithoutClear:
    """Has no `clear`."""

    legal = True
    unsupported = frozenset({"clear"})
    create_budget = without(Budget, "clear")


class TallyWithoutId:
    """Has no `id`, and takes none."""

    legal = True
    unsupported = frozenset({"id"})
    Subject = without(Budget, "id")

    def create_budget(self, *, max, consume, signal=None):
        return self.Subject(max=max, consume=consume, signal=signal)


class BareCounter:
    """Has only `consume` and the four totals."""

    legal = True
    unsupported = frozenset({"signal", "parent", "start", "clear", "id"})
    Subject = without(Budget, "signal", "start", "clear", "id")

    def create_budget(self, *, max, consume):
        return self.Subject(max=max, consume=consume)


class LifetimeInOneTask(Engine):
    """Has an async lifetime that must be left in the context in which it was entered."""

    legal = True
    current = contextvars.ContextVar("world")

    @contextlib.asynccontextmanager
    async def lifetime(self, world):
        token = self.current.set(world)
        yield
        self.current.reset(token)


class ListensWithoutArguments:
    """Adds a listener that takes no argument to the kit's own parent signal."""

    legal = True

    class create_budget(Budget):
        def _subscribe(self):
            self._parent.add_listener(self._on_parent_abort)
