"""Did the run stop where it had to, and nowhere else?"""

from collections.abc import Iterator

from pytest_flowbudget._kinds.steps.account import RunTotals
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import Span, show
from pytest_flowbudget._values.entries import refusal_flaws


def gate_findings(statement: RunTotals, is_guard: bool) -> Iterator[Finding]:
    observation = statement.observation
    plan = observation.run.plan()
    for attempts, done in enumerate(observation.performed):
        if statement.must_stop(attempts) and (attempts or observation.can_be_asked):
            finding = _ran_past_the_limit(statement, attempts, is_guard)
            yield finding
            if finding.symptom is Symptom.OVERRAN:
                return
        if attempts >= len(plan) or plan[attempts][0].id != done.step.id:
            yield _out_of_turn(statement, attempts)
            return
    if not observation.killed:
        yield from _ending_findings(statement, is_guard)


def _ran_past_the_limit(statement: RunTotals, attempts: int, is_guard: bool) -> Finding:
    done = statement.observation.performed[attempts]
    is_lead_in = all(each.model is None for each in statement.observation.performed[: attempts + 1])
    if attempts == 0 or is_lead_in and statement.must_stop(0):
        requirement, symptom = "window.day_admission", Symptom.ADMITTED
    elif done.number > 1 and not is_guard:  # A guard cannot tell a retry from a step.
        requirement, symptom = "gate.before_retry", Symptom.RETRIED
    else:
        requirement, symptom = "gate.exceeded", Symptom.OVERRAN
    totals = statement.totals[attempts].least
    dimension = statement.boundary.crossed_by(totals)[0]
    what = "was retried" if done.number > 1 else "ran"
    message = f"expected to be refused at {show(dimension, totals.of(dimension))}, but {what}"
    return Finding(requirement, symptom, message, attempts, done.step.id)


def _out_of_turn(statement: RunTotals, attempts: int) -> Finding:
    performed, run = statement.observation.performed, statement.observation.run
    done, plan = performed[attempts], run.plan()
    due = plan[attempts][0] if attempts < len(plan) else None
    if attempts and not performed[attempts - 1].attempt.ok and (due or done.number > 1):
        requirement = "spend.retries"
    else:
        skipped = due and done.number == 1 and all(later.step != due for later in performed)
        requirement = "gate.under" if skipped else "journal.order"
    instead = f"{due.id} was due" if due else "the run was over"
    message = f"ran (attempt {done.number}), but {instead}"
    return Finding(requirement, Symptom.PLAIN, message, attempts, done.step.id)


def _ending_findings(statement: RunTotals, is_guard: bool) -> Iterator[Finding]:
    observation = statement.observation
    plan, attempts, reason = observation.run.plan(), len(observation.performed), observation.reason
    stopped = attempts < len(plan)
    natural = None if stopped else "success" if plan[-1][1].ok else "step_failed"
    next_step = plan[attempts][0].id if stopped else ""
    if not statement.may_stop(attempts) and (stopped or reason == "budget_exceeded"):
        requirement = "gate.under" if observation.run.limit else "spend.ungated"
        message = f"expected to run, but was refused ({reason})"
        if not stopped:
            message = f"expected {natural} within the limit, but the run ended in {reason}"
        message += f"\n{observation.how_it_refused}".rstrip()
        yield Finding(requirement, Symptom.STOPPED_EARLY, message, attempts, next_step)
    elif reason is None:
        yield Finding("journal.order", Symptom.PLAIN, "the journal has no run.completed", attempts)
    elif reason not in (natural, "budget_exceeded"):
        requirement = "journal.order" if not statement.may_stop(attempts) else "gate.exceeded"
        requirement = requirement if attempts else "window.day_admission"
        message = f"expected {natural or 'budget_exceeded'}, but the run ended in {reason}"
        yield Finding(requirement, Symptom.MISREPORTED, message, attempts)
    elif observation.relented and statement.must_stop(attempts):
        message = "the guard refused, but allowed a step when it was asked again"
        requirement = "gate.exceeded" if attempts else "window.day_admission"
        yield Finding(requirement, Symptom.MISREPORTED, message, attempts)
    elif reason == "budget_exceeded" and not is_guard:
        yield from _refusal_findings(statement)


def _refusal_findings(statement: RunTotals) -> Iterator[Finding]:
    """If a `should` let the run go on, the crossing and the stop differ, and either will do."""
    observation = statement.observation
    attempts = crossing = len(observation.performed)
    while crossing and statement.may_stop(crossing - 1):
        crossing -= 1
    totals: Span = statement.totals[attempts].or_else(statement.totals[crossing])
    crossers = [None, *(done.step.id for done in observation.performed)][crossing:]
    flaws = refusal_flaws(observation.refusal, statement.boundary, totals, set(crossers))
    limited = statement.boundary.amounts
    for flaw in sorted(flaws, key=lambda flaw: flaw.dimension not in limited)[:1]:
        yield Finding(
            "gate.refusal",
            Symptom.WRONG_REFUSAL,
            flaw.message,
            attempts,
            part=flaw.part,
            dimension=flaw.dimension,
            claimed=flaw.claimed,
        )
