"""Holding a run.completed to the rules, with what a journal alone can tell."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

from pytest_flowbudget._audit.budgets import NO_BUDGET, against, budget_in
from pytest_flowbudget._audit.envelope import Extras
from pytest_flowbudget._audit.run import AuditedRun
from pytest_flowbudget._audit.spend import Flaws, disagreement
from pytest_flowbudget._rules.days import Days
from pytest_flowbudget._rules.events import RunBegan, RunEnded, SpendBooked
from pytest_flowbudget._rules.finding import Part
from pytest_flowbudget._rules.gate import Gate, Outlook
from pytest_flowbudget._rules.journal import exact_amounts
from pytest_flowbudget._rules.window import UNKNOWN
from pytest_flowbudget._values.entries import ENDINGS, SPEND_FIELDS, in_units, is_amount


def ending_flaws(run: AuditedRun, event: RunEnded, extras: Extras | None) -> Flaws:
    if finding := run.order.ended(event):
        yield finding.requirement, finding.message
    total = extras and run.has_started and not run.lacks_spend and exact_amounts(extras.total)
    if total and (requirement := disagreement(total, run.prior.plus(run.own_spend()))):
        yield requirement, "budget_total is not the sum of the run's entries"
    if event.reason == "budget_exceeded":
        yield from _stop_flaws(run, event, owes_a_refusal=not extras)
    elif event.reason in ENDINGS and not extras and not finding:
        misreported = run.gate.ended(event, _outlook(run))
        if misreported:
            yield misreported.requirement, misreported.message


def _outlook(run: AuditedRun) -> Outlook:
    """A step that names its `needs` may fail, and leave the others to succeed."""
    statuses = list(run.order.statuses.values())
    may_succeed = "failed" not in statuses or run.has_needs
    may_fail = (
        not 0 < statuses.count("success") == len(statuses) or run.order.open or run.has_forgotten
    )
    possible = {"success": may_succeed, "step_failed": may_fail}
    return Outlook(endings=[ending for ending in possible if possible[ending]])


def _stop_flaws(run: AuditedRun, event: RunEnded, owes_a_refusal: bool) -> Flaws:
    gate, refusal, gaps = run.gate, event.refusal, run.books.not_judged
    if not owes_a_refusal:
        gaps["gate.refusal"] = "the flows envelope has no refusal"
    elif run.budget is NO_BUDGET:
        gate = yield from _replay_under_its_limit(run, refusal)
    if not gate.boundary.may_stop_above.amounts:
        if owes_a_refusal and run.budget is NO_BUDGET:
            yield "gate.refusal", "the run ends in budget_exceeded, but no refusal gives a limit"
        return
    if not gate.may_stop():
        gate.window.move_to(event.at_ms)
    if _may_have_earlier_spend(run, gate, refusal):
        gaps["window.day"] = "a day began before the journals do"
        gate.window.add_uncertain(UNKNOWN)
    is_new_day = gate.window.is_by_day and run.is_overnight()
    if finding := gate.ended(event, Outlook()):
        yield _early_stop(finding.requirement, gate, is_new_day)
    elif owes_a_refusal and not gate.has_overrun:
        # What a refusal counted is open if steps raced, or if another run took the day over.
        is_open = run.has_overlapped or run.has_needs or not gate.crossing
        racers = [*run.order.statuses, ""] if is_open else []
        for finding in gate.refusal_findings(refusal, racers):
            is_time = finding.part is Part.TOTALS and finding.dimension == "wallclock"
            if is_time and run.books.has_overlap and not run.budget.limits_time:
                continue  # Overlapping times need not add up, and are followed only for a limit.
            if finding.part is not Part.STEP or not run.has_forgotten:
                is_stale = is_new_day and finding.part is Part.TOTALS
                yield "window.mid_run" if is_stale else finding.requirement, finding.message


def _early_stop(requirement: str, gate: Gate, is_new_day: bool) -> tuple[str, str]:
    limit, totals = gate.boundary.may_stop_above, gate.window.cost_range().most
    reached = [d for d, amount in limit.amounts.items() if totals.of(d) == amount]
    problem = f"the run was refused at {against(limit, totals, [*reached, *limit.amounts][0])}"
    if is_new_day or reached:
        return "window.mid_run" if is_new_day else "gate.equality", problem
    doubt = " (if these journals hold the whole day)" if gate.window.is_by_day else ""
    return requirement, problem + doubt


def _replay_under_its_limit(
    run: AuditedRun, refusal: Any
) -> Generator[tuple[str, str], None, Gate]:
    """A refusal that may count other runs says nothing of where this one had to stop."""
    budget, own = budget_in(refusal), run.own_spend()
    gate = Gate(RunBegan(None, budget.limit, None, 0), Days(), budget.boundary)
    is_own = not gate.window.is_by_day or all(
        round(own[n]) == spent for n, spent in _totals(refusal)
    )
    if not is_own or run.has_forgotten or budget is NO_BUDGET:
        gate.window.add_uncertain(UNKNOWN)
        return gate
    for event in run.events or ():
        if isinstance(event, SpendBooked):
            gate.booked(replace(event, at_ms=0))
        elif finding := gate.started(replace(event, at_ms=0)):
            yield run.overrun(finding, gate)
    run.refused_under = budget
    return gate


def _may_have_earlier_spend(run: AuditedRun, gate: Gate, refusal: Any) -> bool:
    """The first run cannot be told to have seen the whole day."""
    if not run.is_first or not gate.window.is_by_day or run.is_overnight():
        return False
    most, claimed = gate.window.cost_range().most, _totals(refusal)
    return any(spent > most[n] for n, spent in claimed) if claimed else not gate.may_stop()


def _totals(refusal: Any) -> list[tuple[int, int]]:
    """Those that a refusal gives, each with its index in `Amounts`."""
    totals = refusal.get("totals") if isinstance(refusal, dict) else None
    if not isinstance(totals, dict):
        return []
    given = ((n, field, totals.get(field)) for n, field in enumerate(SPEND_FIELDS))
    return [(n, in_units(field, value)) for n, field, value in given if is_amount(field, value)]
