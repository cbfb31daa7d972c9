"""What an adapter declares moves the yardstick. It hides no fault, and raises no false alarm."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("warm")
GUARDS = """
import json, math
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from implementations.flow.engine import Engine
from implementations.guard import Guard, GuardAdapter
"""


def found(runs):
    assert not any(check["outcome"] == "error" for ran in runs.values() for check in ran.checks)
    return {name: ran.named("failed", "advisory") for name, ran in runs.items()}


TABLES = f"""{GUARDS}
TABLE = {{f"model-{{n}}": (n, 2 * n) for n in range(1, 41)}}
TABLE |= {{"embedder": (2, 0), "free": (0, 0)}}

def guard(wrong):
    class Adapter(GuardAdapter):
        prices = TABLE
        class Subject(Guard):
            def price_table(self): return TABLE | wrong
    return Adapter

Right = guard({{}})
Output13, Input40 = guard({{"model-13": (13, 27)}}), guard({{"model-40": (4, 80)}})
Embedder, Free = guard({{"embedder": (0, 0)}}), guard({{"free": (0, 1)}})

class Flow(Engine):
    prices = TABLE
    def price_table(self): return TABLE | {{"model-29": (29, 29)}}
"""


def test_every_row_of_a_declared_table_is_charged(project):
    faulty = "Output13 Input40 Embedder Free Flow"
    runs = project.kits(TABLES, f"Right {faulty}", "-k", "tokens_times_the_models_price and llm")

    assert found(runs) == {"Right": set()} | dict.fromkeys(faulty.split(), {"spend.dollars"})
    assert "model-13" in runs["Output13"].failure("spend.dollars")["text"]


AT_THE_LIMIT = f"""{GUARDS}
class Stops(Guard):
    def passed(self, dimension): return self.used(dimension) >= self.allowed(dimension)

def guard(base=Stops, **methods):
    members = {{"stops_at_limit": True, "Subject": type("Subject", (base,), methods)}}
    return type("Adapter", (GuardAdapter,), members)

def zero_is_none(field, window):
    def read_limit(self, limit):
        read = Stops.read_limit(self, limit)
        is_hit = read.window == window and getattr(read, field) == 0
        return replace(read, **{{field: None}}) if is_hit else read
    return guard(read_limit=read_limit)

def reject_zero(self, limit):
    if 0 in (limit.dollars, limit.tokens, limit.wallclock_ms):
        raise ValueError("a limit must be positive")

Dollars, Day = zero_is_none("microdollars", "run"), zero_is_none("microdollars", "day")
Tokens, Time = zero_is_none("tokens", "run"), zero_is_none("wallclock_ms", "run")
RefusesTheFirst, Rejects, GoesOnAtTheLimit = guard(), guard(check_limit=reject_zero), guard(Guard)
RefusesTheSecond = guard(passed=lambda self, d: bool(self.charges) and Stops.passed(self, d))

class Floats(Stops):
    total = 0.0
    def book(self, spend):
        super().book(spend)
        self.total += spend.microdollars / 1e6
    def passed(self, dimension): return self.total >= self.allowed(dimension) / 1e6

Drifts = guard(Floats, spent=lambda self: {{"dollars": self.total}})
DriftsUnseen = guard(Floats, spent=lambda self: {{"dollars": round(self.total, 6)}})
"""


def test_zero_is_still_a_limit_for_a_guard_that_stops_at_its_limit(project):
    faulty, legal = "Dollars Day Tokens Time", "RefusesTheFirst RefusesTheSecond Rejects"
    runs = project.kits(AT_THE_LIMIT, f"{faulty} {legal}", "-k", "zero_is_a_limit")

    assert found(runs) == (
        dict.fromkeys(faulty.split(), {"gate.zero"}) | dict.fromkeys(legal.split(), set())
    )


def test_a_total_that_drifts_below_the_limit_is_inexact_and_no_heading_denies_it(project):
    chosen = "(float_sum_drifts and shorthand) or (one_unit_more and dollars)"
    runs = project.kits(AT_THE_LIMIT, "Drifts DriftsUnseen GoesOnAtTheLimit", "-k", chosen)
    heading, *story = runs["GoesOnAtTheLimit"].failure("gate.equality")["text"].splitlines()

    assert found(runs) == {
        "Drifts": {"gate.exact"},
        "DriftsUnseen": {"gate.exact"},
        "GoesOnAtTheLimit": {"gate.equality"},
    }
    assert "goes on" not in heading
    assert "it stops at a total equal to its limit" in story[0]


BAD_NUMBERS = f"""{GUARDS}
def guard(**methods):
    return type("Adapter", (GuardAdapter,), {{"Subject": type("Subject", (Guard,), methods)}})

def takes_limit(is_taken):
    def check_limit(self, limit):
        if not any(n is not None and is_taken(n) for n in (limit.dollars, limit.tokens)):
            Guard.check_limit(self, limit)
    return guard(check_limit=check_limit, read_dollars=lambda self, dollars: float(dollars) * 1e6)

