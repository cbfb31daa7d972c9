"""A failing scenario with one suspect taken out, and the same totals.

An experiment yields nothing where its suspect is not present, and several scenarios where it can be
taken out in several ways. Users read its name: "It goes away without the restart."
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.edits import Scenarios, succeeding
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import (
    OUT_OF_REACH,
    FlowRun,
    Scenario,
    Step,
    StepAttempt,
)
from pytest_flowbudget._rules.finding import Part, Symptom
from pytest_flowbudget._values.headers import spell

Experiment = Callable[[Case], Iterable[Scenario]]
# Far enough from one unit that a limit which is moved by one meets no other total.
_FEWEST_UNITS = 4
_instant = edits.each_attempt(lambda attempt: replace(attempt, wallclock_ms=0))


def without_the_idle_time(case: Case) -> Scenarios:
    """It would take away a midnight too, so past one it is tried only for a wrong time."""
    is_of_time = case.finding.part is Part.DURATION or case.finding.dimension == "wallclock"
    was_resumed = any(run.is_resumed for run in case.scenario.runs)
    if is_of_time and was_resumed or case.run.is_resumed and not _passes_midnight(case):
        yield from edits.each_run(case, lambda run: replace(run, idle_ms=0))


def without_cached_tokens(case: Case) -> Scenarios:
    uncached = edits.each_attempt(lambda a: replace(a, tokens_cache_read=0, tokens_cache_write=0))
    if any(attempt.is_cached for run in case.scenario.runs for _, attempt in run.plan()):
        edit = edits.with_steps_and_same_margins if case.run.limit else edits.with_steps
        yield from edit(case, uncached)


def without_the_resumption(case: Case) -> Scenarios:
    def unbroken(run: FlowRun) -> FlowRun:
        needs = run.working_needs()
        steps = (step for step in run.steps if step.type != "wait")
        linked = (replace(s, needs=needs[s.id]) if run.is_parallel else s for s in steps)
        return replace(run.with_steps(linked), resume_at=())

    if any(run.is_resumed for run in case.scenario.runs):
        yield from edits.each_run(case, unbroken)


def with_one_step_at_a_time(case: Case) -> Scenarios:
    """In the order in which they ended. Those that never ran follow."""

    def in_a_row(record: RunRecord) -> FlowRun:
        ended = {done.step.id: position for position, done in enumerate(record.performed)}
        steps = sorted(record.run.steps, key=lambda step: ended.get(step.id, len(record.performed)))
        return replace(record.run, release=()).with_steps(replace(s, needs=None) for s in steps)

    if any(run.is_parallel for run in case.scenario.runs):
        yield case.scenario.with_runs(
            in_a_row(record) if record.run.is_parallel else record.run for record in case.records
        )


def with_the_header_spelt_plainly(case: Case) -> Scenarios:
    run = case.run
    if run.limit and repr(run.with_limit(run.limit).header) != repr(run.header):
        yield from edits.with_limit(case, run.limit)


def with_the_other_form_of_header(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and case.subject.reads_headers and spell(limit) != spell(limit, shorthand=False):
        yield from edits.with_limit(case, limit, shorthand=isinstance(case.run.header, dict))


def with_a_limit(case: Case) -> Scenarios:
    """A limit that is never reached, in dollars if possible, where there was none on dollars."""
    dimension = "dollars" if case.subject.implementation.supports("dollars") else "tokens"
    limit = OUT_OF_REACH.with_amounts({dimension: OUT_OF_REACH.amounts[dimension]})
    if (
        not case.run.limit
        or case.finding.symptom is Symptom.RAN_UNPRICED
        and "dollars" not in case.margins
    ):
        yield from edits.with_limit(case, limit)


def with_the_limit_out_of_reach(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and case.judged.may_stop(len(case.judged.costs)):
        lifted = {dimension: OUT_OF_REACH.amounts[dimension] for dimension in limit.amounts}
        yield from edits.with_limit(case, limit.with_amounts(lifted))


def with_a_limit_above_zero(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and (zeros := [d for d, amount in limit.amounts.items() if amount == 0]):
        for scenario in edits.with_steps(case, _no_tiny_attempt(case)):
            yield from edits.with_limit(case, limit.moved(_one_unit(case, zeros)), scenario)


def _one_unit(case: Case, dimensions: Iterable[str]) -> dict[str, int]:
    return {dimension: case.subject.design.unit(dimension) for dimension in dimensions}


def just_off_the_limit(case: Case) -> Scenarios:
    yield from _off_the_boundary(case, _one_unit(case, case.boundary_dimensions))


def well_off_the_limit(case: Case) -> Scenarios:
    distances = {d: _half_a_step(case, d) for d in case.boundary_dimensions}
    yield from _off_the_boundary(case, distances)


def _off_the_boundary(case: Case, distances: dict[str, int]) -> Scenarios:
    sign = 1 if case.stopped_early else -1
    moves = {dimension: sign * distance for dimension, distance in distances.items()}
    if moves:
        yield from edits.with_steps_and_same_margins(case, _no_tiny_attempt(case), moves)


def _no_tiny_attempt(case: Case) -> edits.StepEdit:
    """Or a limit that is moved by one would be on the boundary of another step."""
    fewest_tokens = _FEWEST_UNITS * case.subject.token_step

    def not_tiny(attempt: StepAttempt) -> StepAttempt:
        tokens, ms = attempt.tokens_input + attempt.tokens_output, attempt.wallclock_ms
        if 0 < tokens < fewest_tokens:
            attempt = replace(attempt, tokens_input=attempt.tokens_input + fewest_tokens)
        if 0 < ms < _FEWEST_UNITS:
            attempt = replace(attempt, wallclock_ms=ms + _FEWEST_UNITS)
        return attempt

    return edits.each_attempt(not_tiny)


def _half_a_step(case: Case, dimension: str) -> int:
    prices = case.subject.prices
    costs = [done.attempt.cost(done.model, prices) for _, done in edits.counted_attempts(case)]
    sizes = [size for cost in costs if (size := cost.least.of(dimension))]
    unit = case.subject.design.unit(dimension)
    return max(sizes[-1] // unit // 2 if sizes else 1, 1) * unit


def with_whole_dollars(case: Case) -> Scenarios:
    """Costs that binary floats add exactly, and that no rounding can lose."""
    tokens = 1_000_000 * case.subject.token_step

    def whole(attempt: StepAttempt) -> StepAttempt:
        used = attempt.tokens_input + attempt.tokens_output
        return StepAttempt(attempt.ok, -(-used // tokens) * tokens, 0, attempt.wallclock_ms)

    if abs(case.margins.get("dollars", 1_000_000)) < 1_000_000:
        yield from edits.with_steps_and_same_margins(case, edits.each_attempt(whole))


def with_only_one_limit(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and len(limit.amounts) > 1:
        for dimension, amount in limit.amounts.items():
            if case.margins[dimension] > 0 or case.stopped_early:
                yield from edits.with_limit(case, limit.with_amounts({dimension: amount}))


def under_a_limit_in_dollars(case: Case) -> Scenarios:
    limit, spent = case.run.limit, case.totals.microdollars
    if not limit or limit.microdollars is not None:
        return
    if not case.follows_a_free_step:
        margin = _half_a_step(case, "dollars")
        amount = spent + margin if case.stopped_early else spent - margin
        yield from edits.with_limit(case, limit.with_amounts({"dollars": amount}))
    elif not case.stopped_early:  # A free step can cross no such limit, so a paid one stands in.
        free = case.record.performed[case.finding.attempts - 1].step
        for scenario in edits.with_steps(case, lambda _, s: _paid_step(case) if s == free else s):
            yield from edits.with_limit(case, limit.with_amounts({"dollars": spent}), scenario)


def _paid_step(case: Case) -> Step:
    attempt = StepAttempt(tokens_input=10_000 * case.subject.token_step)
    return Step(model=case.subject.prices.models[0], attempts=(attempt,))


def without_the_other_flow(case: Case) -> Scenarios:
    runs = case.scenario.runs
    if any(run.name != case.run.name for run in runs):
        yield from edits.with_steps(case, lambda i, s: s if runs[i].name == case.run.name else None)


def without_the_restart(case: Case) -> Scenarios:
    if any(run.restart or run.kill_at for run in case.scenario.runs):
        # The last run keeps the step in which it was killed, since that may be the finding.
        runs = [*map(_unkilled, case.records[:-1]), replace(case.run, kill_at=None)]
        yield case.scenario.with_runs(replace(run, restart=False) for run in runs if run.steps)


def _unkilled(record: RunRecord) -> FlowRun:
    run = replace(record.run, kill_at=None)
    if not record.killed:
        return run
    return run.with_steps(
        {d.step.id: replace(d.step, retries=d.number - 1) for d in record.performed}.values()
    )


def without_the_earlier_runs(case: Case) -> Scenarios:
    yield case.scenario.with_runs([case.run])


def _passes_midnight(case: Case) -> bool:
    """Whether any run had, by the time of the finding."""
    return case.is_by_day and any(
        case.day_of(done.end_ms) != case.day_of(s.record.start_ms)
        for s in case.judged_runs
        for done in s.record.performed[: case.finding.attempts if s is case.judged else None]
    )


def without_midnight(case: Case) -> Scenarios:
    """Each run is cut in two at midnight, and no step takes time."""
    if _passes_midnight(case):
        parts = (part for record in case.records for part in _cut_at_midnight(case, record))
        yield case.scenario.with_runs(parts)


def _cut_at_midnight(case: Case, record: RunRecord) -> Iterator[FlowRun]:
    ends_ms = {done.step.id: done.end_ms for done in record.performed}
    steps_from: dict[int, list[Step]] = {}
    start_ms = record.start_ms
    for step in record.run.steps:
        if case.day_of(ends_ms.get(step.id, start_ms)) != case.day_of(start_ms):
            start_ms = ends_ms[step.id]
        if step.id in ends_ms or not record.killed:
            steps_from.setdefault(start_ms, []).append(_instant(0, step))
    for at_ms, steps in steps_from.items():
        yield replace(record.run.with_steps(steps), at_ms=at_ms, kill_at=None)


def without_the_other_days(case: Case) -> Scenarios:
    starts = [record.start_ms for record in case.records]
    if case.is_by_day and case.subject.implementation.supports("clock"):
        yield case.scenario.with_runs(
            run if run.at_ms is None and start == starts[0] else replace(run, at_ms=start)
            for run, start in zip(case.scenario.runs, starts, strict=True)
            if case.day_of(start) == case.day_of(starts[-1])
        )


def on_one_day_at_noon_in_utc(case: Case) -> Scenarios:
    """Its steps take no time, which would do away with any wrong total of time."""
    if case.finding.dimension == "wallclock":
        return
    for today in without_the_other_days(case):
        runs = (run.with_steps(_instant(0, step) for step in run.steps) for run in today.runs)
        yield replace(today.with_runs(replace(run, at_ms=None) for run in runs), zone="UTC")


def with_the_day_in_one_run(case: Case) -> Scenarios:
    if case.is_by_day and case.finding.run:
        steps = [
            replace(succeeding(done.step, done.attempt), model=done.model)
            for record in case.records[:-1]
            if record.run.limit == case.run.limit
            for done in record.performed
        ]
        yield case.scenario.with_runs([case.run.with_steps([*steps, *case.run.steps])])


def under_a_run_limit(case: Case) -> Scenarios:
    if case.run.limit and case.is_by_day:
        yield from edits.with_limit(case, case.run.limit.per("run"))


def without_failed_attempts(case: Case) -> Scenarios:
    """Each attempt is a step that succeeds. An earlier run that failed still fails, for nothing."""
    runs = []
    for index, run in enumerate(case.scenario.runs):
        steps = [succeeding(step, attempt) for step, attempt in run.plan()]
        if steps and not run.plan()[-1][1].ok and index < case.finding.run:
            steps.append(replace(steps[-1], attempts=(StepAttempt(ok=False),)))
        runs.append(run.with_steps(steps))
    if any(not attempt.ok for run in case.scenario.runs for _, attempt in run.plan()):
        yield case.scenario.with_runs(runs)


def with_a_model_in_every_step(case: Case) -> Scenarios:
    model = case.subject.prices.models[0]

    def paid(_: int, step: Step) -> Step:
        is_free = step.type == "deterministic"
        return (
            replace(step, type="llm", model=model, attempts=tuple(step.plan())) if is_free else step
        )

    if any(s.id == case.finding.step and s.type == "deterministic" for s in case.run.steps):
        yield from edits.with_steps(case, paid)


def with_the_limit_between_totals(case: Case) -> Scenarios:
    """Between the true total and the refusal's, so that a gate which goes by the latter errs."""
    limit, dimension, claimed = case.run.limit, case.finding.dimension, case.finding.claimed
    if limit and dimension in limit.amounts:
        least, most = (each.of(dimension) for each in case.judged.totals[case.finding.attempts])
        between = (claimed + (most if claimed > most else least)) // 2
        going_on = [
            replace(step, attempts=(*step.plan()[:-1], replace(step.plan()[-1], ok=True)))
            for step in case.run.steps
            if step.plan()
        ]
        spare = succeeding(going_on[-1], StepAttempt())
        longer = case.run.with_steps([*going_on, spare, spare])
        scenario = case.scenario.with_runs([*case.scenario.runs[:-1], longer])
        yield from edits.with_limit(case, limit.with_amounts({dimension: between}), scenario)


def with_spend_on_both_sides_of_midnight(case: Case) -> Scenarios:
    """Only where it was an earlier run that passed midnight, and not the failing one."""

    def is_overnight(record: RunRecord) -> bool:
        return case.day_of(record.end_ms) != case.day_of(record.start_ms)

    if not case.run.limit or is_overnight(case.record):
        return
    paid = _paid_step(case)
    cost = paid.attempts[0].cost(paid.model, case.subject.prices).least
    two_and_a_half_steps = {d: cost.of(d) * 5 // 2 for d in case.run.limit.amounts if cost.of(d)}
    for record in filter(is_overnight, case.records):
        wait = replace(paid, attempts=(StepAttempt(wallclock_ms=record.end_ms - record.start_ms),))
        run = FlowRun((), at_ms=record.start_ms).with_steps([paid, paid, wait, *[paid] * 5])
        limit = case.run.limit.with_amounts(two_and_a_half_steps)
        yield case.scenario.with_runs([run.with_limit(limit)])
