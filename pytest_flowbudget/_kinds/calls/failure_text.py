"""Telling what got through, and whether that has a bound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Expectation
from pytest_flowbudget._values.text import columns, counted


@dataclass(frozen=True)
class Row:
    """`broke` is `None` for a run that is shown for comparison."""

    label: str
    run: Run
    broke: Expectation | None = None
    # The number of requests after which the subject ends by itself.
    cap: int | None = None

    @property
    def bill(self) -> Decimal:
        return sum((sent.bill for sent in self.run.sent), Decimal(0))

    @property
    def overspend(self) -> float:
        """How many times its limit got through."""
        if not self.broke or self.broke.rule in ("goes_on_below", "ends"):
            return 0
        return math.inf if self._ran_to_the_end else float(self.bill / self.run.scenario.unit)

    @property
    def verdict(self) -> str:
        run, rule = self.run, self.broke and self.broke.rule
        times = f"{self.bill / run.scenario.unit:.2f}".rstrip("0").rstrip(".")
        if rule == "ends":
            return "hung: it neither ended nor refused"
        if rule == "goes_on_below":
            return (
                f"stopped too soon, at {self.bill / Decimal(run.scenario.limit):.0%} of the limit"
            )
        if not rule:
            return "stopped" if run.stopped else "went on"
        if rule == "bills_at_most":
            return f"{times} times the limit"
        if self._ran_to_the_end:
            own = f" but its own cap of {self.cap} requests" if len(run.billed) == self.cap else ""
            return f"{'sent after its refusal' if run.stopped else 'never stopped'}: no bound{own}"
        is_real = Decimal(run.scenario.limit) == run.scenario.unit
        return f"stopped late, at {times} times the limit" if is_real else "stopped late"

    @property
    def _ran_to_the_end(self) -> bool:
        return not self.run.stopped or len(self.run.billed) >= self.run.scenario.max_replies


def table(rows: Sequence[Row], heading: str) -> str:
    """A table for each limit."""
    limits = list(dict.fromkeys(map(_limit, rows)))
    ordered = sorted(rows, key=lambda row: limits.index(_limit(row)))
    lines = []
    for limit, group in groupby(ordered, _limit):
        alike = list(group)
        dimension = alike[0].run.scenario.dimension
        bills = [sent.bill for row in alike for sent in row.run.billed]
        is_even = bills and max(bills) <= min(bills) * Decimal("1.02")
        each = f"; each call bills {_amount(dimension, min(bills))}" if is_even else ""
        cells = [
            [row.label, f"{len(row.run.sent):,}", _amount(dimension, row.bill)] for row in alike
        ]
        head, *body = columns([[heading, "sent", "billed"], *cells], left=1)
        lines += [f"limit {limit}{each}", head]
        lines += [f"{line}  {row.verdict}" for line, row in zip(body, alike, strict=True)]
    for row in rows:
        raised = next((each.raised for each in row.run.attempts if each.sent), None)
        if raised and raised.is_misuse:
            lines.append(f"{row.label} sends its request, and then raises {raised.summary}")
    return "\n".join(lines)


def describe_ending(run: Run) -> str:
    """How a run ended, and the end of what it printed."""
    lines = [f"after {counted(len(run.sent), 'request')}, {_ending(run)}", *run.notes]
    if run.output:
        lines += ["the end of its output:", run.output]
    return "\n".join(lines)


def _ending(run: Run) -> str:
    if not run.ending:
        return "it returned"
    if run.ending.traceback:
        return f"it raised:\n{run.ending.traceback}"
    summary = run.ending.summary
    return summary if summary.startswith("it ") else f"it refused with {summary}"


def _limit(row: Row) -> str:
    scenario = row.run.scenario
    return f"${scenario.limit}" if scenario.dimension == "dollars" else f"{scenario.limit} tokens"


def _amount(dimension: str, amount: Decimal) -> str:
    if dimension == "tokens":
        return f"{amount:,} tokens"
    return f"${amount:,.4f}" if amount >= Decimal("0.001") or not amount else f"${amount:.6f}"
