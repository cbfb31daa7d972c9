"""For each symptom, the experiments in order, and the requirements that each names.

Opt-in features are taken out first. The `should`s come before the other `must`s, so that a fault
in one fails no run. Where an experiment cannot tell two causes apart, its row names both.
"""

from collections.abc import Callable

from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.diagnosis import experiments as e
from pytest_flowbudget._rules.finding import WRONG_STOPS, Part, Symptom
from pytest_flowbudget._rules.refusal import refusal_findings

# A requirement is never named for a feature that the implementation does not have.
_FEATURE_OF = {
    "window.day": "day",
    "window.local_midnight": "day",
    "window.mid_run": "day",
    "spend.retries": "retries",
}


class Cause:
    """A row. If `when` holds, and the symptom goes away in each experiment, `names` are broken.

    In `names`, RULE is the requirement of the rule that saw the symptom, and HEADER that of the
    header's form or flaw. With `gate_holds`, every run of that experiment must stop rightly too.
    If the symptom stays and the row `simplifies`, later rows start from its plainer scenario.
    """

    def __init__(
        self,
        names: str,
        *experiments: e.Experiment,
        when: Callable[[Case], object] = lambda _: True,
        gate_holds: e.Experiment | None = None,
        simplifies: bool = True,
    ) -> None:
        self.names, self.experiments = names.split(), experiments
        self.when, self.gate_holds, self.simplifies = when, gate_holds, simplifies

    def requirements(self, case: Case) -> tuple[str, ...]:
        rule = case.finding.requirement
        meanings = {"RULE": rule, "HEADER": case.run.flaw or case.run.header_requirement}
        named = [meanings.get(name, name) for name in self.names]
        if rule == "spend.present":  # A spend that is missing is missing, on whichever steps.
            named.append(rule)
        supports = case.subject.implementation.supports
        fair = [id for id in named if id not in _FEATURE_OF or supports(_FEATURE_OF[id])]
        return tuple(dict.fromkeys(fair)) or (rule,)


def _by_day(case: Case) -> bool:
    return case.is_by_day


def _lost_spend(case: Case) -> bool:
    return case.finding.symptom is Symptom.OVERRAN or case.finding.too_low


def _lost_tokens_or_dollars(case: Case) -> bool:
    return case.finding.too_low and case.finding.part is not Part.DURATION


def _wrong_totals(case: Case) -> bool:
    return case.finding.part is Part.TOTALS


def _wrong_only_in_form(case: Case) -> bool:
    """An entry or a refusal is wrong, but no amount is."""
    finding = case.finding
    if finding.symptom is Symptom.WRONG_REFUSAL:
        return not _wrong_totals(case)
    return finding.requirement == "journal.order" and not finding.too_low


def _wrong_token_count(case: Case) -> bool:
    return case.finding.requirement == "spend.tokens"


def _wrong_count_from_cli_output(case: Case) -> bool:
    is_read = case.record.used_commands or not case.subject.implementation.supports("cache")
    return is_read and _wrong_token_count(case)


def _wrong_stop_on_tokens(case: Case) -> bool:
    return case.finding.symptom in WRONG_STOPS and list(case.margins) == ["tokens"]


def _miscounted_branches(case: Case) -> bool:
    return case.finding.symptom is Symptom.WRONG_ENTRY or not case.run.is_parallel


def _wrong_refusal_or_order(case: Case) -> bool:
    return case.finding.requirement in ("gate.refusal", "journal.order")


def _on_a_dollar_boundary(case: Case) -> bool:
    return "dollars" in case.boundary_dimensions


def _after_a_failure(case: Case) -> bool:
    *earlier, last = (record.performed for record in case.records)
    runs = [*earlier, last[: case.finding.attempts]]
    return any(not done.attempt.ok for performed in runs for done in performed)


def _after_another_run(case: Case) -> bool:
    return case.finding.run > 0


def _early_or_after_a_free_step(case: Case) -> bool:
    """A free step spends only time, so its type may be the cause as well as that dimension."""
    return case.stopped_early or case.follows_a_free_step


def _refusal_gives_another_limit(case: Case) -> bool:
    """By more than the one unit that a float may lose; or over another window."""
    limit = case.judged.limit
    return any(
        each.part is Part.WINDOW
        or (each.part is Part.LIMIT and abs(each.claimed - limit.amounts[each.dimension]) > 1)
        for each in refusal_findings(case.record.ending.refusal, limit, case.judged.totals[-1], ())
    )


