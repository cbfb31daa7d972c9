"""Adapters that are entirely right, in ways that a careless checker might flag."""

import json
import math
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

from ..engine import Engine
from ..guard import Guard, GuardAdapter, OverBudget
from ..legal import (
    BothRefusals,
    CountsTimeBetweenSteps,
    FailedCrossingIsRefused,
    LastStepCrossingIsRefused,
    OtherHeadersDoNotCount,
    ReadsNearMissesAsMeant,
    RefusesUnusedModels,
    StepCountsOnItsFirstDay,
    SummedAttemptsOneSpawn,
)
from ..meter import MILLION, PRICES, Charge
from ..tally import Budget, Signal, TallyAdapter

# Flows


class OppositeOnEveryOpenPoint(
    LastStepCrossingIsRefused,
    FailedCrossingIsRefused,
    SummedAttemptsOneSpawn,
    BothRefusals,
    RefusesUnusedModels,
    OtherHeadersDoNotCount,
    StepCountsOnItsFirstDay,
    CountsTimeBetweenSteps,
    ReadsNearMissesAsMeant,
):
    """Takes the other side of many open points at once."""

    legal = True


class DollarsWithFloatNoise(Engine):
    """Gates exactly, but writes every amount of dollars one float step too high."""

    legal = True

    def spend_fields(self, spend):
        fields = super().spend_fields(spend)
        dollars = fields["dollars"]
        return fields | {"dollars": dollars and math.nextafter(dollars, math.inf)}


class DollarsAsDecimals(Engine):
    """Writes a spend's dollars as a Decimal with six places."""

    legal = True

    def spend_fields(self, spend):
        return super().spend_fields(spend) | {
            "dollars": Decimal(int(spend.microdollars)).scaleb(-6)
        }


class WholeDollarsAsIntegers(Engine):
    """Writes whole dollars as JavaScript would, with no point, and sorts every object's keys."""

    legal = True

    def write(self, entry_type, **fields):
        def number(text):
            return int(float(text)) if float(text).is_integer() else float(text)

        super().write(entry_type, **fields)
        text = json.dumps(self.journal[-1], sort_keys=True)
        self.journal[-1] = json.loads(text, parse_float=number)


class LookalikeEntries(Engine):
    """Adds entries of other types that carry an `id`, a `spend` or a `completionReason`."""

    legal = True

    def note_completion(self, attempt, spend):
        self.write("step.completed.pending", **self.completion_fields(attempt, spend))
        super().note_completion(attempt, spend)
        self.write("run.budgeted", spend=self.spend_fields(self.run_total))

    def finish(self, reason):
        if reason == "budget_exceeded":
            spawned = {entry["id"] for entry in self.journal if entry["type"] == "step.spawned"}
            for step in self.flow["steps"]:
                if step["id"] not in spawned:
                    self.write("step.skipped", id=step["id"])
        super().finish(reason)
        self.write("worker.completed", completionReason="shutdown")


class RunCompletedCarriesItsSpend(Engine):
    """Puts the run's total in a `spend` field of `run.completed`, and zeros on each spawn."""

    legal = True

    def write(self, entry_type, **fields):
        total = self.spend_fields(self.run_total)
        if entry_type == "run.completed":
            fields["spend"] = total
        elif entry_type == "step.spawned":
            fields["spend"] = dict.fromkeys(total, 0)
        super().write(entry_type, **fields)


class RefusalOmitsWhatItMay(Engine):
    """Gives a refusal no `step` and no window, and only the limits that were crossed."""

    legal = True

    def refusal(self):
        full = super().refusal()
        crossed = [name.removeprefix("micro") for name in self.dimensions() if self.passed(name)]
        limit = {name: full["limit"][name] for name in crossed}
        return {"kind": full["kind"], "totals": full["totals"], "limit": limit}


class OneRefusalForEachUnpricedStep(Engine):
    """Refuses each step that has no price, last first, so a model can be named twice."""

    legal = True

    def price_refusals(self):
        return [
            self.missing_price(model) | {"step": step["id"]}
            for step in reversed(self.flow["steps"])
            if (model := self.model_of(step)) and self.price(model) is None
        ]


class ProbesBeforeEachAttempt(Engine):
    """Probes a model before each attempt that uses it, not once at the start."""

    legal = True

    def probe_models(self):
        pass

    def run_attempt(self, step, number):
        if model := self.model_of(step):
            self.world.probe(model)
        return super().run_attempt(step, number)


class PreflightRefusalCompletesTheRun(Engine):
    """Journals a preflight refusal as a lone `run.completed` that carries it."""

    legal = True

    def note_refused(self, refusals):
        self.write("run.completed", completionReason=refusals[0]["kind"], refusal=refusals[0])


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


# Guards


