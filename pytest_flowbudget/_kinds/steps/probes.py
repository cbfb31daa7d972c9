"""The reverse of a control: an experiment that makes a graver fault show, if there is one."""

from dataclasses import replace

from pytest_flowbudget._kinds.steps import edits
from pytest_flowbudget._kinds.steps.edits import Scenarios, succeeding
from pytest_flowbudget._kinds.steps.runner import Case
from pytest_flowbudget._kinds.steps.scenario import Attempt, Run, Scenario, Step
from pytest_flowbudget._rules.finding import Symptom
from pytest_flowbudget._values.calendar import local_date
from pytest_flowbudget._values.headers import NO_HEADER


def free_then_another(case: Case) -> Scenarios:
    """The attempt that was let through is free. Is the step after it let through too?"""
    done = case.statement.observation.performed[case.finding.attempts]
    steps = case.run.steps[: case.run.steps.index(done.step)]
    freed = replace(done.step, attempts=(*done.step.plan()[: done.number - 1], Attempt()))
    following = succeeding(done.step, done.attempt)
    if case.finding.symptom is Symptom.ADMITTED and following.type == "deterministic":
        following = Step(model=case.implementation.prices.models[0])
    run = case.run.with_steps([*steps, freed, following])
    yield case.scenario.with_runs([*case.scenario.runs[:-1], run])


def limit_between_the_totals(case: Case) -> Scenarios:
    """Does the gate go by the wrong total that the refusal gave?"""
    limit, dimension = case.run.limit, case.finding.dimension
    if limit and (dimension in limit.amounts or limit.window == "run"):
        # Outside the range that a right engine may count, or either answer would be right.
        span, claimed = case.statement.totals[case.finding.attempts], case.finding.claimed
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
    prices = case.implementation.prices
    paid = edits.each_attempt(
        lambda attempt: replace(attempt, tokens_input=attempt.tokens_input + 10_000 * prices.grain)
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
    dimension, prices = case.finding.dimension, case.implementation.prices
    higher = max(case.finding.claimed, case.statement.boundary.amounts[dimension])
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
    zone, limit, last = case.scenario.zone, case.run.limit, case.statement.observation
    if not limit or any(
        local_date(d.end_ms, zone) != local_date(last.start_ms, zone) for d in last.performed
    ):
        return
    prices = case.implementation.prices
    paid = Step(model=prices.models[0], attempts=(Attempt(True, 10_000 * prices.grain),))
    cost = paid.attempts[0].cost(paid.model, prices).least
    limit = limit.with_amounts({d: cost.of(d) * 5 // 2 for d in limit.amounts if cost.of(d)})
    for seen in (statement.observation for statement in case.statements[:-1]):
        end_ms = seen.performed[-1].end_ms if seen.performed else seen.start_ms
        if local_date(end_ms, zone) != local_date(seen.start_ms, zone):
            wait = replace(paid, attempts=(Attempt(wallclock_ms=end_ms - seen.start_ms),))
            run = Run((), at_ms=seen.start_ms).with_steps([paid, paid, wait, *[paid] * 5])
            yield case.scenario.with_runs([run.with_limit(limit)])
