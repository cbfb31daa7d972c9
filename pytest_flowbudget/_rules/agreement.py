"""Does the implementation claim what the kit saw?"""

import functools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from pytest_flowbudget._rules.events import AttemptStarted, Event, SpendBooked, UsageReported
from pytest_flowbudget._rules.finding import Finding, Part, Symptom
from pytest_flowbudget._rules.spend import is_rightly_priced, shape_flaw
from pytest_flowbudget._values.amounts import Amounts, CostRange, show, total_of
from pytest_flowbudget._values.entries import SPEND_FIELDS, amounts_of, is_right_cost, show_field
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief, counted

_REQUIREMENTS = ("spend.tokens", "spend.tokens", "spend.dollars", "spend.wallclock")


class Agreement:
    """A journal may have an entry for each attempt, or one for their sum, so this goes by step.

    `cut_short` are the steps whose attempts a kill may have lost; `waits` make no attempts.
    """

    def __init__(
        self,
        seen: Iterable[Event],
        claimed: Iterable[Event],
        cut_short: Collection[str],
        waits: Collection[str],
    ) -> None:
        self._cut_short, self._waits = cut_short, waits
        self._used: dict[str, list[tuple[int, UsageReported]]] = defaultdict(list)
        for position, used in enumerate(e for e in seen if isinstance(e, UsageReported)):
            self._used[used.step].append((position + 1, used))
        self._booked: dict[str, list[SpendBooked]] = defaultdict(list)
        self._shapes: dict[str, list[str]] = defaultdict(list)
        for event in claimed:
            if isinstance(event, SpendBooked):
                self._booked[str(event.step)].append(event)
                self._shapes[str(event.step)].append("completed")
            elif isinstance(event, AttemptStarted):
                self._shapes[str(event.step)].append("spawned")

    def entry_findings(self) -> Iterator[Finding]:
        """Is there an entry for each step that ran, and for no other?"""
        for step in [*self._used, *self._shapes]:
            attempts, shape = len(self._used.get(step, ())), self._shapes.get(step, [])
            spawns = shape.count("spawned")
            legal = [
                ["spawned", "completed"] * attempts,
                ["spawned", *["completed"] * attempts],
                [*["spawned"] * spawns, "completed"],
            ]
            is_legal = 0 < spawns <= attempts and shape in legal
            if not is_legal and step not in self._cut_short and step not in self._waits:
                made = f"{brief(step)} made {counted(attempts, 'attempt')}"
                message = f"{made}, but its entries are: {', '.join(shape) or 'none'}"
                yield Finding("journal.order", Symptom.OUT_OF_ORDER, message)

    def spend_findings(self, prices: PriceTable | None) -> Iterator[Finding]:
        """With no prices, dollars are not judged."""
        for step, attempts in self._used.items():
            entries = self._booked[step]
            if len(entries) == len(attempts) and step not in self._cut_short:
                for attempt, entry in zip(attempts, entries, strict=True):
                    yield from self._compare([attempt], [entry], prices)
            else:
                yield from self._compare(attempts, entries, prices)
        for step in self._waits:
            for amounts in filter(any, (entry.amounts or () for entry in self._booked[step])):
                requirement = "spend.deterministic" if any(amounts[:3]) else "resume.idle"
                yield Finding(requirement, Symptom.PLAIN, "a wait must cost nothing", step=step)

    def _compare(
        self,
        attempts: list[tuple[int, UsageReported]],
        entries: list[SpendBooked],
        prices: PriceTable | None,
    ) -> Iterator[Finding]:
        """The sum of some entries, against the sum of the attempts that they stand for."""
        position, last = attempts[-1]
        wrong = functools.partial(
            Finding, symptom=Symptom.WRONG_ENTRY, attempts=position, step=last.step
        )
        may_be_lost = last.is_in_doubt
        if not entries and not may_be_lost:
            yield wrong("journal.order", message="ran, but has no step.completed", too_low=True)
            return
        status = "success" if last.ok else "failed"
        if not may_be_lost and entries[-1].status not in (None, status):
            message = f"its status is {brief(entries[-1].status)}, not {status!r}"
            yield wrong("journal.order", message=message, part=Part.STATUS)
        for flaw in filter(None, map(shape_flaw, entries)):
            yield wrong("spend.present", message=f"its step.completed {flaw}", too_low=True)
            return
        truth = functools.reduce(CostRange.plus, (_own_cost(used) for _, used in attempts))
        dollars = sum(float(entry.spend["dollars"]) for entry in entries)
        claimed = total_of(amounts_of(entry.spend) for entry in entries)
        for index, field in enumerate(SPEND_FIELDS):
            least, most = truth.least[index], truth.most[index]
            if field == "dollars":
                if not prices or _is_explained(dollars, claimed, truth, last.model, prices):
                    continue
            elif least <= claimed[index] <= most:
                continue
            is_free = last.model is None and field != "wallclock_ms"
            yield wrong(
                "spend.deterministic" if is_free else _REQUIREMENTS[index],
                message=f"its {field} is {show_field(field, claimed[index])}, "
                f"but should be {_nearest(field, claimed[index], least, most)}",
                part=Part.DURATION if field == "wallclock_ms" else None,
                too_low=claimed[index] < least,
            )


def _own_cost(used: UsageReported) -> CostRange:
    ends = zip(used.cost, used.times_ms, strict=True)
    cost = CostRange(*(amounts._replace(wallclock_ms=ms) for amounts, ms in ends))
    return cost.down_to_zero() if used.is_in_doubt else cost


def _is_explained(
    dollars: float, claimed: Amounts, truth: CostRange, model: str | None, prices: PriceTable
) -> bool:
    least, most = truth.least.microdollars, truth.most.microdollars
    if is_right_cost(dollars, least, most) or dollars == 0 == least and most > 1:
        return True
    # The right price for the wrong tokens is one fault, not two.
    miscounted = claimed[:2] != truth.least[:2]
    return bool(model and miscounted) and is_rightly_priced(
        dollars, prices, str(model), claimed[:2], (0, 0)
    )


def _nearest(field: str, claimed: int, least: int, most: int) -> str:
    if most - least <= 1:
        return show_field(field, least or most)
    if claimed < least:
        return f"at least {show_field(field, least)}"
    return f"at most {show_field(field, most)}"


def total_finding(dimension: str, reported: float, totals: CostRange, unit: int) -> Finding | None:
    """For a guard's `spent()`, which may round either way to its unit."""
    least, most = (each.of(dimension) for each in totals)
    claimed = reported * 1_000_000 if dimension == "dollars" else reported
    if dimension == "dollars" and math.isfinite(claimed):
        floor, ceiling = least - least % unit, most + -most % unit
        # A range that starts at zero may be a day that has rightly counted nothing yet.
        if claimed == 0 == floor and ceiling > 1 or is_right_cost(reported, floor, ceiling):
            return None
    elif least <= claimed <= most:
        return None
    shown = claimed if dimension == "dollars" or claimed % 1 else int(claimed)
    return Finding(
        f"spend.{dimension}",
        Symptom.WRONG_TOTAL,
        f"spent() is {show(dimension, shown)}, but should be {show(dimension, least)}",
        dimension=dimension,
        claimed=round(claimed) if math.isfinite(claimed) else 0,
        too_low=claimed < least,
    )
