"""Where a control that cures the symptom does not settle the name. Each gives its reason.

Where two causes cannot be told apart, both are named.
"""

import itertools
from collections.abc import Callable

from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.blame import controls, probes
from pytest_flowbudget._kinds.steps.blame.experiment import Control, Requirements, try_control
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.runner import ScenarioRunner
from pytest_flowbudget._rules.finding import LAPSES, Finding, Symptom
from pytest_flowbudget._rules.refusal import RefusalFlaw, refusal_flaws

_WRONG_STOPS = (Symptom.OVERRAN, Symptom.STOPPED_EARLY)


def header(_: ScenarioRunner, case: Case) -> Requirements:
    """Each form of header, and each kind of flaw in one, has a requirement of its own."""
    return (case.run.flaw or case.run.header_requirement,)


def gives_another_limit(case: Case) -> bool:
    """A gate that went wrong, and whose refusal gives another limit, has misread the header."""
    limits = case.judged.boundary.amounts
    return any(
        flaw.part == "limit" and abs(flaw.claimed - limits[flaw.dimension]) > 1
        for flaw in _refusal_flaws(case)
    )


def misread_header(case: Case) -> Requirements:
    """A limit that is one microdollar out has been through a float."""
    finding = case.finding
    error = abs(finding.claimed - case.judged.boundary.amounts[finding.dimension])
    has_drifted = error == 1 and finding.dimension == "dollars"
    return ("gate.exact" if has_drifted else case.run.header_requirement,)


def boundary(runner: ScenarioRunner, case: Case) -> Requirements:
    """If its total has drifted, or whole dollars cure it, floats are to blame, not `>`."""
    if "dollars" in controls.boundary_dimensions(case) and (
        _has_drifted(case) or _cures(runner, case, controls.whole_dollars)
    ):
        return ("gate.exact",)
    return ("gate.equality",)


def dimension(_: ScenarioRunner, case: Case) -> Requirements:
    """Only time can be spent by a free step, so there the step's type may be the cause instead."""
    in_doubt = case.finding.symptom is Symptom.STOPPED_EARLY or controls.follows_a_free_step(case)
    return ("gate.dimensions", *[case.finding.requirement] * in_doubt)


def keeps_work(_: ScenarioRunner, case: Case) -> Requirements:
    """If it was an earlier run that crossed, with the right total, then the day has lost it."""
    crossed_earlier = any(judged.may_stop(-1) for judged in case.judged_runs[:-1])
    lost_since = case.finding.symptom is Symptom.WRONG_TOTAL and crossed_earlier
    return ("gate.keeps_work", *["window.day"] * lost_since)


def retries_in_the_gate(runner: ScenarioRunner, case: Case) -> Requirements:
    """If it fails even when the failures are free, the retry upset the gate itself."""
    general = case.finding.requirement
    if not _follows_a_failure(case) or _refused_a_retry_on_true_totals(case):
        return (general,)
    _, again = try_control(runner, case, controls.free_failures)
    return ("spend.retries", *[general] * bool(again and general.startswith("gate.")))


def retries_in_the_entries(_: ScenarioRunner, case: Case) -> Requirements:
    """Unless spend is missing, a retry is only the place where another rule is broken."""
    finding = case.finding
    if finding.part == "status":
        return (finding.requirement,)
    short = {
        other.requirement
        for other in case.result.findings
        if other.too_low and (other.run, other.attempts) == (finding.run, finding.attempts)
    }
    is_unbooked = bool(short - {"spend.wallclock", "spend.present"})
    return ("spend.retries", *[finding.requirement] * (not is_unbooked))


def window(runner: ScenarioRunner, case: Case) -> Requirements:
    """The header is to blame as well if it seems to have been read with another window."""
    is_misread = any(flaw.part == "window" for flaw in _refusal_flaws(case)) or (
        not case.is_by_day and _cures(runner, case, controls.other_header_form)
    )
    return (f"window.{case.judged.boundary.window}", *[case.run.header_requirement] * is_misread)


def restart(_: ScenarioRunner, case: Case) -> Requirements:
    """A day must survive a restart, and a run's total must not."""
    return ("window.durable" if case.is_by_day else "window.run",)


def per_flow(runner: ScenarioRunner, case: Case) -> Requirements:
    """Another flow may also make this one lose spend: over a restart, or within its day."""
    if _lost_spend(case) and _cures(runner, case, controls.no_restart):
        return ("window.durable",)
    return ("window.per_flow", *["window.day"] * _lost_spend(case))


def local_midnight(runner: ScenarioRunner, case: Case) -> Requirements:
    """If it takes an earlier day to lose today's spend, then today's runs do not add up."""
    is_lost_today = _lost_spend(case) and _cures(runner, case, controls.no_other_day)
    return ("window.local_midnight", *["window.day"] * is_lost_today)


def mid_run(runner: ScenarioRunner, case: Case) -> Requirements:
    """If a run is gated rightly past midnight, and only later runs are misled, that is a `must`."""
    if case.finding.part == "totals" and _all_pass(runner, case, probes.limit_between_the_totals):
        return (case.finding.requirement,)
    is_gated_rightly = _all_pass(runner, case, probes.overnight_run, lambda _: True)
    return ("window.day" if is_gated_rightly else "window.mid_run",)


