"""Running checks on one implementation."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.context import CheckContext, GiveUp, Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._running.isolation import Isolated
from pytest_flowbudget._values.errors import AdapterError, Crash, NoVerdict, Unsupported
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.text import printable_lines

_MOST_TIMEOUTS = 6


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


class Runner:
    """With `fork`, checks run in a worker process where that is safe, and `close` ends it."""

    def __init__(
        self,
        implementation: Implementation,
        settings: Settings,
        timeout_s: float | None = None,
        *,
        fork: bool = False,
    ) -> None:
        self.implementation = implementation
        self._settings = settings
        self._sandbox = Sandbox(implementation, timeout_s)
        self._isolated = Isolated(self._sandbox, self._run, fork=fork)
        # By kind, how many checks a time-out has ended as errors.
        self._timed_out = Counter[str]()

    def run(self, check: Check) -> Result:
        kind = str(check.kind_for(self.implementation.kinds))
        if self._timed_out[kind] == _MOST_TIMEOUTS:
            return Result("error", (), f"not run, since {_MOST_TIMEOUTS} {kind} checks timed out")
        timeouts = self._sandbox.history.timeouts
        try:
            result = self._isolated(check)
        except Crash as crash:
            result = Result("error", (), printable_lines(crash.story))
        if result.outcome == "error" and self._sandbox.history.timeouts > timeouts:
            self._timed_out[kind] += 1
            self.close()  # What it left stuck may hold a lock.
        return result

    def close(self) -> None:
        self._isolated.stop()

    def _run(self, check: Check) -> Result:
        kind = self.implementation.kinds[str(check.kind_for(self.implementation.kinds))]
        context = kind.context(self._sandbox, self._settings)
        try:
            check.function(context, **check.arguments)
        except GiveUp:
            pass
        except Crash as crash:
            if crash.costly:
                return self._error(context, crash.story)
            context.expect(False, check.requirements[0], crash.story)
        except NoVerdict as error:
            return self._error(context, str(error), error.scenario)
        except AdapterError as error:
            return Result("error", (), printable_lines(str(error) + self._stderr()))
        except Unsupported as lack:
            if not context.failures:
                return Result("unsupported", check.requirements, str(lack), optional=lack.optional)
        stderr = self._stderr()
        if not context.failures and not context.has_evidence:
            return Result("unsupported", check.requirements, "nothing was observed")
        if not context.failures:
            return Result("passed", check.requirements)
        first, *others = sorted(context.failures, key=lambda failure: not failure.is_must)
        failures = (replace(first, story=first.story + stderr), *others)
        broken = dict.fromkeys(id for failure in failures for id in failure.requirements)
        return Result("failed" if first.is_must else "advisory", tuple(broken), "", failures)

    def _error(
        self, context: CheckContext, story: str, scenario: dict[str, Any] | None = None
    ) -> Result:
        message = printable_lines(story + self._stderr())
        return Result("error", (), message, tuple(context.failures), scenario=scenario)

    def _stderr(self) -> str:
        return self.implementation.child.stderr.take() if self.implementation.child else ""