_SPELLING = Cause("HEADER", e.with_the_header_spelt_plainly)
_HEADER_FORM = Cause("HEADER", e.with_the_other_form_of_header, simplifies=False)
_ZERO = Cause("gate.zero", e.with_a_limit_above_zero)
_KEEPS_WORK = Cause("gate.keeps_work", e.with_the_limit_out_of_reach)
_LAST_RUN = Cause("", e.without_the_earlier_runs)
_FEATURES = (
    Cause("resume.idle", e.without_the_idle_time),
    Cause("usage.cached", e.without_cached_tokens, when=_wrong_count_from_cli_output),
    Cause("spend.tokens spend.cache", e.without_cached_tokens, when=_wrong_token_count),
    Cause("spend.cache gate.dimensions", e.without_cached_tokens, when=_wrong_stop_on_tokens),
    Cause("spend.cache", e.without_cached_tokens),
    Cause("RULE", e.without_the_resumption, when=_wrong_only_in_form),
    Cause("resume.total", e.without_the_resumption),
    Cause("parallel.counted", e.with_one_step_at_a_time, when=_miscounted_branches),
    Cause("RULE", e.with_one_step_at_a_time, when=_wrong_refusal_or_order),
    Cause("parallel.gate", e.with_one_step_at_a_time),
)
# A gate that is right past midnight leaves a `must` to be at fault: the refusal, or the stored day.
_MIDNIGHT = (
    Cause(
        "RULE", e.without_midnight, when=_wrong_totals, gate_holds=e.with_the_limit_between_totals
    ),
    Cause("window.day", e.without_midnight, gate_holds=e.with_spend_on_both_sides_of_midnight),
    Cause("window.mid_run", e.without_midnight),
)
_OTHER_RUNS = (
    Cause("window.durable", e.without_the_other_flow, e.without_the_restart, when=_lost_spend),
    Cause("window.per_flow window.day", e.without_the_other_flow, when=_lost_spend),
    Cause("window.per_flow", e.without_the_other_flow),
    Cause("window.durable", e.without_the_restart, when=_by_day),
    Cause("window.run", e.without_the_restart),
    Cause("window.run", e.without_the_earlier_runs, when=lambda case: not case.is_by_day),
)
_OTHER_DAYS = (
    Cause("window.local_midnight window.day", e.without_the_other_days, when=_lost_spend),
    Cause("window.local_midnight", e.on_one_day_at_noon_in_utc),
)
_THE_DAY = (
    Cause("window.day", e.with_the_day_in_one_run),
    Cause("window.day", e.under_a_run_limit),
)
_RETRIES = (
    Cause("spend.retries RULE", e.without_failed_attempts, when=_after_a_failure),
    Cause("RULE", e.without_failed_attempts),
)
_RETRIED_SPEND = (
    Cause("RULE", e.without_failed_attempts, when=_wrong_only_in_form),
    Cause("spend.retries", e.without_failed_attempts, when=_lost_tokens_or_dollars),
    Cause("spend.retries RULE", e.without_failed_attempts),
)
_GATE = (
    _SPELLING,
    *_FEATURES,
    *_MIDNIGHT,
    Cause("HEADER", when=_refusal_gives_another_limit),
    _ZERO,
    Cause("gate.exact", e.just_off_the_limit, e.with_whole_dollars, when=_on_a_dollar_boundary),
    Cause("gate.equality", e.just_off_the_limit, simplifies=False),
    *_OTHER_RUNS,
    *_OTHER_DAYS,
    *_RETRIES,
    *_THE_DAY,
    Cause("gate.dimensions", e.with_only_one_limit),
    _HEADER_FORM,
    Cause("gate.exact", e.well_off_the_limit, e.with_whole_dollars, when=_on_a_dollar_boundary),
    Cause("gate.equality", e.well_off_the_limit),
    Cause("gate.dimensions RULE", e.under_a_limit_in_dollars, when=_early_or_after_a_free_step),
    Cause("gate.dimensions", e.under_a_limit_in_dollars),
    _HEADER_FORM,  # Again, now that the limit is in dollars and so has two forms.
)

TABLE: dict[Symptom | Part | None, tuple[Cause, ...]] = {
    Symptom.STOPPED_EARLY: _GATE,
    Symptom.OVERRAN: (*_GATE, Cause("gate.exact", e.with_whole_dollars, simplifies=False)),
    Symptom.CRASHED: (
        _SPELLING,
        *_FEATURES,
        *_MIDNIGHT,
        _ZERO,
        *_OTHER_RUNS,
        *_OTHER_DAYS,
        *_RETRIES,
        *_THE_DAY,
        _HEADER_FORM,
    ),
    Symptom.MISREPORTED: (*_FEATURES, *_MIDNIGHT),
    Symptom.WRONG_REFUSAL: (_SPELLING, *_FEATURES, *_MIDNIGHT),
    Part.TOTALS: (_SPELLING, *_FEATURES, *_MIDNIGHT, *_OTHER_RUNS, *_OTHER_DAYS),
    Symptom.REFUSED_A_RIGHT_HEADER: (_ZERO,),
    Symptom.RAN_UNPRICED: (Cause("preflight.always_priced", e.with_a_limit),),
    Symptom.WRONG_TOTAL: (
        _LAST_RUN,
        *_FEATURES,
        *_MIDNIGHT,
        Cause("gate.keeps_work window.day", e.with_the_limit_out_of_reach, when=_after_another_run),
        _KEEPS_WORK,
        *_OTHER_RUNS,
        *_OTHER_DAYS,
        *_RETRIED_SPEND,
        *_THE_DAY,
    ),
    Symptom.WRONG_ENTRY: (
        _LAST_RUN,
        *_FEATURES,
        _KEEPS_WORK,
        Cause("spend.ungated", e.with_a_limit, simplifies=False),
        Cause("spend.deterministic", e.with_a_model_in_every_step, simplifies=False),
        *_RETRIED_SPEND,
    ),
}
