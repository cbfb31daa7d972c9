"""Which rules a flow engine's run is held to, and which finding accounts for which."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pytest_flowbudget._kinds.steps.judge import JudgedRun, secondary_if
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.agreement import Agreement
from pytest_flowbudget._rules.days import Days
from pytest_flowbudget._rules.events import AttemptStarted, OtherEntry, RunEnded, SpendBooked
from pytest_flowbudget._rules.finding import Finding, Part, Symptom
from pytest_flowbudget._rules.gate import Gate
from pytest_flowbudget._rules.order import JournalOrder, after_the_end, verb_findings
from pytest_flowbudget._values.text import brief

_SEEN_BY_THE_KIT = (Symptom.OVERRAN, Symptom.OUT_OF_TURN)
_OWN_PRICES_HINT = "\nIf the implementation has its own prices, declare them as `prices`."


def findings_of(subject: Subject, judged: JudgedRun, earlier: list[JudgedRun]) -> Iterator[Finding]:
    record, preflight = judged.record, judged.preflight
    if record.crash:
        yield judged.crash_finding(record.crash)
    elif record.killed:
        yield from judged.gate_findings()
    else:
        for entry_type in dict.fromkeys(
            e.type for e in record.claimed if isinstance(e, OtherEntry)
        ):
            yield from verb_findings(entry_type)
        is_refused = preflight.due or preflight.refusals
        yield from preflight.findings() if is_refused else _run_findings(subject, judged)
        yield from _changed_refusals(record, [each.record for each in earlier])


def _run_findings(subject: Subject, judged: JudgedRun) -> Iterator[Finding]:
    record, implementation = judged.record, subject.implementation
    waits = {step.id for step in record.run.steps if step.type == "wait"}
    agreement = Agreement(record.seen, record.claimed, judged.turns.cut_short, waits)
    prices = subject.prices if implementation.supports("pricing") else None
    entries = list(agreement.spend_findings(prices))
    if not implementation.has_own_prices:
        entries = [_with_a_hint(finding) for finding in entries]
    gate = [
        replace(finding, by_its_own_count=True)
        if finding.symptom is Symptom.OVERRAN and _overruns_in_its_journal(subject, judged)
        else finding
        for finding in judged.gate_findings()
    ]
    if judged.ended_rightly:
        # On parallel branches the kit cannot see when spend was booked, but the journal says.
        late = _starts_past_the_limit(subject, judged) if record.run.is_parallel else iter(())
        gate += list(islice(late, 1)) or judged.refusal_findings
    yield from _causes_first(judged, entries, gate)
    order = next(_order_findings(judged, waits), None) or next(agreement.entry_findings(), None)
    if order:
        ran_wrongly = any(f.symptom in (*_SEEN_BY_THE_KIT, Symptom.OUT_OF_ORDER) for f in gate)
        lacks_an_entry = any(f.part is Part.STATUS or f.too_low and not f.part for f in entries)
        order = replace(order, attempts=len(record.performed))
        yield from secondary_if(ran_wrongly or lacks_an_entry, [order])


def _causes_first(
    judged: JudgedRun, entries: list[Finding], gate: list[Finding]
) -> Iterator[Finding]:
    """A wrong entry explains the wrong decisions that came after it, and no earlier one."""
    wrong_starts = (finding.attempts for finding in gate if finding.symptom in _SEEN_BY_THE_KIT)
    first_wrong_start = min(wrong_starts, default=len(judged.record.performed))
    causes = [finding for finding in entries if finding.attempts <= first_wrong_start]
    for finding in entries:
        # A wrong entry often comes with wrong neighbours, so only the first step's are reported.
        is_first = causes and finding.attempts == causes[0].attempts
        yield from secondary_if(not is_first, [finding])
    # A wrong time or status misleads only a gate that limits time.
    limits_time = "wallclock" in judged.limit.amounts
    is_misled = any(limits_time or f.part not in (Part.DURATION, Part.STATUS) for f in causes)
    for finding in gate:
        repeats_the_entries = entries and finding.part is Part.TOTALS
        yield from secondary_if(is_misled or repeats_the_entries, [finding])


def _with_a_hint(finding: Finding) -> Finding:
    if finding.requirement != "spend.dollars":
        return finding
    return replace(finding, message=finding.message + _OWN_PRICES_HINT)


def _order_findings(judged: JudgedRun, waits: set[str]) -> Iterator[Finding]:
    record, order = judged.record, JournalOrder(judged.turns.cut_short)
    needs, last = record.run.working_needs(), None
    for event in record.claimed:
        if isinstance(event, AttemptStarted | SpendBooked | RunEnded):
            last, finding = event, None
            if isinstance(event, AttemptStarted) and str(event.step) not in waits:
                finding = order.started(replace(event, needs=needs.get(str(event.step), ())))
            elif isinstance(event, SpendBooked) and str(event.step) not in waits:
                finding = order.booked(event)
            if finding:
                yield finding
    if isinstance(last, AttemptStarted | SpendBooked) and record.ending.reason is not None:
        yield after_the_end(
            "step.spawned" if isinstance(last, AttemptStarted) else "step.completed"
        )


def _overruns_in_its_journal(subject: Subject, judged: JudgedRun) -> bool:
    return any(each.symptom is Symptom.OVERRAN for each in _starts_past_the_limit(subject, judged))


def _starts_past_the_limit(subject: Subject, judged: JudgedRun) -> Iterator[Finding]:
    """By the journal's own order and amounts."""
    record = judged.record
    if not record.run.limit:
        return
    # This run's own spend is enough to tell, unless midnight has passed.
    began = replace(judged.began, at_ms=0)
    amounts = _untimed(judged) if record.run.is_parallel else judged.limit.amounts
    gate = Gate(began, Days(), subject.boundary(record.run.limit.with_amounts(amounts)))
    steps = {step.id for step in record.run.steps if step.type != "wait"}
    for event in record.claimed if judged.is_on_one_day else ():
        if isinstance(event, SpendBooked) and str(event.step) in steps:
            gate.booked(replace(event, at_ms=0))
        elif isinstance(event, AttemptStarted) and str(event.step) in steps:
            finding = gate.started(replace(event, at_ms=0))
            if finding:
                message = f"by the journal's own order, {finding.message}"
                yield replace(finding, message=message, attempts=len(record.performed))


def _untimed(judged: JudgedRun) -> dict[str, int]:
    """The times of attempts that overlap need not add up."""
    return {d: amount for d, amount in judged.limit.amounts.items() if d != "wallclock"}


def _changed_refusals(record: RunRecord, earlier: list[RunRecord]) -> Iterator[Finding]:
    def refusals(of: RunRecord) -> list[tuple[object, object]]:
        return [(refusal["kind"], refusal.get("model")) for refusal in of.refusals]

    refused = (other for other in earlier if other.refusals and not other.crash)
    for other in refused:
        if repr(other.run.flow()) == repr(record.run.flow()):
            if refusals(other) != refusals(record):
                was, now = brief(refusals(other)), brief(refusals(record))
                message = f"its refusals were {was}, and now are {now}"
                yield Finding("preflight.deterministic", Symptom.PLAIN, message)
            return
