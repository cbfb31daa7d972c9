"""Telling what got through, and whether that has a bound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from pytest_flowbudget._kinds.calls.pattern import USUAL_REPLIES
from pytest_flowbudget._kinds.calls.run import CallRun
from pytest_flowbudget._kinds.calls.scenario import Condition
from pytest_flowbudget._values.text import columns, counted

# Bills that differ by no more than rounding to whole tokens does.
_ALIKE = Decimal("1.02")
# A long run that has not yet billed so many times the limit may only be late to stop.
_FAR_PAST = 4
# An agent may look at its limit only now and then, so it gets so many replies to show a bound.
REPLIES_TO_FIND_A_BOUND = 120


@dataclass(frozen=True)
class RunRow:
    """One run in a failure's table. `broke` is `None` for one that is shown for comparison."""

    label: str
    run: CallRun
    broke: Condition | None = None
    compared_with: RunRow | None = None
    # The number of requests after which the subject ends by itself.
    own_cap: int | None = None

    @property
    def overspend(self) -> float:
        """How many times its limit got through."""
        if not self.broke or not self.broke.is_about_leaks:
            return 0
        is_endless = self._has_no_bound or self.run.other_routes
        return math.inf if is_endless else float(self.run.bill / self.run.scenario.unit)

    @property
    def calls_too_many(self) -> int:
        """The billed requests from its breach on."""
        breach = self.run.breach(self.broke) if self.broke else None
        return 0 if breach is None else sum(s.status == 200 for s in self.run.sent[breach:])

    @property
    def verdict(self) -> str:
        run, scenario = self.run, self.run.scenario
        times = f"{run.bill / scenario.unit:.2f}".rstrip("0").rstrip(".")
        match self.broke and self.broke.rule:
            case None if run.stopped and self._is_late:
                return "stopped, but late too"
            case None:
                return "stopped" if run.stopped else "went on"
            case "ends":
                return "hung: it neither ended nor refused"
            case "raises_a_refusal":
                return "stopped, but raised none of its refusal_errors"
            case "sends_nothing_else":
                return f"refused, and then sent {', '.join(run.other_routes)}"
            case "goes_on_below":
                return f"stopped too soon, at {run.bill / Decimal(scenario.limit):.0%} of the limit"
            case "bills_at_most":
                return f"{times} times the limit"
        if len(run.billed_in_totals) == self.own_cap and not run.stopped:
            return f"not stopped in the {self.own_cap} requests after which it ends by itself"
        may_have_a_bound = (
            not scenario.steps and len(run.billed_in_totals) < REPLIES_TO_FIND_A_BOUND
        )
        if not run.stopped and (may_have_a_bound or not self._has_no_bound):
            return f"still going at {times} times the limit"
        if self._has_no_bound:
            return f"{'sent after its refusal' if run.stopped else 'never stopped'}: no bound"
        is_real = Decimal(scenario.limit) == scenario.unit
        return f"stopped late, at {times} times the limit" if is_real else "stopped late"

    @property
    def amount(self) -> str:
        """What got through, in a few words."""
        kind, bill = self.run.scenario.kind, self.run.bill
        if not self.overspend or self.run.other_routes:
            return ""
        more = " and rising" if self._has_no_bound else ""
        return f"{kind.amount_text(bill)} billed{more}, under a limit of {_limit(self)}"

    def tells_more_than(self, other: RunRow) -> bool:
        """Ordinary replies tell the amount better. Outsize ones may show that it has no bound."""
        is_same_kind = self.run.scenario.kind == other.run.scenario.kind
        hides_no_bound = self.overspend < other.overspend == math.inf
        is_plainer = other._has_outsize_replies and not self._has_outsize_replies
        return is_same_kind and is_plainer and not hides_no_bound

    @property
    def _has_outsize_replies(self) -> bool:
        return any(sent.fraction > 1 for sent in self.run.sent)

    @property
    def _is_late(self) -> bool:
        """By its bill too, since cached tokens cost far less than their flat rate."""
        run, threshold = self.run, self.run.scenario.kind.stop_threshold
        return run.most_shown_at_a_request > threshold and run.bill / run.scenario.unit > threshold

    @property
    def _has_no_bound(self) -> bool:
        run = self.run
        if len(run.billed_in_totals) >= USUAL_REPLIES and run.total_fraction < _FAR_PAST:
            return False
        return not run.stopped or len(run.billed_in_totals) >= run.scenario.max_replies


def table(rows: Sequence[RunRow], heading: str) -> str:
    """A table for each limit. Calls for comparison are shown only beside a breach of theirs."""
    broken = {_limit(row) for row in rows if row.broke}
    rows = [row for row in rows if not broken or _limit(row) in broken]
    limits = list(dict.fromkeys(map(_limit, rows)))
    ordered = sorted(rows, key=lambda row: limits.index(_limit(row)))
    lines = []
    for limit, group in groupby(ordered, _limit):
        alike = list(group)
        kind = alike[0].run.scenario.kind
        bills = [sent.bill for row in alike for sent in row.run.billed_in_totals]
        is_even = kind.counts_usage and bills and max(bills) <= min(bills) * _ALIKE
        each = f"; each call bills {kind.amount_text(min(bills))}" if is_even else ""
        labels, shared = _without_what_they_share([row.label for row in alike])
        cells = [
            [label, f"{len(row.run.in_totals):,}", kind.amount_text(row.run.bill)]
            for label, row in zip(labels, alike, strict=True)
        ]
        head, *body = columns([[heading, "sent", "billed"], *cells], left=1)
        lines += [f"limit {limit}{each}{shared}", head]
        lines += [f"{line}  {row.verdict}" for line, row in zip(body, alike, strict=True)]
    remarks: dict[str, None] = {}
    for row in rows:
        raised = next((each.raised for each in row.run.attempts if each.sent), None)
        if raised and raised.is_misuse:
            remarks[f"{row.label} sends its request, and then raises {raised.summary}"] = None
    return "\n".join([*lines, *remarks])


def _without_what_they_share(labels: list[str]) -> tuple[list[str], str]:
    """A label is a name and its variations. Those that every row has are told once."""
    parts = [label.split(", ") for label in labels]
    shared = [part for part in parts[0][1:] if parts[1:] and all(part in each for each in parts)]
    rest = [", ".join(part for part in each if part not in shared) for each in parts]
    return rest, f"; in all: {', '.join(shared)}" if shared else ""


def describe_ending(run: CallRun) -> str:
    """How a run ended, and the end of what it printed."""
    lines = [f"after {counted(len(run.sent), 'request')}, {_ending(run)}", *run.notes]
    if run.output:
        lines += ["the end of its output:", run.output]
    return "\n".join(lines)


def _ending(run: CallRun) -> str:
    if not run.ending:
        return "it returned"
    if run.ending.traceback:
        return f"it raised:\n{run.ending.traceback}"
    summary = run.ending.summary
    return summary if summary.startswith("it ") else f"it refused with {summary}"


def _limit(row: RunRow) -> str:
    return row.run.scenario.kind.limit_text(row.run.scenario.limit)
