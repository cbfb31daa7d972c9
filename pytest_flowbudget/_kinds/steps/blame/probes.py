"""The reverse of a control: an experiment that makes a graver fault show, if there is one."""

from dataclasses import replace

from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.edits import Scenarios, succeeding
from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Scenario, Step
from pytest_flowbudget._rules.finding import Symptom
from pytest_flowbudget._values.headers import NO_HEADER


def free_then_another(case: Case) -> Scenarios:
    """The attempt that was let through is free. Is the step after it let through too?"""
    if case.finding.attempts >= len(case.record.performed):  # It was killed.
        return
    done = case.record.performed[case.finding.attempts]
    steps = case.run.steps[: case.run.steps.index(done.step)]
    freed = replace(done.step, attempts=(*done.step.plan()[: done.number - 1], Attempt()))
    following = succeeding(done.step, done.attempt)
    if case.finding.symptom is Symptom.ADMITTED and following.type == "deterministic":
        following = Step(model=case.subject.prices.models[0])
    run = case.run.with_steps([*steps, freed, following])
    yield case.scenario.with_runs([*case.scenario.runs[:-1], run])


def limit_between_the_totals(case: Case) -> Scenarios:
    """Does the gate go by the wrong total that the refusal gave?"""
    limit, dimension = case.run.limit, case.finding.dimension
    if limit and (dimension in limit.amounts or limit.window == "run"):
        # Outside the range that a right engine may count, or either answer would be right.
        span, claimed = case.judged.totals[case.finding.attempts], case.finding.claimed
        nearest = span.most if claimed > span.most.of(dimension) else span.least
        between = (claimed + nearest.of(dimension)) // 2
        spare = succeeding(case.run.steps[-1], Attempt())
        going_on = [
            replace(step, attempts=(*step.plan()[:-1], replace(step.plan()[-1], ok=True)))
            for step in case.run.steps
        ]
        longer = case.run.with_steps([*going_on, spare, spare])
        scenario = case.scenario.with_runs([*case.scenario.runs[:-1], longer])
        yield from edits.with_limit(case, limit.with_amounts({dimension: between}), scenario)


def every_step_paid(case: Case) -> Scenarios:
    """A total that is not limited is wrong. With every step paid, is the limited one too?"""
    prices = case.subject.prices
    paid = edits.each_attempt(
        lambda attempt: replace(
            attempt, tokens_input=attempt.tokens_input + 10_000 * case.subject.grain
        )
    )
    if case.finding.dimension not in case.margins:
        yield from edits.with_steps_and_same_margins(
            case,
            lambda run, step: paid(
                run, replace(step, type="llm", model=step.model or prices.models[0])
            ),
        )


def total_between_the_limits(case: Case) -> Scenarios:
    """Does the gate go by the wrong limit that the refusal gave?"""
    dimension, prices = case.finding.dimension, case.subject.prices
    higher = max(case.finding.claimed, case.judged.boundary.amounts[dimension])
    model = prices.models[0]
    attempt = {
        "dollars": Attempt(True, higher * prices.grain // prices.rates_per_grain[model][0]),
        "tokens": Attempt(True, higher),
        "wallclock": Attempt(True, wallclock_ms=higher),
    }[dimension]
    if case.run.header is not NO_HEADER:
        steps = [Step(model=model, attempts=(attempt,)), Step(model=model)]
        yield Scenario((replace(case.run.with_steps(steps), at_ms=None, kill_at=None),))


def overnight_run(case: Case) -> Scenarios:
    """Where only an earlier run passed midnight: one that spends on both sides of that midnight."""
    limit, last = case.run.limit, case.record
    if not limit or any(
        case.day_of(d.end_ms) != case.day_of(last.start_ms) for d in last.performed
    ):
        return
    prices = case.subject.prices
    paid = Step(model=prices.models[0], attempts=(Attempt(True, 10_000 * case.subject.grain),))
    cost = paid.attempts[0].cost(paid.model, prices).least
    limit = limit.with_amounts({d: cost.of(d) * 5 // 2 for d in limit.amounts if cost.of(d)})
    for record in (judged.record for judged in case.judged_runs[:-1]):
        end_ms = record.performed[-1].end_ms if record.performed else record.start_ms
        if case.day_of(end_ms) != case.day_of(record.start_ms):
            wait = replace(paid, attempts=(Attempt(wallclock_ms=end_ms - record.start_ms),))
            run = Run((), at_ms=record.start_ms).with_steps([paid, paid, wait, *[paid] * 5])
            yield case.scenario.with_runs([run.with_limit(limit)])
