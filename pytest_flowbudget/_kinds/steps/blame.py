"""Which requirement a finding breaks.

One symptom has many causes: a step that should have been refused may mean a lost day, an unbooked
retry or a skipped gate. So each suspect is taken out in turn, and the scenario is run again. The
first suspect without which the symptom goes away names the requirement.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pytest_flowbudget._kinds.steps import controls, probes
from pytest_flowbudget._kinds.steps.runner import Case, ScenarioRunner
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.entries import RefusalFlaw, refusal_flaws
from pytest_flowbudget.conformance.requirements import is_must

_Control = Callable[[Case], Iterable[Scenario]]
_Requirements = tuple[str, ...]
_MOST_DETOURS = 3
_GATE_SYMPTOMS = (Symptom.OVERRAN, Symptom.STOPPED_EARLY, Symptom.ADMITTED, Symptom.RETRIED)


class Blame(NamedTuple):
    requirements: _Requirements
    # The plainest scenario found on the way that still shows it.
    case: Case


class _Suspect(NamedTuple):
    control: _Control
    # `None` for what is taken out only to make the other experiments plainer.
    verdict: str | Callable[[ScenarioRunner, Case], _Requirements] | None
    simplifies: bool = True


def blame(lab: ScenarioRunner, case: Case, detours: int = _MOST_DETOURS) -> Blame:
    finding = case.finding
    if case.is_costly:
        at_midnight = finding.symptom is Symptom.CRASHED and controls.passes_midnight(case)
        return Blame(("window.mid_run" if at_midnight else finding.requirement,), case)
    for suspect in _suspects(finding):
        if suspect is _ZERO and _misread_limit(case):  # Before any control moves the limit.
            return Blame((case.run.header_requirement,), case)
        tried, again = _rerun(lab, case, suspect.control)
        if tried and not again and suspect.verdict:
            named = (
                (suspect.verdict,)
                if isinstance(suspect.verdict, str)
                else suspect.verdict(lab, case)
            )
            # A spend that is missing is missing, on whichever steps.
            missing = ["spend.present"] * (finding.requirement == "spend.present")
            return Blame(tuple(dict.fromkeys([*named, *missing])), case)
        if again and again.finding.is_secondary and detours:
            return blame(lab, lab.cases(again.trial)[0], detours - 1)
        if again and suspect.simplifies:
            case = again
    if detours and (graver := _graver_case(lab, case)):
        if finding.part == "limit":
            return Blame(_misread_header(case), graver)
        return blame(lab, graver, detours - 1)
    return Blame((case.finding.requirement,), case)


def _suspects(finding: Finding) -> tuple[_Suspect, ...]:
    if not is_must(finding.requirement):
        return ()
    # The last of these takes the time out of steps, which would cure any wrong total of time.
    other_runs = _OTHER_RUNS[:-1] if finding.dimension == "wallclock" else _OTHER_RUNS
    return _SUSPECTS.get(finding.symptom, ()) + other_runs * (finding.part == "totals")


def _rerun(lab: ScenarioRunner, case: Case, control: _Control) -> tuple[bool, Case | None]:
    """Whether the control applies, and the same finding in it, if it is still there."""
    tried = False
    for scenario in control(case):
        if scenario != case.scenario and (trial := lab.experiment(scenario)):
            tried = True
            if again := lab.case_like(trial, case.finding):
                return True, again
    return tried, None


def _graver_case(lab: ScenarioRunner, case: Case) -> Case | None:
    """A lapse in a `should`, or in a refusal's figures, is often the tip of a fault in the gate."""
    finding, limited = case.finding, case.margins.keys()

    def first(control: _Control, wanted: Callable[[Finding], bool]) -> Case | None:
        trials = filter(None, map(lab.experiment, control(case)))
        return next((c for trial in trials for c in lab.cases(trial) if wanted(c.finding)), None)

    def in_the_gate(other: Finding) -> bool:
        return other.symptom in (Symptom.OVERRAN, Symptom.STOPPED_EARLY)

    if finding.symptom in (Symptom.ADMITTED, Symptom.RETRIED):
        return first(probes.free_then_another, lambda other: other.symptom is Symptom.OVERRAN)
    if finding.part == "totals":
        return first(probes.limit_between_the_totals, in_the_gate) or first(
            probes.every_step_paid, lambda other: in_the_gate(other) or other.dimension in limited
        )
    return first(probes.total_between_the_limits, in_the_gate) if finding.part == "limit" else None


