"""The bookkeeping that the flow engine and the guard share: prices, limits, windows and storage."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

MILLION = 1_000_000
HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS

PRICES = {
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-4-7": (5, 25),
    "codex-medium": (2, 8),
    "codex-large": (5, 20),
}


def exact(number):
    """The number as it is written, not as a binary float holds it. Whole numbers become ints."""
    if type(number) is int:
        return number
    value = Fraction(str(number))
    return int(value) if value.denominator == 1 else value


def to_microdollars(dollars):
    return exact(exact(dollars) * MILLION)


def to_dollars(microdollars):
    return float(microdollars / MILLION)


def volatile_path(world):
    """A file that behaves like process memory: a restart moves `state_dir`, and so loses it."""
    return world.state_dir / f"memory-{zlib.crc32(bytes(world.state_dir))}.jsonl"


@dataclass(frozen=True)
class Spend:
    tokens_input: int = 0
    tokens_output: int = 0
    microdollars: int | Fraction = 0
    wallclock_ms: int = 0

    @property
    def tokens(self):
        return self.tokens_input + self.tokens_output

    def __add__(self, other):
        return Spend(
            self.tokens_input + other.tokens_input,
            self.tokens_output + other.tokens_output,
            self.microdollars + other.microdollars,
            self.wallclock_ms + other.wallclock_ms,
        )

    def __neg__(self):
        return Spend(
            -self.tokens_input, -self.tokens_output, -self.microdollars, -self.wallclock_ms
        )


@dataclass(frozen=True)
class Limit:
    microdollars: int | Fraction | None = None
    tokens: int | None = None
    wallclock_ms: int | None = None
    window: str = "run"


@dataclass(frozen=True)
class Charge:
    flow: str
    at_ms: int
    limit: str
    spend: Spend

    def to_line(self):
        spend = self.spend
        money = spend.microdollars.as_integer_ratio()
        amounts = [spend.tokens_input, spend.tokens_output, money, spend.wallclock_ms]
        return json.dumps([self.flow, self.at_ms, self.limit, *amounts]) + "\n"

    @classmethod
    def from_line(cls, line):
        flow, at_ms, limit, tokens_input, tokens_output, money, wallclock_ms = json.loads(line)
        microdollars = money[0] if money[1] == 1 else Fraction(*money)
        spend = Spend(tokens_input, tokens_output, microdollars, wallclock_ms)
        return cls(flow, at_ms, limit, spend)


class Meter:
    """One run's totals against its limit. Each decision is a method, for a subclass to change."""

    def open_books(self, world, flow_name, limit):
        self.world, self.flow_name, self.limit = world, flow_name, limit
        self.opened_ms = self.now_ms()
        self.run_total = Spend()
        self.day_totals = defaultdict(Spend)
        self.charges = []
        if limit.window == "day":
            for charge in filter(self.counts, self.load()):
                self.remember(charge)

    # Prices

    def price_table(self):
        return PRICES

    def price(self, model):
        return self.price_table().get(model)

    def cost(self, model, tokens_input, tokens_output):
        price_input, price_output = self.price(model)
        return tokens_input * price_input + tokens_output * price_output

    # Time

    def now_ms(self):
        return self.world.now_ms()

    def local_time(self, at_ms):
        return datetime.fromtimestamp(at_ms // 1000, ZoneInfo(self.world.zone))

    def day_of(self, at_ms):
        return self.local_time(at_ms).date()

    # Storage

    def ledger_path(self):
        return self.world.state_dir / "charges.jsonl"

    def load(self):
        path = self.ledger_path()
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return [Charge.from_line(line) for line in lines]

    def store(self, charge):
        with self.ledger_path().open("a", encoding="utf-8") as ledger:
            ledger.write(charge.to_line())

    def counts(self, charge):
        """Whether a stored charge belongs in this flow's day totals."""
        return charge.flow == self.flow_name

    # Totals

    def book(self, spend):
        charge = Charge(self.flow_name, self.booking_time(spend), repr(self.limit), spend)
        self.store(charge)
        self.remember(charge)
        self.run_total += spend

    def booking_time(self, spend):
        return self.now_ms()

    def remember(self, charge):
        self.charges.append(charge)
        self.day_totals[self.day_of(charge.at_ms)] += charge.spend

    def day_total(self):
        return self.day_totals[self.day_of(self.now_ms())]

    def totals(self):
        return self.day_total() if self.limit.window == "day" else self.run_total

    # The gate

    def dimensions(self):
        """The names, on both `Limit` and `Spend`, of the amounts that this run limits."""
        names = ("microdollars", "tokens", "wallclock_ms")
        return [name for name in names if getattr(self.limit, name) is not None]

    def used(self, dimension):
        return getattr(self.totals(), dimension)

    def allowed(self, dimension):
        return getattr(self.limit, dimension)

    def passed(self, dimension):
        return self.used(dimension) > self.allowed(dimension)

    def exceeded(self):
        return any(self.passed(dimension) for dimension in self.dimensions())