def takes_count(is_taken):
    return guard(
        check_usage=lambda self, usage: is_taken(usage) or Guard.check_usage(self, usage),
        store=lambda self, charge: None,
    )

NanLimit, EndlessLimit = takes_limit(math.isnan), takes_limit(math.isinf)
OutputRefund = takes_count(lambda usage: -100 <= usage.tokens_output < 0 <= usage.tokens_input)
InputRefund = takes_count(lambda usage: usage.tokens_input < 0)
NanCount = guard(
    check_usage=lambda self, used: math.isnan(used.tokens_input) or Guard.check_usage(self, used),
    store=lambda self, charge: None,
    spent=lambda self: {{"tokens": 0}},
)
Right = guard()
"""


def test_a_senseless_limit_or_count_is_an_advisory(project):
    limits, counts = "NanLimit EndlessLimit", "OutputRefund InputRefund NanCount"
    runs = project.kits(BAD_NUMBERS, f"Right {limits} {counts}", "-k", "senseless and dollars")

    assert found(runs) == {
        "Right": set(),
        **dict.fromkeys(limits.split(), {"gate.bad_limit"}),
        **dict.fromkeys(counts.split(), {"spend.bad_count"}),
    }
    assert runs["Right"].status == 0


def test_a_made_up_name_is_no_real_models(project):
    """A library knows more models than its adapter declares."""
    from genai_prices.data import providers

    real = {model.id for provider in providers for model in provider.models}
    declared = ["gpt-4o", "gpt-4o-mini", "o1-mini", "o3", "claude-3-5-sonnet-20241022", "glm-4.5"]
    declared += ["gemini-2.5-flash-lite", "command-r-plus", "sonar-pro", "deepseek-chat", "grok-3"]
    project.write("real.json", json.dumps([*real, *declared, "glm-4.5-x", "gpt-4", "o1"]))
    adapters = f"""{GUARDS}
KNOWN = dict.fromkeys(json.load(open("real.json")), (2, 10))
class Knowing(Guard):
    def price_table(self): return KNOWN
for number, model in enumerate({declared}):
    members = {{"prices": {{model: (2, 10)}}, "Subject": Knowing}}
    globals()[f"Adapter{{number}}"] = type("Adapter", (GuardAdapter,), members)
"""
    names = " ".join(f"Adapter{number}" for number in range(len(declared)))
    runs = project.kits(adapters, names, "-k", "resembles")

    assert "gpt-4" in real
    assert {check["outcome"] for ran in runs.values() for check in ran.checks} == {"passed"}


DESIGNS = f"""{GUARDS}
CENT = 10_000

class UndeclaredCents(GuardAdapter):
    class Subject(Guard):
        def read_dollars(self, dollars): return int(dollars * 100) * CENT
        def used(self, dimension):
            total = super().used(dimension)
            return total // CENT * CENT if dimension == "microdollars" else total

class Cents(UndeclaredCents):
    dollar_step = Decimal("0.01")

class RoundsEachCharge(Cents):
    class Subject(Cents.Subject):
        def cost(self, *usage): return super().cost(*usage) // CENT * CENT

def utc_day(self, at_ms): return datetime.fromtimestamp(at_ms // 1000, UTC).date()

class UndeclaredUtc(GuardAdapter):
    class Subject(Guard):
        day_of = utc_day

class Utc(UndeclaredUtc):
    day_window = "utc"

class UtcFlow(Engine):
    day_window, day_of = "utc", utc_day

class NotReallyUtc(GuardAdapter):
    day_window = "utc"
"""


def test_a_design_is_checked_against_what_was_declared(project):
    legal = "Cents Utc UtcFlow"
    chosen = "one_unit_more or below_its_unit or was_declared or (midnight_to and west)"
    faulty = "UndeclaredCents RoundsEachCharge UndeclaredUtc NotReallyUtc"
    runs = project.kits(DESIGNS, f"{legal} {faulty}", "-k", chosen)
    named = found(runs)

    assert [name for name in named if not named[name]] == legal.split()
    assert named["UndeclaredUtc"] == named["NotReallyUtc"] == {"window.local_midnight"}
    assert "spend.dollars" in named["RoundsEachCharge"]


@pytest.mark.long
def test_whole_cents_and_a_utc_day_raise_no_alarm_and_are_partial(project):
    runs = project.kits(DESIGNS, "Cents Utc", "--flowbudget-examples=20")

    assert [(ran.status, ran.verdicts) for ran in runs.values()] == [(0, {"guard": "partial"})] * 2
    assert found(runs) == {"Cents": set(), "Utc": set()}
    assert "  by design   it counts dollars in steps of $0.01\n" in runs["Cents"].stdout
    assert "  by design   its day is the UTC day\n" in runs["Utc"].stdout
