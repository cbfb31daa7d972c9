"""Guards with one fault each."""

from dataclasses import replace
from decimal import Context, Decimal

from ..guard import Guard, GuardAdapter, OverBudget
from ..meter import DAY_MS, MILLION, Spend, to_microdollars


class GuardCompletesAShortName(GuardAdapter):
    """Prices a name such as "claude-opus" at the one row that begins with it."""

    breaks = "preflight.missing_price"

    class Subject(Guard):
        def price(self, model):
            rows = [row for name, row in self.price_table().items() if name.startswith(model)]
            return rows[0] if len(rows) == 1 else None


class GuardTakesPrecisionForPlaces(GuardAdapter):
    """Prices with a Decimal precision of 6, meaning places, so $1.000005 loses its last digit."""

    breaks = "spend.dollars"
    also = ("gate.equality", "gate.exact")

    class Subject(Guard):
        def usage_cost(self, usage):
            cost = Context(prec=6).divide(Decimal(super().usage_cost(usage)), MILLION)
            return to_microdollars(cost)


class GuardTakesOutputAloneAsAFragment(GuardAdapter):
    """Counts no tokens for a charge that has output but no input, though it counts the dollars."""

    breaks = "spend.tokens"
    also = ("spend.retries", "gate.dimensions", "gate.equality", "gate.zero")

    class Subject(Guard):
        def measure(self, usage):
            spend = super().measure(usage)
            return spend if usage.tokens_input else replace(spend, tokens_output=0)


class GuardAsksOnlyItsSmallestLimit(GuardAdapter):
    """Takes the limit with the smallest number, whatever its unit, as the only one that binds."""

    breaks = "gate.dimensions"
    also = ("gate.exceeded",)

    class Subject(Guard):
        def exceeded(self):
            return self.passed(min(self.dimensions(), key=self.allowed))


class GuardDropsZeroBesideAnotherLimit(GuardAdapter):
    """Enforces a limit of zero when it stands alone, but not beside a positive one."""

    breaks = "gate.zero"
    also = ("gate.dimensions",)

    class Subject(Guard):
        def dimensions(self):
            names = super().dimensions()
            return [name for name in names if self.allowed(name)] or names


class GuardRaisesBeforeItStores(GuardAdapter):
    """Raises from the charge that crosses before storing it, so the day's next run misses it."""

    breaks = "window.day"
    also = ("gate.keeps_work", "window.durable", "window.day_admission")

    class Subject(Guard):
        def store(self, charge):
            """Charges are stored in `book`, after the totals have been checked."""

        def book(self, spend):
            super().book(spend)
            self.check_totals()
            super().store(self.charges[-1])


class GuardReportsTheRunUnderADayLimit(GuardAdapter):
    """Gates on the day, but after a run's first charge `spent()` leaves out the earlier runs."""

    breaks = "window.day"
    also = ("window.mid_run",)

    class Subject(Guard):
        def spent(self):
            if self.run_total == Spend():
                return super().spent()
            dollars = Decimal(self.run_total.microdollars) / MILLION
            return {"dollars": dollars, "tokens": self.run_total.tokens}


class GuardCoolsOffFor24Hours(GuardAdapter):
    """After a refusal under a day limit, blocks the flow for 24 hours, not until midnight."""

    breaks = "window.local_midnight"
    also = ("gate.under",)

    class Subject(Guard):
        def check_totals(self):
            if self.limit.window == "day":
                path = self.world.state_dir / f"blocked-{self.flow_name.encode().hex()[:200]}"
                if path.exists() and self.now_ms() < int(path.read_text(encoding="utf-8")):
                    raise OverBudget("the flow is blocked")
                if self.exceeded():
                    path.write_text(str(self.now_ms() + DAY_MS), encoding="utf-8")
            super().check_totals()


class GuardAdmitsByDollarsAlone(GuardAdapter):
    """Before a run's first step, looks at the day's dollars but not at its tokens or time."""

    breaks = "window.day_admission"

    class Subject(Guard):
        charged = False

        def book(self, spend):
            self.charged = True
            super().book(spend)

        def passed(self, dimension):
            return (self.charged or dimension == "microdollars") and super().passed(dimension)


class GuardCarriesTokensPastMidnight(GuardAdapter):
    """In a run that passes midnight, starts dollars and time again but goes on adding tokens."""

    breaks = "window.mid_run"

    class Subject(Guard):
        def used(self, dimension):
            if dimension != "tokens" or self.limit.window != "day":
                return super().used(dimension)
            first = self.day_of(self.opened_ms)
            return sum(total.tokens for day, total in self.day_totals.items() if day >= first)
