"""Control experiments: a failing scenario with one suspect taken out, and the same totals.

If the failure goes away, the suspect caused it. A control yields nothing where its suspect is
not present, and several scenarios where it can be taken out in several ways.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.edits import Scenarios, succeeding
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Step
from pytest_flowbudget._rules.finding import Symptom
from pytest_flowbudget._values.amounts import Limit
from pytest_flowbudget._values.headers import spell

OUT_OF_REACH = Limit(10**15, 10**15, 10**12)
_instant = edits.each_attempt(lambda attempt: replace(attempt, wallclock_ms=0))


def no_idle_time(case: Case) -> Scenarios:
    """It would take away a midnight too, so past one it is tried only for a wrong time."""
    is_of_time = "wallclock" in case.finding.part + case.finding.dimension
    was_resumed = any(run.is_resumed for run in case.scenario.runs)
    if is_of_time and was_resumed or case.run.is_resumed and not passes_midnight(case):
        yield from edits.each_run(case, lambda run: replace(run, idle_ms=0))


def no_cached_tokens(case: Case) -> Scenarios:
    uncached = edits.each_attempt(lambda a: replace(a, tokens_cache_read=0, tokens_cache_write=0))
    if any(attempt.is_cached for run in case.scenario.runs for _, attempt in run.plan()):
        edit = edits.with_steps_and_same_margins if case.run.limit else edits.with_steps
        yield from edit(case, uncached)


def no_resumption(case: Case) -> Scenarios:
    def unbroken(run: Run) -> Run:
        needs = run.working_needs()
        steps = (step for step in run.steps if step.type != "wait")
        linked = (replace(s, needs=needs[s.id]) if run.is_parallel else s for s in steps)
        return replace(run.with_steps(linked), resume_at=())

    if any(run.is_resumed for run in case.scenario.runs):
        yield from edits.each_run(case, unbroken)


def one_step_at_a_time(case: Case) -> Scenarios:
    """In the order in which they ended. Those that never ran follow."""

    def in_a_row(record: RunRecord) -> Run:
        ended = {done.step.id: position for position, done in enumerate(record.performed)}
        steps = sorted(record.run.steps, key=lambda step: ended.get(step.id, len(record.performed)))
        return replace(record.run, release=()).with_steps(replace(s, needs=None) for s in steps)

    if any(run.is_parallel for run in case.scenario.runs):
        yield case.scenario.with_runs(
            in_a_row(record) if record.run.is_parallel else record.run for record in case.records
        )


def plain_spelling(case: Case) -> Scenarios:
    run = case.run
    if run.limit and repr(run.with_limit(run.limit).header) != repr(run.header):
        yield from edits.with_limit(case, run.limit)


def other_header_form(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and case.subject.reads_headers and spell(limit) != spell(limit, shorthand=False):
        yield from edits.with_limit(case, limit, shorthand=isinstance(case.run.header, dict))


def any_limit(case: Case) -> Scenarios:
    """A limit that is never reached, in dollars if possible, where there was none on dollars."""
    dimension = "dollars" if case.subject.implementation.supports("dollars") else "tokens"
    limit = OUT_OF_REACH.with_amounts({dimension: OUT_OF_REACH.amounts[dimension]})
    if (
        not case.run.limit
        or case.finding.symptom is Symptom.RAN_UNPRICED
        and "dollars" not in case.margins
    ):
        yield from edits.with_limit(case, limit)


def limit_out_of_reach(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and case.judged.may_stop(len(case.judged.costs)):
        lifted = {dimension: OUT_OF_REACH.amounts[dimension] for dimension in limit.amounts}
        yield from edits.with_limit(case, limit.with_amounts(lifted))


def no_zero_limit(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and (zeros := [d for d, amount in limit.amounts.items() if amount == 0]):
        for scenario in edits.with_steps(case, _no_tiny_attempt(case)):
            yield from edits.with_limit(case, limit.moved(_one_unit(case, zeros)), scenario)


def boundary_dimensions(case: Case) -> list[str]:
    """Those in which one unit made the difference between going on and stopping."""
    if case.finding.symptom is Symptom.STOPPED_EARLY:
        return [dimension for dimension, margin in case.margins.items() if margin == 0]
    crossed = {dimension: margin for dimension, margin in case.margins.items() if margin > 0}
    return list(crossed) if crossed == _one_unit(case, crossed) else []


def _one_unit(case: Case, dimensions: Iterable[str]) -> dict[str, int]:
    return {dimension: case.subject.design.unit(dimension) for dimension in dimensions}


def just_off_the_boundary(case: Case) -> Scenarios:
    yield from _off_the_boundary(case, _one_unit(case, boundary_dimensions(case)))


def well_off_the_boundary(case: Case) -> Scenarios:
    distances = {d: _half_a_step(case, d) for d in boundary_dimensions(case)}
    yield from _off_the_boundary(case, distances)


def _off_the_boundary(case: Case, distances: dict[str, int]) -> Scenarios:
    sign = 1 if case.finding.symptom is Symptom.STOPPED_EARLY else -1
    moves = {dimension: sign * distance for dimension, distance in distances.items()}
    if moves:
        yield from edits.with_steps_and_same_margins(case, _no_tiny_attempt(case), moves)


def _no_tiny_attempt(case: Case) -> edits.StepEdit:
    """Or a limit that is moved by one would be on the boundary of another step."""
    grain = case.subject.grain

    def not_tiny(attempt: Attempt) -> Attempt:
        tokens, ms = attempt.tokens_input + attempt.tokens_output, attempt.wallclock_ms
        tokens_input = attempt.tokens_input + 4 * grain * (0 < tokens < 4 * grain)
        return replace(attempt, tokens_input=tokens_input, wallclock_ms=ms + 4 * (0 < ms < 4))

    return edits.each_attempt(not_tiny)


def _half_a_step(case: Case, dimension: str) -> int:
    prices = case.subject.prices
    costs = [done.attempt.cost(done.model, prices) for _, done in edits.counted_attempts(case)]
    sizes = [size for cost in costs if (size := cost.least.of(dimension))]
    unit = case.subject.design.unit(dimension)
    return max(sizes[-1] // unit // 2 if sizes else 1, 1) * unit


def whole_dollars(case: Case) -> Scenarios:
    """Costs that binary floats add exactly, and that no rounding can lose."""
    tokens = 1_000_000 * case.subject.grain

    def whole(attempt: Attempt) -> Attempt:
        used = attempt.tokens_input + attempt.tokens_output
        return Attempt(attempt.ok, -(-used // tokens) * tokens, 0, attempt.wallclock_ms)

    if abs(case.margins.get("dollars", 1_000_000)) < 1_000_000:
        yield from edits.with_steps_and_same_margins(case, edits.each_attempt(whole))


def one_dimension(case: Case) -> Scenarios:
    limit = case.run.limit
    if limit and len(limit.amounts) > 1:
        for dimension, amount in limit.amounts.items():
            if case.margins[dimension] > 0 or case.finding.symptom is Symptom.STOPPED_EARLY:
                yield from edits.with_limit(case, limit.with_amounts({dimension: amount}))


def dollars_instead(case: Case) -> Scenarios:
    limit = case.run.limit
    is_early = case.finding.symptom is Symptom.STOPPED_EARLY
    if limit and limit.microdollars is None and not (is_early and follows_a_free_step(case)):
        sign = 1 if is_early else -1
        amount = case.totals.microdollars + sign * _half_a_step(case, "dollars")
        yield from edits.with_limit(case, limit.with_amounts({"dollars": amount}))
        if follows_a_free_step(case):
            yield from _paid_instead(case, Limit(case.totals.microdollars, window=limit.window))


def follows_a_free_step(case: Case) -> bool:
    earlier = case.record.performed[: case.finding.attempts]
    return any(not done.attempt.tokens_input + done.attempt.tokens_output for done in earlier[-1:])


def _paid_instead(case: Case, limit: Limit) -> Scenarios:
    free = case.record.performed[case.finding.attempts - 1].step
    paid = Step(model=case.subject.prices.models[0], attempts=(Attempt(True, 10_000),))
    for scenario in edits.with_steps(case, lambda _, step: paid if step == free else step):
        yield from edits.with_limit(case, limit, scenario)


def no_other_flow(case: Case) -> Scenarios:
    runs = case.scenario.runs
    if any(run.name != case.run.name for run in runs):
        yield from edits.with_steps(case, lambda i, s: s if runs[i].name == case.run.name else None)


def no_restart(case: Case) -> Scenarios:
    if any(run.restart or run.kill_at for run in case.scenario.runs):
        # The last run keeps the step in which it was killed, since that may be the finding.
        runs = [*map(_unkilled, case.records[:-1]), replace(case.run, kill_at=None)]
        yield case.scenario.with_runs(replace(run, restart=False) for run in runs if run.steps)


def _unkilled(record: RunRecord) -> Run:
    run = replace(record.run, kill_at=None)
    if not record.killed:
        return run
    return run.with_steps(
        {d.step.id: replace(d.step, retries=d.number - 1) for d in record.performed}.values()
    )


def _as_steps(record: RunRecord) -> list[Step]:
    return [succeeding(done.step, done.attempt) for done in record.performed]


def no_earlier_run(case: Case) -> Scenarios:
    if not case.is_by_day:
        yield from last_run_alone(case)


def last_run_alone(case: Case) -> Scenarios:
    yield case.scenario.with_runs([case.run])


def passes_midnight(case: Case) -> bool:
    """Whether any run had, by the time of the finding."""
    return case.is_by_day and any(
        case.day_of(done.end_ms) != case.day_of(s.record.start_ms)
        for s in case.judged_runs
        for done in s.record.performed[: case.finding.attempts if s is case.judged else None]
    )


def no_run_past_midnight(case: Case) -> Scenarios:
    """Each run is cut in two at midnight, and no step takes time."""
    if passes_midnight(case):
        parts = (part for record in case.records for part in _cut_at_midnight(case, record))
        yield case.scenario.with_runs(parts)


def _cut_at_midnight(case: Case, record: RunRecord) -> Iterator[Run]:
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


def no_other_day(case: Case) -> Scenarios:
    starts = [record.start_ms for record in case.records]
    if case.is_by_day and case.subject.implementation.supports("clock"):
        yield case.scenario.with_runs(
            run if run.at_ms is None and start == starts[0] else replace(run, at_ms=start)
            for run, start in zip(case.scenario.runs, starts, strict=True)
            if case.day_of(start) == case.day_of(starts[-1])
        )


def one_plain_day(case: Case) -> Scenarios:
    """Only the runs of the failing run's day, at noon, in UTC."""
    for today in no_other_day(case):
        runs = (run.with_steps(_instant(0, step) for step in run.steps) for run in today.runs)
        yield replace(today.with_runs(replace(run, at_ms=None) for run in runs), zone="UTC")