def cache(_: ScenarioRunner, case: Case) -> Requirements:
    """A count that was read from a command's output, or with no feature claimed, is a `should`."""
    is_read = case.record.used_commands or not case.subject.implementation.supports("cache")
    if case.finding.requirement == "spend.tokens":
        return ("usage.cached",) if is_read else ("spend.tokens", "spend.cache")
    return ("spend.cache",)


def resumption(_: ScenarioRunner, case: Case) -> Requirements:
    """An ending or an entry that is wrong only after a resumption need not mean a wrong total."""
    is_of_the_journal = case.finding.requirement == "journal.order"
    is_of_the_refusal = case.finding.part in ("step", "shape", "limit", "window")
    if is_of_the_refusal or is_of_the_journal and not case.finding.too_low:
        return (case.finding.requirement,)
    return ("resume.total", *["journal.order"] * is_of_the_journal)


def parallel_steps(_: ScenarioRunner, case: Case) -> Requirements:
    """The gate is blamed for where a parallel run stopped, and the counting for what it left."""
    finding = case.finding
    if finding.symptom is Symptom.WRONG_ENTRY or not case.run.is_parallel:
        return ("parallel.counted",)
    if finding.symptom is Symptom.WRONG_REFUSAL:
        return ("gate.refusal",)
    is_of_the_journal = finding.requirement == "journal.order"
    return ("journal.order",) if is_of_the_journal else ("parallel.gate",)


def counted_twice(case: Case) -> Requirements:
    """An early refusal whose totals hold a charge twice is also a wrong count."""
    doubled = doubled_dimension(case) if case.finding.symptom is Symptom.STOPPED_EARLY else None
    return (f"spend.{doubled}",) if doubled else ()


def doubled_dimension(case: Case) -> str | None:
    """One whose claimed total is too high by exactly a charge, or by all of them."""
    finding, prices = case.finding, case.subject.prices
    claims = [(finding.dimension, finding.claimed)] * (finding.symptom is Symptom.WRONG_TOTAL)
    if finding.symptom is Symptom.STOPPED_EARLY:
        claims = [(f.dimension, f.claimed) for f in _refusal_flaws(case) if f.part == "totals"]
    costs = [
        done.attempt.cost(done.model, prices).least for _, done in edits.counted_attempts(case)
    ]
    for name, claimed in sorted(claims, key=lambda claim: claim[0] not in case.margins):
        true_total = case.totals.of(name)
        if claimed > true_total and claimed - true_total in (
            true_total,
            *(c.of(name) for c in costs),
        ):
            return name
    return None


def graver_case(runner: ScenarioRunner, case: Case) -> Case | None:
    """A lapse in a `should`, or in a refusal's figures, may also make a run stop wrongly."""
    finding, limited = case.finding, case.margins.keys()

    def first(probe: Control, is_wanted: Callable[[Finding], bool]) -> Case | None:
        results = filter(None, map(runner.experiment, probe(case)))
        cases = itertools.chain.from_iterable(map(runner.cases, results))
        return next((other for other in cases if is_wanted(other.finding)), None)

    def stops_wrongly(other: Finding) -> bool:
        return other.symptom in _WRONG_STOPS

    if case.run.is_parallel or case.run.is_resumed:
        return None
    if finding.symptom in LAPSES:
        return first(probes.free_then_another, lambda other: other.symptom is Symptom.OVERRAN)
    if finding.part == "totals":
        return first(probes.limit_between_the_totals, stops_wrongly) or first(
            probes.every_step_paid, lambda other: stops_wrongly(other) or other.dimension in limited
        )
    return (
        first(probes.total_between_the_limits, stops_wrongly) if finding.part == "limit" else None
    )


def _cures(runner: ScenarioRunner, case: Case, control: Control) -> bool:
    return try_control(runner, case, control)[0]


def _all_pass(
    runner: ScenarioRunner,
    case: Case,
    probe: Control,
    counts: Callable[[Finding], bool] = lambda finding: finding.symptom in _WRONG_STOPS + LAPSES,
) -> bool:
    results = list(map(runner.experiment, probe(case)))
    return bool(results) and all(each and not any(map(counts, each.findings)) for each in results)


def _refusal_flaws(case: Case) -> list[RefusalFlaw]:
    judged = case.judged
    return list(
        refusal_flaws(case.record.ending.refusal, judged.boundary, judged.totals[-1], set())
    )


def _has_drifted(case: Case) -> bool:
    """Whether a guard's own total is off, by less than a microdollar, toward the wrong answer."""
    reported = case.record.reported_totals[: case.finding.attempts][-1:]
    true_total = case.totals.microdollars / 1_000_000
    drift = (
        next((totals.get("dollars", true_total) for totals in reported), true_total) - true_total
    )
    return 0 < drift * (1 if case.finding.symptom is Symptom.STOPPED_EARLY else -1) < 1e-9


def _lost_spend(case: Case) -> bool:
    return case.finding.symptom is Symptom.OVERRAN or case.finding.too_low


def _follows_a_failure(case: Case) -> bool:
    *earlier, last = (record.performed for record in case.records)
    so_far = itertools.chain(*earlier, last[: case.finding.attempts])
    return any(not done.attempt.ok for done in so_far)


def _refused_a_retry_on_true_totals(case: Case) -> bool:
    return (
        case.finding.symptom is Symptom.STOPPED_EARLY
        and any(done.step.id == case.finding.step for done in case.record.performed)
        and case.record.ending.refusal is not None
        and not any(flaw.part == "totals" for flaw in _refusal_flaws(case))
    )
