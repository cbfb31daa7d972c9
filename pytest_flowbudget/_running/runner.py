"""Running checks on one implementation."""

import contextlib
import functools
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.context import CheckContext, GiveUp, Settings
from pytest_flowbudget._harness.host import Terminal
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._running.isolation import Isolated
from pytest_flowbudget._values.errors import AdapterError, Crash, NoVerdict, Unsupported
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.text import printable_lines

_MOST_TIMEOUTS = 6
NOT_RUN = "not run, since"


@dataclass(frozen=True)
class Result:
    """`requirements` are those broken if there are failures, and else those that it covers."""

    outcome: str
    requirements: tuple[str, ...]
    message: str = ""
    failures: tuple[Failure, ...] = ()
    optional: bool = False
    # Of an error: the scenario that was playing.
    scenario: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


class Runner:
    """With `host`, checks run in a host that has this terminal, and `close` ends it."""

    def __init__(
        self,
        implementation: Implementation,
        settings: Settings,
        timeout_s: float | None = None,
        *,
        host: Terminal | None = None,
    ) -> None:
        self.implementation = implementation
        self._settings = settings
        self._supervisor = Supervisor(implementation, timeout_s)
        self._isolated = Isolated(self._supervisor, host)
        # By kind, how many checks a time-out has ended as errors.
        self._timed_out = Counter[str]()

    def run(self, check: Check) -> Result:
        kind = str(check.kind_for(self.implementation.kinds))
        if self._timed_out[kind] == _MOST_TIMEOUTS:
            return Result("error", (), f"{NOT_RUN} {_MOST_TIMEOUTS} {kind} checks timed out")
        timeouts = self._supervisor.history.timeouts
        try:
            result = self._isolated(
                _CheckJob(check, self._settings), self.implementation.kinds[kind]
            )
        except Crash as crash:
            result = Result("error", (), printable_lines(crash.message))
        if result.outcome == "error" and self._supervisor.history.timeouts > timeouts:
            self._timed_out[kind] += 1
            self.close()  # What it left stuck may hold a lock.
        return result

    def fork_now_or_never(self) -> None:
        self._isolated.fork_now_or_never()

    def close(self) -> None:
        self._isolated.stop()


@dataclass(frozen=True)
class _CheckJob:
    check: Check
    settings: Settings

    def __call__(self, supervisor: Supervisor) -> Result:
        context = self._context(supervisor)
        try:
            self._call(context)
            result = Result("passed", self.check.requirements)
        except NoVerdict as error:
            result = Result("error", (), str(error), scenario=error.scenario)
        except AdapterError as error:
            return Result(
                "error", (), printable_lines(str(error) + supervisor.implementation.take_stderr())
            )
        except Unsupported as lack:
            result = Result(
                "unsupported", self.check.requirements, str(lack), optional=lack.optional
            )
        result, stderr = (
            replace(result, notes=tuple(context.notes)),
            supervisor.implementation.take_stderr(),
        )
        if result.outcome == "error":
            message = printable_lines(result.message + stderr)
            return replace(result, message=message, failures=tuple(context.failures))
        if context.failures:
            first, *others = sorted(
                self._confirmed(supervisor, context), key=lambda f: not f.is_must
            )
            failures = (replace(first, message=first.message + stderr), *others)
            broken = tuple(dict.fromkeys(id for failure in failures for id in failure.requirements))
            outcome = "failed" if first.is_must else "advisory"
            return Result(outcome, broken, failures=failures, notes=result.notes)
        if result.outcome == "passed" and not context.has_evidence:
            return replace(result, outcome="unsupported", message="nothing was observed")
        return result

    def _context(self, supervisor: Supervisor) -> CheckContext:
        kind = supervisor.implementation.kinds[
            str(self.check.kind_for(supervisor.implementation.kinds))
        ]
        return kind.context(supervisor, self.settings)

    def _call(self, context: CheckContext) -> None:
        try:
            self.check.function(context, **self.check.arguments)
        except GiveUp:
            pass
        except Crash as crash:
            if crash.hung_or_exited:
                raise NoVerdict(crash.message) from None
            context.expect(False, self.check.requirements[0], crash.message)

    def _confirmed(self, supervisor: Supervisor, context: CheckContext) -> list[Failure]:
        """An expectation has no scenario to play again, so its whole check is run again."""

        def fails_again(requirement: str) -> bool:
            again = self._context(supervisor)
            with contextlib.suppress(NoVerdict, AdapterError, Unsupported):
                self._call(again)
            return requirement in again.unmet

        def repeats(requirement: str) -> bool:
            replay = functools.partial(fails_again, requirement)
            return context.repeats([requirement], lambda: supervisor.again_if_paused(replay))

        flaky = [(id,) for id in context.unmet if not repeats(id)]
        return [
            replace(failure, repeats=False) if failure.requirements in flaky else failure
            for failure in context.failures
        ]
