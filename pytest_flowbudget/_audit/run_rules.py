"""The rules for a run: the order of its entries, its gate and its ending."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_flowbudget._audit.books import Books
from pytest_flowbudget._audit.envelope import ENVELOPE, Entry
from pytest_flowbudget._audit.run_state import UNKNOWN, RunState
from pytest_flowbudget._audit.spend_rules import disagreement
from pytest_flowbudget._rules.refusal import refusal_flaws
from pytest_flowbudget._values.amounts import Amounts, Limit, Span, show
from pytest_flowbudget._values.entries import (
    ENDINGS,
    LIMIT_FIELD,
    SPEND_FIELDS,
    amounts_of,
    in_units,
    is_amount,
    spend_flaw,
)
from pytest_flowbudget._values.text import brief

Flaws = Iterator[tuple[str, str]]


def spawn_flaws(run: RunState, entry: Entry) -> Flaws:
    step_id, budget = entry.get("id"), run.budget
    step, is_retry = f"step {brief(step_id)}", step_id in (run.last_step, run.pending)
    if not isinstance(step_id, str):
        yield "journal.order", "a step.spawned has no id"
    elif step_id == run.last_step and run.last_status == "success":
        yield "journal.order", f"{step} is spawned again after it succeeded"
    elif ENVELOPE not in entry and not is_retry:  # The envelope's steps may run side by side.
        if run.pending is not None:
            yield "journal.order", f"{step} is spawned before {brief(run.pending)} has completed"
        elif run.last_status == "failed":
            yield "journal.order", f"{step} is spawned after {brief(run.last_step)} failed for good"
    if budget and budget.flaw in ("header.invalid", "header.values"):
        yield (
            budget.flaw,
            f"{step} ran under the header {brief(budget.header)}, which must be refused",
        )
    if budget and budget.limit and (crossed := budget.limit.crossed_by(run.span().least)):
        past = _against(budget.limit, run.span().least, crossed[0])
        yield _overrun(run, budget.limit, is_retry), f"{step} started at {past}"


def _overrun(run: RunState, limit: Limit, is_retry: bool) -> str:
    if run.last_step is None and limit.window == "day":
        return "window.day_admission"
    if is_retry:
        return "gate.before_retry"
    if limit.window == "day" and run.has_passed_midnight:
        return "window.mid_run"
    if limit.window == "day" and not limit.crossed_by(Amounts(*run.totals)):
        return "window.day"
    return "gate.exceeded"


def completion_flaws(run: RunState, entry: Entry) -> Flaws:
    step_id = entry.get("id")
    if not isinstance(step_id, str):
        yield "journal.order", "a step.completed has no id"
    elif ENVELOPE in entry:
        if run.has_started and not entry[ENVELOPE].was_spawned:
            yield "journal.order", f"step {brief(step_id)} completes, but never started"
    elif step_id != run.pending and (step_id != run.last_step or run.last_status == "success"):
        yield "journal.order", f"step {brief(step_id)} completes, but is not the one spawned"
    if entry.get("status") not in (None, "success", "failed"):
        yield "journal.order", f"step {brief(step_id)} has the status {brief(entry['status'])}"


def ending_flaws(run: RunState, entry: Entry, books: Books) -> Flaws:
    reason, extras = entry.get("completionReason"), entry.get(ENVELOPE)
    limit = run.budget.limit if run.budget else None
    if not isinstance(reason, str):
        yield "journal.order", "run.completed has no completionReason"
    elif extras:
        yield from _total_flaws(run, extras.total)
    elif reason in ENDINGS and run.pending is not None:
        yield "journal.order", f"step {brief(run.pending)} is spawned, but never completes"
    elif (reason, run.last_status) in (("success", "failed"), ("step_failed", "success")):
        stopped = reason == "step_failed" and limit and limit.crossed_by(run.span().least)
        problem = f"the run ends in {reason}, but its last step's status is {run.last_status}"
        yield "gate.exceeded" if stopped else "journal.order", problem
    if reason == "budget_exceeded":
        yield from _stop_flaws(run, entry, books)


def _total_flaws(run: RunState, total: Any) -> Flaws:
    if run.has_started and not run.lacks_spend and not spend_flaw(total):
        expected = run.opening.plus(Amounts(*map(round, run.totals)))
        if requirement := disagreement(amounts_of(total), expected):
            yield requirement, "budget_total is not the sum of the run's entries"


def _stop_flaws(run: RunState, entry: Entry, books: Books) -> Flaws:
    refusal, totals = entry.get("refusal"), run.span()
    limit = run.budget.limit if run.budget else _limit_in(refusal)
    if ENVELOPE in entry:
        books.not_judged["gate.refusal"] = "the flows envelope has no refusal"
    elif not isinstance(refusal, Mapping):
        yield "gate.refusal", "the run ends in budget_exceeded with no refusal"
    if not limit or ENVELOPE in entry and {"max_tokens_in", "max_tokens_out"} & _keys(run):
        if run.budget is None and isinstance(refusal, Mapping):
            yield "gate.refusal", "the refusal gives no limit"
        return
    if run.budget is None and _counts_this_run_alone(refusal, totals):
        yield from _overrun_in_hindsight(run, limit)
    elif run.budget is None and (limit.window == "day" or run.has_passed_midnight):
        totals = totals.perhaps()
    if _may_have_earlier_spend(run, limit, refusal, totals):
        books.not_judged["window.day"] = "a day began before the journals do"
        totals = Span(totals.least, UNKNOWN)
        if run.day:
            run.day.perhaps = UNKNOWN
    if not limit.crossed_by(totals.most):
        yield _early_stop(run, limit, totals.most)
    elif isinstance(refusal, Mapping):
        crosser, at_crossing = run.crossing or (run.last_step, totals.least)
        steps = {step if isinstance(step, str) else None for step in (crosser, run.last_step)}
        for flaw in refusal_flaws(
            refusal, limit, totals.or_else(Span(at_crossing, at_crossing)), steps
        ):
            at_midnight = (
                flaw.part == "totals" and run.has_passed_midnight and limit.window == "day"
            )
            yield "window.mid_run" if at_midnight else "gate.refusal", flaw.message
            return


def _keys(run: RunState) -> set[str]:
    return set(run.budget.header) if run.budget and isinstance(run.budget.header, dict) else set()


def _limit_in(refusal: object) -> Limit | None:
    """For a journal that does not give its header."""
    claimed = refusal.get("limit") if isinstance(refusal, Mapping) else None
    if not isinstance(claimed, Mapping):
        return None
    amounts = {
        dimension: in_units(field, claimed[field])
        for dimension, field in LIMIT_FIELD.items()
        if is_amount(field, claimed.get(field))
    }
    window = "day" if claimed.get("window") == "day" else "run"
    return Limit(window=window).with_amounts(amounts) if amounts else None


def _counts_this_run_alone(refusal: Any, totals: Span) -> bool:
    claimed = _claimed_totals(refusal)
    own = dict(zip(SPEND_FIELDS, totals.least, strict=True))
    return refusal["limit"].get("window") == "run" or claimed.items() <= own.items()


def _claimed_totals(refusal: Any) -> dict[str, int]:
    claimed = refusal.get("totals") if isinstance(refusal, Mapping) else None
    given = claimed if isinstance(claimed, Mapping) else {}
    return {f: in_units(f, given[f]) for f in SPEND_FIELDS if is_amount(f, given.get(f))}


def _overrun_in_hindsight(run: RunState, limit: Limit) -> Flaws:
    before_last = Amounts(
        *(total - last for total, last in zip(run.totals, run.last_spend, strict=True))
    )
    if crossed := limit.crossed_by(before_last):
        requirement = "gate.before_retry" if run.last_was_retry else "gate.exceeded"
        yield (
            requirement,
            f"step {brief(run.last_step)} started at {_against(limit, before_last, crossed[0])}",
        )


def _may_have_earlier_spend(run: RunState, limit: Limit, refusal: Any, totals: Span) -> bool:
    """The first run cannot be told to have seen the whole day; nor can one of unknown window."""
    if run.budget is None:
        by_day = bool(refusal["limit"].get("window") != "run")
    else:
        by_day = limit.window == "day" and run.number == 1 and not run.has_passed_midnight
    claimed, most = _claimed_totals(refusal), dict(zip(SPEND_FIELDS, totals.most, strict=True))
    return by_day and (not claimed or any(claimed[field] > most[field] for field in claimed))


def _early_stop(run: RunState, limit: Limit, totals: Amounts) -> tuple[str, str]:
    dimension = max(limit.amounts, key=lambda d: totals.of(d) == limit.amounts[d])
    problem = f"the run was refused at {_against(limit, totals, dimension)}"
    if limit.window == "day" and run.has_passed_midnight:
        return "window.mid_run", problem
    if totals.of(dimension) == limit.amounts[dimension]:
        return "gate.equality", problem
    return "gate.under", problem + " (if these journals hold the whole day)" * (
        limit.window == "day"
    )


def _against(limit: Limit, totals: Amounts, dimension: str) -> str:
    total, allowed = (
        show(dimension, totals.of(dimension)),
        show(dimension, limit.amounts[dimension]),
    )
    return f"{total}, under a limit of {allowed} a {limit.window}"