def _refusal_flaws(case: Case) -> list[RefusalFlaw]:
    statement = case.statement
    refusal = statement.observation.refusal
    return list(refusal_flaws(refusal, statement.boundary, statement.totals[-1], set()))


def _misread_limit(case: Case) -> bool:
    """Whether a gate that went wrong owned up to another limit than the header's."""
    limits = case.statement.boundary.amounts
    return case.finding.symptom in _GATE_SYMPTOMS and any(
        flaw.part == "limit" and abs(flaw.claimed - limits[flaw.dimension]) > 1
        for flaw in _refusal_flaws(case)
    )


def _misread_header(case: Case) -> _Requirements:
    finding = case.finding
    error = abs(finding.claimed - case.statement.boundary.amounts[finding.dimension])
    drifted = error == 1 and finding.dimension == "dollars"
    return ("gate.exact" if drifted else case.run.header_requirement,)


def _spelling(_: ScenarioRunner, case: Case) -> _Requirements:
    return (case.run.flaw or case.run.header_requirement,)


def _boundary(lab: ScenarioRunner, case: Case) -> _Requirements:
    """If the boundary is right for whole dollars, floats are to blame, not the comparison."""
    if "dollars" in controls.boundary_dimensions(case):
        tried, again = _rerun(lab, case, controls.whole_dollars)
        if tried and not again:
            return ("gate.exact",)
    return ("gate.equality",)


def _retries_in_the_gate(lab: ScenarioRunner, case: Case) -> _Requirements:
    """If it fails even when the failures are free, the retry upset the gate itself."""
    if not _follows_a_failure(case) or _refused_a_retry_on_true_totals(case):
        return (case.finding.requirement,)
    _, again = _rerun(lab, case, controls.free_failures)
    general = case.finding.requirement
    return (
        ("spend.retries", general) if again and general.startswith("gate.") else ("spend.retries",)
    )


def _follows_a_failure(case: Case) -> bool:
    *earlier, last = (statement.observation.performed for statement in case.statements)
    so_far = itertools.chain(*earlier, last[: case.finding.attempts])
    return any(not done.attempt.ok for done in so_far)


def _refused_a_retry_on_true_totals(case: Case) -> bool:
    observation = case.statement.observation
    return (
        case.finding.symptom is Symptom.STOPPED_EARLY
        and any(done.step.id == case.finding.step for done in observation.performed)
        and observation.refusal is not None
        and not any(flaw.part == "totals" for flaw in _refusal_flaws(case))
    )


def _retries_in_the_books(_: ScenarioRunner, case: Case) -> _Requirements:
    finding = case.finding
    if finding.part == "status":
        return (finding.requirement,)
    short = {
        other.requirement
        for other in case.trial.findings
        if other.too_low and (other.run, other.attempts) == (finding.run, finding.attempts)
    }
    unbooked = bool(short - {"spend.wallclock", "spend.present"})
    return ("spend.retries",) if unbooked else ("spend.retries", finding.requirement)


def _one_dimension_only(_: ScenarioRunner, case: Case) -> _Requirements:
    """Only time can be spent by a free step, so there the step's type may be the cause instead."""
    in_doubt = case.finding.symptom is Symptom.STOPPED_EARLY or controls.follows_a_free_step(case)
    return ("gate.dimensions", case.finding.requirement) if in_doubt else ("gate.dimensions",)


def _wrong_window(lab: ScenarioRunner, case: Case) -> _Requirements:
    """The header is to blame as well if the refusal shows that it was read with another window."""
    window = case.statement.boundary.window
    misread = any(flaw.part == "window" for flaw in _refusal_flaws(case))
    if window == "run" and not misread:
        tried, again = _rerun(lab, case, controls.other_header_form)
        misread = tried and not again
    return (f"window.{window}", *[case.run.header_requirement] * misread)


def _lost_spend(case: Case) -> bool:
    return case.finding.symptom is Symptom.OVERRAN or case.finding.too_low


def _lost_at_the_crossing(_: ScenarioRunner, case: Case) -> _Requirements:
    """If it was an earlier run that crossed, with the right total, then the day has lost it."""
    crossed_earlier = any(s.may_stop(len(s.costs)) for s in case.statements[:-1])
    lost_since = case.finding.symptom is Symptom.WRONG_TOTAL and crossed_earlier
    return ("gate.keeps_work", *["window.day"] * lost_since)


def _restart(_: ScenarioRunner, case: Case) -> _Requirements:
    by_day = case.statement.boundary.window == "day"
    return ("window.durable" if by_day else "window.run",)


