"""Which rules a guard's run is held to, and which finding accounts for which."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_flowbudget._kinds.steps.judge import JudgedRun, secondary_if
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.agreement import total_finding
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import show
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief


def findings_of(subject: Subject, judged: JudgedRun, _: list[JudgedRun]) -> Iterator[Finding]:
    record = judged.record
    if record.crash:
        if not _rejects_zero(subject, judged, record.crash):
            finding = judged.crash_finding(record.crash)
            yield replace(finding, message=finding.message + _hint(subject, finding, record.crash))
        return
    totals = list(_wrong_total(subject, judged))
    others = list(_unpriced(judged) if judged.preflight.unpriced else _gate(judged))
    # What the kit saw outranks `spent()`: a total cannot have misled a decision made before it.
    overran = [f.attempts for f in others if f.symptom is Symptom.OVERRAN]
    is_after = bool(totals and overran) and totals[0].attempts > overran[0]
    yield from secondary_if(is_after, totals)
    yield from secondary_if(totals and not is_after, others)


def _rejects_zero(subject: Subject, judged: JudgedRun, crash: Crash) -> bool:
    """A guard that stops at its limit could do nothing under zero, so it may reject it."""
    limit, is_at_once = judged.record.run.limit, not judged.record.performed and not crash.halted
    return (
        subject.design.stops_at_limit and is_at_once and bool(limit and 0 in limit.amounts.values())
    )


def _hint(subject: Subject, finding: Finding, crash: Crash) -> str:
    if subject.implementation.supports("pricing") and "NoneType" in str(crash.error):
        return '\nNote that usage.dollars is None unless "pricing" is listed in unsupported.'
    if isinstance(crash.error, TypeError | AttributeError | NameError):  # A slip, not a refusal.
        return ""
    is_due = finding.requirement in ("gate.exceeded", "preflight.missing_price")
    if is_due and not crash.halted:
        return '\nIf that means "refused", list it in refusal_errors.'
    return ""


def _gate(judged: JudgedRun) -> Iterator[Finding]:
    record = judged.record
    for finding in judged.gate_findings():
        if finding.symptom is Symptom.STOPPED_EARLY:
            yield replace(finding, message=f"{finding.message}\n{record.how_it_refused}".rstrip())
        elif finding.symptom is Symptom.OVERRAN:
            yield replace(finding, by_its_own_count=_ran_past_its_own_total(judged))
        elif finding.symptom is not Symptom.ADMITTED or record.can_be_asked:
            yield finding
    if judged.ended_rightly and record.relented and judged.must_stop(-1):
        message = "the guard refused, but allowed a step when it was asked again"
        requirement = judged.gate.requirement_to_stop()
        yield Finding(requirement, Symptom.MISREPORTED, message, len(record.performed))


def _ran_past_its_own_total(judged: JudgedRun) -> bool:
    """Another step followed after its `spent()` was above the limit."""
    record, limits = judged.record, judged.boundary.must_stop_above.amounts
    if not judged.is_on_one_day:
        return False
    return any(
        round(total * (1_000_000 if dimension == "dollars" else 1), 0) > limits[dimension]
        for totals in record.reported_totals[: len(record.performed) - 1]
        for dimension, total in totals.items()
        if dimension in limits
    )


def _wrong_total(subject: Subject, judged: JudgedRun) -> Iterator[Finding]:
    """The first one. A guard owes the dimensions that it was asked to limit."""
    record, reported = judged.record, judged.record.reported_totals
    for attempts, (done, totals) in enumerate(zip(record.performed, reported, strict=False), 1):
        if done.model not in subject.prices:
            return
        for dimension in filter(totals.__contains__, judged.limit.amounts):
            unit = subject.design.unit(dimension)
            if finding := total_finding(
                dimension, totals[dimension], judged.totals[attempts], unit
            ):
                refused = attempts == len(reported) and record.ending.reason == "budget_exceeded"
                # If it dropped a charge that it should never have refused, that is the fault.
                if not (refused and finding.too_low and not judged.may_stop(attempts)):
                    yield replace(finding, attempts=attempts, step=done.step.id)
                return


def _unpriced(judged: JudgedRun) -> Iterator[Finding]:
    """A guard refuses an unpriced model at some point, and charges nothing for it."""
    record = judged.record
    for position, done in enumerate(record.performed):
        if done.model in judged.preflight.unpriced:
            before = judged.totals[position].most.microdollars
            reported = record.reported_totals[position:] or [{}]  # Its spent() may have refused.
            charged = reported[0].get("dollars", 0) * 1_000_000 - before
            stopped = record.ending.reason == "budget_exceeded"
            if charged > 0.5 or not stopped or position + 1 < len(record.performed):
                cost = show("dollars", max(charged, 0))
                message = f"expected a refusal of {brief(done.model)}, but it was charged {cost}"
                yield Finding(
                    "preflight.missing_price", Symptom.PLAIN, message, position + 1, done.step.id
                )
            return