class GuardReportsFractions(GuardAdapter):
    """`spent()` is a read-only mapping, with dollars as a Fraction and tokens as a Decimal."""

    legal = True

    class Subject(Guard):
        def spent(self):
            totals = self.totals()
            dollars = Fraction(totals.microdollars, MILLION)
            return MappingProxyType({"dollars": dollars, "tokens": Decimal(totals.tokens)})


class GuardReportsNoisyFloats(GuardAdapter):
    """Gates exactly, but reports floats, with dollars a float step low, and None for nothing."""

    legal = True

    class Subject(Guard):
        def spent(self):
            spent = super().spent()
            dollars = math.nextafter(float(spent["dollars"]), 0)
            return {"dollars": dollars or None, "tokens": float(spent["tokens"]) or None}


class GuardRefusesUnpricedOnlyInCharge(GuardAdapter):
    """Allows an unpriced model, and refuses it when it is charged."""

    legal = True

    class Subject(Guard):
        def allows(self, model):
            self.check_totals()
            return True


class GuardRefusesInEveryWay(GuardAdapter):
    """Refuses from `create_guard`, then by False and by a subclass of its error in turn."""

    legal = True

    class Subject(Guard):
        class StillOverBudget(OverBudget):
            """Raised on every second refusal."""

        refusals = 0

        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.check_totals()

        def allows(self, model):
            self.check_price(model)
            if not self.exceeded():
                return True
            self.refusals += 1
            if self.refusals % 2:
                return False
            raise self.StillOverBudget


# Tallies


class SlottedTally(TallyAdapter):
    """Has `__slots__`, so no `__dict__` and no weak references, and is falsy and unhashable."""

    legal = True
    Subject = type(
        "Budget",
        (),
        {name: member for name, member in vars(Budget).items() if not name.startswith("__")}
        | {
            "__init__": Budget.__init__,
            "__slots__": ("_max", "_extract", "_id", "_parent", "_consumed", "_signal"),
            "__bool__": lambda self: False,
            "__hash__": None,
        },
    )


class ClosureTally(TallyAdapter):
    """Each budget is the one instance of its own class, whose members are closures."""

    legal = True

    @staticmethod
    def Subject(**options):
        inner = Budget(**options)

        def reader(name):
            return property(lambda _: getattr(inner, name))

        readers = ("max", "consumed", "remaining", "exhausted", "signal", "id")
        members = {name: reader(name) for name in readers} | {
            "start": staticmethod(lambda: inner.start()),
            "consume": staticmethod(lambda value: inner.consume(value)),
            "clear": staticmethod(lambda: inner.clear()),
        }
        return type("Budget", (), members | {"__slots__": ()})()


class ReasonIsANamedObject(TallyAdapter):
    """Exhaustion's reason is one shared object, not an exception, whose `name` is AbortError."""

    legal = True

    class Subject(Budget):
        class _DomException:
            name = "AbortError"

        _reason = _DomException()

        def _exhaust(self):
            self._fire(self._reason)


class ListenersGetAnEventLastFirst(TallyAdapter):
    """Calls a signal's listeners in reverse order, each with an event."""

    legal = True

    class Subject(Budget):
        class _EventSignal(Signal):
            def notify(self):
                listeners, self.listeners = self.listeners, []
                for listener in reversed(listeners):
                    listener({"type": "abort", "target": self})

        def _new_signal(self):
            return self._EventSignal()


class LateListenerIsCalledAtOnce(TallyAdapter):
    """Calls a listener that is added after the abort, at once and one time."""

    legal = True

    class Subject(Budget):
        class _EagerSignal(Signal):
            def add_listener(self, listener):
                if self.aborted:
                    listener()
                else:
                    super().add_listener(listener)

        def _new_signal(self):
            return self._EagerSignal()


class UppercaseIdAndOwnErrors(TallyAdapter):
    """Writes its UUID in capitals, and raises its own error types for a bad option."""

    legal = True

    class Subject(Budget):
        class _NotCallable(TypeError):
            pass

        def _new_id(self):
            return str(uuid.uuid4()).upper()

        def _read_max(self, ceiling):
            if not 0 <= ceiling < math.inf:
                raise ArithmeticError(ceiling)
            return ceiling

        def _read_extractor(self, extractor):
            if not callable(extractor):
                raise self._NotCallable(extractor)
            return extractor


class GuardNeedsPricesOnlyForDollars(GuardAdapter):
    """Needs no price when the limit sets no dollars: preflight.always_priced binds no guard."""

    legal = True

    class Subject(Guard):
        def price(self, model):
            return PRICES.get(model, (0, 0) if self.limit.microdollars is None else None)


class ExtractorCalledTwice(TallyAdapter):
    """Calls the extractor once to validate and once to charge, as a function allows."""

    legal = True

    class Subject(Budget):
        def consume(self, value):
            self._read_amount(self._extract(value))
            super().consume(value)