def _other_flows(lab: ScenarioRunner, case: Case) -> _Requirements:
    """If it also takes a restart to lose this flow's spend, then the day did not survive that."""
    tried, again = _rerun(lab, case, controls.no_restart)
    if tried and not again and _lost_spend(case):
        return ("window.durable",)
    return ("window.per_flow", *["window.day"] * _lost_spend(case))


def _other_days(lab: ScenarioRunner, case: Case) -> _Requirements:
    """If it takes an earlier day to lose today's spend, then today's runs do not add up."""
    tried, again = _rerun(lab, case, controls.no_other_day)
    return ("window.local_midnight", *["window.day"] * (tried and not again and _lost_spend(case)))


def _gate_knows_better(lab: ScenarioRunner, case: Case) -> bool:
    """Whether the gate goes by the true total, and not by the one that the refusal gave."""
    trials = list(map(lab.experiment, probes.limit_between_the_totals(case)))
    return bool(trials) and all(
        trial and not any(other.symptom in _GATE_SYMPTOMS for other in trial.findings)
        for trial in trials
    )


def _past_midnight(lab: ScenarioRunner, case: Case) -> _Requirements:
    """If a run is gated rightly past midnight, and only later runs are misled, that is a `must`."""
    if case.finding.part == "totals" and _gate_knows_better(lab, case):
        return (case.finding.requirement,)
    trials = list(map(lab.experiment, probes.overnight_run(case)))
    gated_rightly = trials and all(trial and not trial.findings for trial in trials)
    return ("window.day" if gated_rightly else "window.mid_run",)


# The two `should`s come first, so that a fault in one is never taken for a fault in a `must`.
_SPELLING = _Suspect(controls.plain_spelling, _spelling)
_MID_RUN = _Suspect(controls.no_run_past_midnight, _past_midnight)
_ZERO = _Suspect(controls.no_zero_limit, "gate.zero")
_HEADER_FORM = _Suspect(controls.other_header_form, _spelling, simplifies=False)
_KEEPS_WORK = _Suspect(controls.limit_out_of_reach, _lost_at_the_crossing)
_OTHER_RUNS = (
    _Suspect(controls.no_other_flow, _other_flows),
    _Suspect(controls.no_restart, _restart),
    _Suspect(controls.no_earlier_run, _wrong_window),
    _Suspect(controls.one_plain_day, _other_days),
)
_RETRIES = _Suspect(controls.no_failed_attempt, _retries_in_the_gate)
_THE_DAY = (_Suspect(controls.one_run, _wrong_window), _Suspect(controls.run_window, "window.day"))
_GATE = (
    _SPELLING,
    _MID_RUN,
    _ZERO,
    _Suspect(controls.just_off_the_boundary, _boundary, simplifies=False),
    *_OTHER_RUNS,
    _RETRIES,
    *_THE_DAY,
    _Suspect(controls.one_dimension, "gate.dimensions"),
    _HEADER_FORM,
    _Suspect(controls.well_off_the_boundary, _boundary),
    _Suspect(controls.dollars_instead, _one_dimension_only),
    _HEADER_FORM,  # Again, now that the limit is in dollars and so has two forms.
)
_SUSPECTS: dict[Symptom, tuple[_Suspect, ...]] = {
    Symptom.STOPPED_EARLY: _GATE,
    Symptom.OVERRAN: (*_GATE, _Suspect(controls.whole_dollars, "gate.exact", simplifies=False)),
    Symptom.CRASHED: (_SPELLING, _MID_RUN, _ZERO, *_OTHER_RUNS, _RETRIES, *_THE_DAY, _HEADER_FORM),
    Symptom.MISREPORTED: (_MID_RUN,),
    Symptom.WRONG_REFUSAL: (_SPELLING, _MID_RUN),
    Symptom.REFUSED_A_RIGHT_HEADER: (_ZERO,),
    Symptom.RAN_UNPRICED: (_Suspect(controls.any_limit, "preflight.always_priced"),),
    Symptom.WRONG_TOTAL: (
        _Suspect(controls.last_run_alone, None),
        _MID_RUN,
        _KEEPS_WORK,
        *_OTHER_RUNS,
        _Suspect(controls.only_successes, _retries_in_the_books),
        *_THE_DAY,
    ),
    Symptom.WRONG_ENTRY: (
        _Suspect(controls.last_run_alone, None),
        _KEEPS_WORK,
        _Suspect(controls.any_limit, "spend.ungated", simplifies=False),
        _Suspect(controls.no_deterministic_step, "spend.deterministic", simplifies=False),
        _Suspect(controls.no_failed_attempt, _retries_in_the_books),
    ),
}
