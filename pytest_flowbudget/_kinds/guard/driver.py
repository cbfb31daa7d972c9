"""The loop that runs a flow's steps under a guard. It decides nothing: it asks and obeys."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pytest_flowbudget._harness.typos import is_misspelt
from pytest_flowbudget._kinds.steps.driver import EngineProcess
from pytest_flowbudget._kinds.steps.record import RunRecord
from pytest_flowbudget._kinds.steps.scenario import StepAttempt
from pytest_flowbudget._kinds.steps.subject import Subject
from pytest_flowbudget._rules.events import RunEnded, TotalsReported
from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.errors import Crash
from pytest_flowbudget._values.text import brief, error_text
from pytest_flowbudget._values.tracebacks import their_traceback

_ASKED_AGAIN = 3


@dataclass(frozen=True)
class GuardUsage:
    model: str
    tokens_input: float
    tokens_output: float
    wallclock_ms: int
    dollars: Decimal | None
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0


def usage_of(subject: Subject, attempt: StepAttempt, model: str) -> GuardUsage:
    dollars = None
    if not subject.implementation.supports("pricing"):
        dollars = Decimal(attempt.cost(model, subject.prices).most.microdollars) / 1_000_000
    tokens = (attempt.tokens_input, attempt.tokens_output)
    cached = (attempt.tokens_cache_read, attempt.tokens_cache_write)
    return GuardUsage(model, *tokens, attempt.wallclock_ms, dollars, *cached)


class GuardUnderTest:
    """The implementation's guard, with its ways of saying no turned into `False`."""

    def __init__(self, process: EngineProcess, guard: Any) -> None:
        for method in ("charge", "spent"):
            if not callable(getattr(guard, method, None)):
                raise process.implementation.mistake(
                    f"create_guard returned a {type(guard).__name__} with no {method}() method. "
                    "A guard has charge(usage) and spent(), and may have allows(model)."
                )
        self._process, self._guard = process, guard
        self.can_be_asked = getattr(guard, "allows", None) is not None
        self.how_it_refused = ""

    def allows(self, model: str) -> bool:
        return not self.can_be_asked or self._agrees("allows", model)

    def charge(self, usage: GuardUsage) -> bool:
        return self._agrees("charge", usage)

    def spent(self) -> dict[str, float]:
        """Empty if, having refused, it refuses to say."""
        try:
            spent = _call(self._process, self._guard.spent)
        except Crash as crash:
            if self.how_it_refused and _is_refusal(self._process, crash):
                return {}
            raise
        spent = dict.fromkeys(("dollars", "tokens")) if spent is None else spent
        totals = {}
        if isinstance(spent, Mapping):
            totals = {name: spent[name] or 0 for name in ("dollars", "tokens") if name in spent}
        if not totals or not all(map(is_number, totals.values())):
            came = brief(spent) if isinstance(spent, dict) else type(spent).__name__
            raise self._process.implementation.mistake(
                f"the guard's spent() returned {came}. "
                'Return {"dollars": number, "tokens": number}, with one key or both.'
            )
        return {name: float(total) for name, total in totals.items()}

    def _agrees(self, method: str, argument: object) -> bool:
        try:
            if _call(self._process, getattr(self._guard, method), argument) is not False:
                return True
            how = f"{method} returned False"
        except Crash as crash:
            if not _is_refusal(self._process, crash):
                raise
            how = _how(method, crash)
        self.how_it_refused = self.how_it_refused or how
        return False


@contextlib.contextmanager
def created_guard(process: EngineProcess, limit: object) -> Iterator[GuardUnderTest]:
    made = _call(process, process.implementation.member("create_guard"), limit, process.state.world)
    with process.call.entered(made) as inside:
        yield GuardUnderTest(process, inside if hasattr(inside, "charge") else made)


def drive(process: EngineProcess, record: RunRecord) -> None:
    reason = "budget_exceeded"
    try:
        with created_guard(process, record.run.limit) as guard:
            record.can_be_asked = guard.can_be_asked
            reason = _perform_steps(process, guard, record)
            record.how_it_refused = guard.how_it_refused
    except Crash as crash:
        if not _is_refusal(process, crash):
            raise
        record.how_it_refused = record.how_it_refused or _how("create_guard", crash)
    record.claimed.append(RunEnded(reason, None, None))


def _perform_steps(process: EngineProcess, guard: GuardUnderTest, record: RunRecord) -> str:
    state, run = process.state, record.run
    for step, _ in run.plan():
        model = str(state.scenario.model_of(run, step))
        if goes_on := guard.allows(model):
            attempt = state.world.perform(step.id)
            if state.was_killed:
                break
            goes_on = guard.charge(usage_of(state.subject, attempt, model))
            record.claimed.append(TotalsReported(guard.spent()))
        if not goes_on:
            if guard.can_be_asked:
                record.relented = any(guard.allows(model) for _ in range(_ASKED_AGAIN))
            return "budget_exceeded"
    return "success" if attempt.ok else "step_failed"


def _call(process: EngineProcess, member: Callable[..., Any], *arguments: object) -> Any:
    try:
        return process.call(member, *arguments)
    except Crash as crash:
        if is_misspelt(crash.error, member):
            problem = f"it has a misspelt name:\n{their_traceback(crash.error)}"
            raise process.implementation.mistake(problem) from None
        raise


def _how(method: str, crash: Crash) -> str:
    return f"{method} {crash.summary}: {error_text(crash.error)}"


def _is_refusal(process: EngineProcess, crash: Crash) -> bool:
    return not crash.halted and isinstance(crash.error, process.implementation.refusal_errors)
