"""Guards that are right, behind each shape of adapter that is allowed."""

import asyncio
import math
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

from ..meter import MILLION
from .guard import Guard, GuardAdapter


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