def one_run(case: Case) -> Scenarios:
    if case.is_by_day and case.finding.run:
        earlier = [s.record for s in case.judged_runs[:-1]]
        steps = [
            replace(step, model=case.scenario.model_of(record.run, step))
            for record in earlier
            if record.run.limit == case.run.limit
            for step in _as_steps(record)
        ]
        yield case.scenario.with_runs([case.run.with_steps([*steps, *case.run.steps])])


def run_window(case: Case) -> Scenarios:
    if case.run.limit and case.is_by_day:
        yield from edits.with_limit(case, case.run.limit.per("run"))


def _has_failures(case: Case) -> bool:
    return any(not attempt.ok for run in case.scenario.runs for _, attempt in run.plan())


def no_failed_attempt(case: Case) -> Scenarios:
    """Each attempt is a step that succeeds. An earlier run that failed still fails, for nothing."""
    runs = []
    for index, run in enumerate(case.scenario.runs):
        steps = [succeeding(step, attempt) for step, attempt in run.plan()]
        if steps and not run.plan()[-1][1].ok and index < case.finding.run:
            steps.append(replace(steps[-1], attempts=(Attempt(ok=False),)))
        runs.append(run.with_steps(steps))
    if _has_failures(case):
        yield case.scenario.with_runs(runs)


