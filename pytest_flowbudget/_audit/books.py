"""What an audit adds up. However long the journals are, it stays small."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from pytest_flowbudget._audit.budgets import RunBudget
from pytest_flowbudget._rules.days import DaySpend
from pytest_flowbudget._rules.window import add_to
from pytest_flowbudget._values.amounts import Amounts, RunLimit
from pytest_flowbudget._values.entries import spend_json
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

MOST_ROWS = 1000
MOST_STEPS = 10
_LONGEST_LABEL = 200

Row = dict[str, Any]


class Top:
    """The rows that rank highest, and of equals the earliest."""

    def __init__(self, size: int) -> None:
        self._size, self._numbers = size, itertools.count(0, -1)
        self._heap: list[tuple[tuple[float, ...], int, Row]] = []
        # What a row must rank above to be kept.
        self.bar: tuple[float, ...] = ()

    def add(self, rank: tuple[float, ...], row: Row) -> None:
        push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
        push(self._heap, (rank, next(self._numbers), row))
        self.bar = self._heap[0][0] if len(self._heap) == self._size else ()

    def rows(self) -> list[Row]:
        return [row for *_, row in sorted(self._heap, reverse=True)]


class Books:
    def __init__(self) -> None:
        self.entries = self.runs = self.unfinished_runs = self.runs_without_limit = 0
        self.steps_without_spend = self.steps_with_unknown_usage = self.limits_passed = 0
        self.steps_booked_too_low = self.runs_with_unknown_total = 0
        self.has_overlap = False
        # Each in the order of `Amounts`.
        self.by_model: defaultdict[str | None, list[int]] = defaultdict(lambda: list(Amounts()))
        self.attempts: Counter[str | None] = Counter()
        self.costliest_runs, self.costliest_steps = Top(MOST_ROWS), Top(MOST_STEPS)
        self.over_limit = Top(MOST_ROWS)
        # The days that may be over a limit, each with the run in which that was first seen.
        self.days_to_check: dict[DaySpend, dict[str, tuple[RunBudget, Row]]] = {}
        self.unbooked_by_day: dict[DaySpend, Counter[str]] = {}
        self.findings: list[Row] = []
        self.finding_counts: Counter[str] = Counter()
        # Why a rule could not be judged, somewhere or everywhere.
        self.not_judged: dict[str, str] = {}
        # Rules that few journals can show, and these did.
        self.shown: set[str] = set()
        self.torn_lines: list[Row] = []

    def find(self, requirement: str, file: str, line: int, message: str) -> None:
        self.finding_counts[requirement] += 1
        if self.finding_counts[requirement] <= MOST_ROWS:
            found = {"requirement": requirement, "level": REQUIREMENTS[requirement].level}
            self.findings.append(found | {"message": message, "file": file, "line": line})

    def add_attempt(self, model: str | None, amounts: Amounts) -> None:
        name = label(model)
        if name is not None and name not in self.by_model and len(self.by_model) >= MOST_ROWS:
            name = "(other models)"
        add_to(self.by_model[name], amounts)
        self.attempts[name] += 1

    def note_totals(
        self, limit: RunLimit, totals: Sequence[int], place: Row, unbooked: int
    ) -> None:
        """The last totals of a run or a day, and the microdollars that they are short by."""
        spent = Amounts(*map(math.floor, totals)).plus(Amounts(microdollars=unbooked))
        for dimension in limit.crossed_by(spent):
            self.limits_passed += 1
            allowed, total = limit.amounts[dimension], spent.of(dimension)
            amounts: Row = {"limit": allowed, "spent": total, "over": total - allowed}
            if dimension == "dollars":
                amounts = {key: amount / 1e6 for key, amount in amounts.items()}
                amounts |= {"at_least": True} if unbooked else {}
            row = {"window": limit.window, "day": None, "dimension": dimension} | amounts | place
            self.over_limit.add((dimension == "dollars", total - allowed), row)

    def close_day(self, day: DaySpend) -> None:
        unbooked = self.unbooked_by_day.pop(day, Counter())
        for budget, place in self.days_to_check.pop(day, {}).values():
            totals = day.overnight.plus(Amounts(*day.totals_under(budget.key)))
            self.note_totals(budget.boundary.may_stop_above, totals, place, unbooked[budget.key])

    def as_json(self) -> Row:
        totals = Amounts(*map(sum, zip(*self.by_model.values(), strict=True)))
        models = sorted(self.by_model.items(), key=lambda item: -Amounts(*item[1]).microdollars)
        return {
            "version": 1,
            "over_limit": self.over_limit.rows(),
            "over_limit_count": self.limits_passed,
            "totals": spend_json(totals),
            "findings": self.findings,
            "finding_counts": dict(self.finding_counts),
            "entries": self.entries,
            "run_count": self.runs,
            "unfinished_runs": self.unfinished_runs,
            "runs_without_limit": self.runs_without_limit,
            "runs_with_unknown_total": self.runs_with_unknown_total,
            "steps_without_spend": self.steps_without_spend,
            "steps_with_unknown_usage": self.steps_with_unknown_usage,
            "steps_booked_too_low": self.steps_booked_too_low,
            "runs": self.costliest_runs.rows(),
            "models": [
                {
                    "model": model,
                    "attempts": self.attempts[model],
                    "spend": spend_json(Amounts(*row)),
                }
                for model, row in models
            ],
            "costliest_steps": self.costliest_steps.rows(),
            "not_judged": [
                {"requirement": id, "why": self.not_judged[id]}
                for id in REQUIREMENTS
                if id in self.not_judged and id not in self.finding_counts
            ],
            "torn_lines": self.torn_lines,
        }


def label(value: object) -> str | None:
    return None if value is None else str(value)[:_LONGEST_LABEL]
