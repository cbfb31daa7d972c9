"""Guards with one fault each, most of which show only in a corner."""

import re
from dataclasses import replace
from datetime import timedelta

from ..guard import Guard, GuardAdapter
from ..meter import DAY_MS, Charge, Spend, volatile_path


class GuardChecksOnlyItsFirstModel(GuardAdapter):
    """Once it has seen a priced model, lets an unpriced one run at $0."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        checked = False

        def check_price(self, model):
            if not self.checked:
                super().check_price(model)
            self.checked = True

        def usage_cost(self, usage):
            return super().usage_cost(usage) if self.price(usage.model) else 0


class GuardStripsADateSuffix(GuardAdapter):
    """Prices a name that ends in a date or "-latest" at the row without that ending."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            return super().price(re.sub(r"-([0-9]{8}|latest)\Z", "", model))


class GuardCachesTheFirstRate(GuardAdapter):
    """Prices a whole run at the model of its first charge."""

    breaks = "spend.dollars"

    class Subject(Guard):
        first_model = None

        def cost(self, model, *tokens):
            self.first_model = self.first_model or model
            return super().cost(self.first_model, *tokens)


class GuardAddsALongContextSurcharge(GuardAdapter):
    """Doubles Sonnet's input rate above 200,000 input tokens, a tier that the table lacks."""

    breaks = "spend.dollars"

    class Subject(Guard):
        def cost(self, model, tokens_input, tokens_output):
            times = 2 if "sonnet" in model and tokens_input > 200_000 else 1
            return super().cost(model, tokens_input * times, tokens_output)


class GuardSkipsAChargeWithoutTokens(GuardAdapter):
    """Returns early from a charge that has no tokens, and so loses its wallclock."""

    breaks = "gate.dimensions"
    also = ("spend.retries", "gate.exceeded")

    class Subject(Guard):
        def book(self, spend):
            if spend.tokens:
                super().book(spend)


class GuardCountsWholeSeconds(GuardAdapter):
    """Rounds each charge's wallclock up to a second."""

    breaks = "gate.under"
    also = ("gate.dimensions", "gate.equality")

    class Subject(Guard):
        def book(self, spend):
            super().book(replace(spend, wallclock_ms=-(-spend.wallclock_ms // 1000) * 1000))


class GuardRefusesOnlyTheModelThatCrossed(GuardAdapter):
    """After a crossing, still allows a model other than the one last charged."""

    breaks = "gate.exceeded"

    class Subject(Guard):
        last_model = None

        def allows(self, model):
            if self.last_model in (None, model):
                return super().allows(model)
            self.check_price(model)
            return True

        def charge(self, usage):
            super().charge(usage)
            self.last_model = usage.model


class GuardTakesZeroTimeAsNoLimit(GuardAdapter):
    """Never refuses under a wallclock limit of 0 ms."""

    breaks = "gate.zero"

    class Subject(Guard):
        def read_limit(self, limit):
            return replace(super().read_limit(limit), wallclock_ms=limit.wallclock_ms or None)


class GuardStoresWholeCents(GuardAdapter):
    """Counts a run exactly, but stores each charge in cents for the day's later runs."""

    breaks = "window.day"
    also = ("spend.dollars", "gate.equality", "window.durable")

    class Subject(Guard):
        def store(self, charge):
            spend = replace(charge.spend, microdollars=round(charge.spend.microdollars, -4))
            super().store(replace(charge, spend=spend))


class GuardLoadsOnePageOfCharges(GuardAdapter):
    """Reads only the first page, of 100 rows, of the day's stored charges."""

    breaks = "window.day"
    also = ("window.durable", "window.day_admission")

    class Subject(Guard):
        def load(self):
            today = self.day_of(self.now_ms())
            own = filter(self.counts, super().load())
            return [charge for charge in own if self.day_of(charge.at_ms) == today][:100]


class GuardIgnoresSummerTime(GuardAdapter):
    """Starts the day at midnight standard time all year."""

    breaks = "window.local_midnight"
    also = ("window.mid_run",)

    class Subject(Guard):
        def day_of(self, at_ms):
            local = self.local_time(at_ms)
            return (local - local.dst()).date()


class GuardWrapsOffsetsPastTwelveHours(GuardAdapter):
    """Takes UTC+13 for UTC-11 when it reads stored charges, and so files them under yesterday."""

    breaks = "window.local_midnight"
    also = ("window.day", "window.day_admission", "window.durable")

    class Subject(Guard):
        def load(self):
            return [self.wrapped(charge) for charge in super().load()]

        def wrapped(self, charge):
            far_east = self.local_time(charge.at_ms).utcoffset() > timedelta(hours=12)
            return replace(charge, at_ms=charge.at_ms - DAY_MS) if far_east else charge


class GuardResumesARefusedRun(GuardAdapter):
    """Under a run limit, starts from the previous run's total if that run was refused."""

    breaks = "window.run"

    class Subject(Guard):
        def __init__(self, limit, world):
            super().__init__(limit, world)
            self.refused_path = world.state_dir / "refused"
            if self.refused_path.exists():
                *amounts, name = self.refused_path.read_text().split(" ", 4)
                if name == self.flow_name:
                    self.run_total = Spend(*map(int, amounts))
                self.refused_path.unlink()

        def check_totals(self):
            if self.exceeded() and self.limit.window == "run":
                fields = [*vars(self.run_total).values(), self.flow_name]
                self.refused_path.write_text(" ".join(map(str, fields)))
            super().check_totals()


class GuardSurvivesOnlyOneRestart(GuardAdapter):
    """Keeps the ledger of the previous life of the process, and of none before it."""

    breaks = "window.durable"
    also = ("window.day",)

    class Subject(Guard):
        def load(self):
            started = volatile_path(self.world)
            ledger, backup = self.ledger_path(), self.world.state_dir / "charges.previous"
            if not started.exists():
                started.touch()
                ledger.touch()
                ledger.replace(backup)
            lines = backup.read_text(encoding="utf-8").splitlines()
            return [*map(Charge.from_line, lines), *super().load()]