def only_successes(case: Case) -> Scenarios:
    done = case.record.performed[case.finding.attempts - 1]
    if done.number > 1 or not done.attempt.ok:
        yield from edits.with_steps(case, lambda _, step: succeeding(step, step.plan()[-1]))
        yield from no_failed_attempt(case)


def free_failures(case: Case) -> Scenarios:
    """The retries stay, but a step's last attempt spends for them all."""

    def deferred(_: int, step: Step) -> Step:
        plan = step.plan()
        last = Attempt(
            plan[-1].ok,
            sum(attempt.tokens_input for attempt in plan),
            sum(attempt.tokens_output for attempt in plan),
            sum(attempt.wallclock_ms for attempt in plan),
        )
        attempts = (*[Attempt(ok=False)] * (len(plan) - 1), replace(last, ok=True))
        return replace(step, attempts=attempts)

    yield from edits.with_steps(case, deferred)


def no_deterministic_step(case: Case) -> Scenarios:
    model = case.subject.prices.models[0]

    def paid(_: int, step: Step) -> Step:
        is_free = step.type == "deterministic"
        return (
            replace(step, type="llm", model=model, attempts=tuple(step.plan())) if is_free else step
        )

    if any(s.id == case.finding.step and s.type == "deterministic" for s in case.run.steps):
        yield from edits.with_steps(case, paid)
