"""For each symptom, the experiments in order, and the requirement that each names.

A row that names a function is a special case, whose reason is in `special_cases.py`. Opt-in
features are taken out first. The `should`s come before the other `must`s, so that a fault in one
fails no run.
"""

from pytest_flowbudget._kinds.steps.blame import controls, special_cases
from pytest_flowbudget._kinds.steps.blame.experiment import Experiment
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget.conformance.requirements import is_must

_SPELLING = Experiment(controls.plain_spelling, special_cases.header)
_HEADER_FORM = Experiment(controls.other_header_form, special_cases.header, simplifies=False)
MID_RUN = Experiment(controls.no_run_past_midnight, special_cases.mid_run)
_ZERO = Experiment(controls.no_zero_limit, "gate.zero")
_KEEPS_WORK = Experiment(controls.limit_out_of_reach, special_cases.keeps_work)
_RETRIES = Experiment(controls.no_failed_attempt, special_cases.retries_in_the_gate)
_LAST_RUN = Experiment(controls.last_run_alone, None)
_FEATURES = (
    Experiment(controls.no_idle_time, "resume.idle"),
    Experiment(controls.no_cached_tokens, special_cases.cache),
    Experiment(controls.no_resumption, special_cases.resumption),
    Experiment(controls.one_step_at_a_time, special_cases.parallel_steps),
)
_OTHER_RUNS = (
    Experiment(controls.no_other_flow, special_cases.per_flow),
    Experiment(controls.no_restart, special_cases.restart),
    Experiment(controls.no_earlier_run, special_cases.window),
)
_OTHER_DAYS = Experiment(controls.one_plain_day, special_cases.local_midnight)
_THE_DAY = (
    Experiment(controls.one_run, special_cases.window),
    Experiment(controls.run_window, "window.day"),
)
_GATE = (
    _SPELLING,
    *_FEATURES,
    MID_RUN,
    Experiment(lambda _: (), special_cases.header, is_shown=special_cases.gives_another_limit),
    _ZERO,
    Experiment(controls.just_off_the_boundary, special_cases.boundary, simplifies=False),
    *_OTHER_RUNS,
    _OTHER_DAYS,
    _RETRIES,
    *_THE_DAY,
    Experiment(controls.one_dimension, "gate.dimensions"),
    _HEADER_FORM,
    Experiment(controls.well_off_the_boundary, special_cases.boundary),
    Experiment(controls.dollars_instead, special_cases.dimension),
    _HEADER_FORM,  # Again, now that the limit is in dollars and so has two forms.
)

_TABLE: dict[Symptom, tuple[Experiment, ...]] = {
    Symptom.STOPPED_EARLY: _GATE,
    Symptom.OVERRAN: (*_GATE, Experiment(controls.whole_dollars, "gate.exact", simplifies=False)),
    Symptom.CRASHED: (
        *(_SPELLING, *_FEATURES, MID_RUN, _ZERO, *_OTHER_RUNS, _OTHER_DAYS),
        *(_RETRIES, *_THE_DAY, _HEADER_FORM),
    ),
    Symptom.MISREPORTED: (*_FEATURES, MID_RUN),
    Symptom.WRONG_REFUSAL: (_SPELLING, *_FEATURES, MID_RUN),
    Symptom.REFUSED_A_RIGHT_HEADER: (_ZERO,),
    Symptom.RAN_UNPRICED: (Experiment(controls.any_limit, "preflight.always_priced"),),
    Symptom.WRONG_TOTAL: (
        *(_LAST_RUN, *_FEATURES, MID_RUN, _KEEPS_WORK, *_OTHER_RUNS, _OTHER_DAYS),
        Experiment(controls.only_successes, special_cases.retries_in_the_entries),
        *_THE_DAY,
    ),
    Symptom.WRONG_ENTRY: (
        *(_LAST_RUN, *_FEATURES, _KEEPS_WORK),
        Experiment(controls.any_limit, "spend.ungated", simplifies=False),
        Experiment(controls.no_deterministic_step, "spend.deterministic", simplifies=False),
        Experiment(controls.no_failed_attempt, special_cases.retries_in_the_entries),
    ),
}


def experiments_for(finding: Finding) -> tuple[Experiment, ...]:
    if not is_must(finding.requirement):
        return ()
    experiments = _TABLE.get(finding.symptom, ())
    if finding.part == "totals":
        # A plain day takes the time out of steps, which would cure any wrong total of time.
        return (*experiments, *_OTHER_RUNS, *[_OTHER_DAYS] * (finding.dimension != "wallclock"))
    return experiments
