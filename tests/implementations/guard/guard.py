"""A correct guard, for every kind of limit and both windows, and its adapter."""

import math
from decimal import Decimal

from ..meter import MILLION, Limit, Meter, Spend, to_microdollars


class OverBudget(Exception):
    """A total is above its limit."""


class UnpricedModel(Exception):
    """The model has no price."""


def is_amount(number):
    return math.isfinite(number) and number >= 0


def check_amounts(*numbers):
    for number in numbers:
        if number is not None and not is_amount(number):
            raise ValueError(f"{number} is not a finite number, zero or more")


class Guard(Meter):
    def __init__(self, limit, world):
        self.check_limit(limit)
        self.open_books(world, world.flow_name, self.read_limit(limit))

    def check_limit(self, limit):
        check_amounts(limit.dollars, limit.tokens, limit.wallclock_ms)

    def read_limit(self, limit):
        microdollars = None if limit.dollars is None else self.read_dollars(limit.dollars)
        return Limit(microdollars, limit.tokens, limit.wallclock_ms, limit.window)

    def read_dollars(self, dollars):
        return to_microdollars(dollars)

    def allows(self, model):
        self.check_price(model)
        self.check_totals()
        return True

    def check_price(self, model):
        if self.price(model) is None:
            raise UnpricedModel(model)

    def check_totals(self):
        if self.exceeded():
            raise OverBudget(f"{self.totals()} is above {self.limit}")

    def charge(self, usage):
        self.check_price(usage.model)
        self.check_usage(usage)
        self.book(self.measure(usage))

    def check_usage(self, usage):
        check_amounts(usage.tokens_input, usage.tokens_output, usage.wallclock_ms, usage.dollars)

    def measure(self, usage):
        tokens = usage.tokens_input, usage.tokens_output
        return Spend(*tokens, self.usage_cost(usage), usage.wallclock_ms)

    def usage_cost(self, usage):
        return self.cost(usage.model, usage.tokens_input, usage.tokens_output)

    def spent(self):
        totals = self.totals()
        numerator, denominator = totals.microdollars.as_integer_ratio()
        return {"dollars": Decimal(numerator) / (denominator * MILLION), "tokens": totals.tokens}


class GuardAdapter:
    Subject = Guard
    refusal_errors = (OverBudget, UnpricedModel)

    def create_guard(self, limit, world):
        return self.Subject(limit, world)
