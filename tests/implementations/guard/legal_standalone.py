"""Guards that are right, and share no code with the base."""

import json
import math
import sqlite3
import uuid
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType, SimpleNamespace
from zoneinfo import ZoneInfo

from ..storage_keys import digest, local_date, text_digest, today


def reject_bad_numbers(record):
    """Raises if an amount of a limit or of a usage is negative, NaN or infinite."""
    for name in ("dollars", "tokens", "tokens_input", "tokens_output", "wallclock_ms"):
        if not 0 <= float(getattr(record, name, None) or 0) < math.inf:
            raise ValueError(f"{name} must be finite and not negative")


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
        reject_bad_numbers(limit)
        path = world.state_dir / f"{text_digest(world.flow_name)}.tsv"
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
            reject_bad_numbers(usage)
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
            reject_bad_numbers(usage)
            used = usage.dollars, usage.tokens_input + usage.tokens_output, usage.wallclock_ms
            self.room = [
                None if a is None else a - b for a, b in zip(self.room, used, strict=False)
            ]
            self.view["dollars"] += used[0]
            self.view["tokens"] += used[1]

        def spent(self):
            return self.view

    def create_guard(self, limit, world):
        reject_bad_numbers(limit)
        return self.Subject(limit)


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
        reject_bad_numbers(usage)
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
        reject_bad_numbers(limit)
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
        reject_bad_numbers(usage)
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
        reject_bad_numbers(limit)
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
            reject_bad_numbers(usage)
            key, totals = load()
            totals[key] = totals.get(key, 0) + usage.tokens_input + usage.tokens_output
            if limit.window == "day":
                path.write_text(json.dumps(totals), encoding="utf-8")
            return totals[key] <= limit.tokens

        if spent()["tokens"] > limit.tokens:
            raise Spent("the day is used up")
        return SimpleNamespace(charge=charge, spent=spent)
