"""Changing a case's scenario without losing what made it fail."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pytest_flowbudget._kinds.steps.case import Case
from pytest_flowbudget._kinds.steps.record import Performed
from pytest_flowbudget._kinds.steps.scenario import FlowRun, Scenario, Step, StepAttempt
from pytest_flowbudget._values.amounts import Amounts, RunLimit

Scenarios = Iterator[Scenario]
# Given the index of a run and one of its steps: the step to have instead, or `None`.
StepEdit = Callable[[int, Step], Step | None]


def with_limit(
    case: Case, limit: RunLimit, scenario: Scenario | None = None, *, shorthand: bool | None = None
) -> Scenarios:
    """Every run that shared the failing run's limit gets the new one, if there is such a limit."""
    scenario = scenario or case.scenario
    if limit.amounts and min(limit.amounts.values()) >= 0:
        runs = [
            run.with_limit(limit, shorthand=shorthand) if run.limit == case.run.limit else run
            for run in scenario.runs
        ]
        yield scenario.with_runs(runs)


def with_steps(case: Case, edit: StepEdit) -> Scenarios:
    """The steps edited and the limits as they were. A run with no step left is dropped."""
    runs: list[FlowRun] = []
    restart = False
    for index, run in enumerate(case.scenario.runs):
        edited = {step.id: edit(index, step) for step in run.steps}
        restart = restart or run.restart
        steps = [step for step in edited.values() if step]
        if any(step.type != "wait" for step in steps):
            kill_at = run.kill_at and _moved_kill(run, run.kill_at, edited)
            resume_at = sorted({_moved_kill(run, position, edited) for position in run.resume_at})
            edited_run = replace(run.with_steps(steps), kill_at=kill_at, resume_at=tuple(resume_at))
            runs.append(replace(edited_run, restart=restart and bool(runs)))
            restart = False
    if runs:
        yield case.scenario.with_runs(runs)


def with_steps_and_same_margins(
    case: Case, edit: StepEdit, but: dict[str, int] | None = None
) -> Scenarios:
    """The steps edited, and the limits moved by as much as the totals moved, and by `but`."""
    before = after = Amounts()
    prices = case.subject.prices
    for index, done in counted_attempts(case):
        before = before.plus(done.attempt.cost(done.model, prices).least)
        step = edit(index, done.step)
        if step and done.number <= len(step.plan()):
            model = case.scenario.model_of(case.scenario.runs[index], step)
            after = after.plus(step.attempt(done.number).cost(model, prices).least)
    if limit := case.run.limit:
        moved = limit.moved({d: after.of(d) - before.of(d) for d in limit.amounts})
        for scenario in with_steps(case, edit):
            yield from with_limit(case, moved.moved(but or {}), scenario)


def each_run(case: Case, edit: Callable[[FlowRun], FlowRun]) -> Scenarios:
    yield case.scenario.with_runs(map(edit, case.scenario.runs))


def succeeding(step: Step, attempt: StepAttempt) -> Step:
    return replace(step, retries=0, attempts=(replace(attempt, ok=True),))


def each_attempt(change: Callable[[StepAttempt], StepAttempt]) -> Callable[[int, Step], Step]:
    return lambda _, step: replace(step, attempts=tuple(map(change, step.attempts)))


def counted_attempts(case: Case) -> Iterator[tuple[int, Performed]]:
    """Those in the window when the finding was made, each with the index of its run."""
    last = case.record
    so_far = last.performed[: case.finding.attempts]
    today = case.day_of(so_far[-1].end_ms if so_far else last.start_ms)
    by_day = case.is_by_day
    for index, record in enumerate(case.records):
        if (
            record is last
            or by_day
            and (record.run.name, record.run.limit) == (last.run.name, last.run.limit)
        ):
            for done in so_far if record is last else record.performed:
                if not by_day or case.day_of(done.end_ms) == today:
                    yield index, done


def _moved_kill(run: FlowRun, kill_at: int, edited: dict[str, Step | None]) -> int:
    earlier = [step.id for step, _ in run.plan()[: kill_at - 1]]
    kept = (
        min(earlier.count(step_id), len(step.plan())) for step_id, step in edited.items() if step
    )
    return sum(kept) + 1
