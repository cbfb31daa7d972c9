"""Running checks on one implementation."""

from dataclasses import dataclass, replace

from pytest_flowbudget._harness.checks import Check
from pytest_flowbudget._harness.context import CheckContext, GiveUp, Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.sandbox import Sandbox
from pytest_flowbudget._values.errors import AdapterError, Crash, Unsupported
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.text import printable_lines

_HOPELESS = 8


@dataclass(frozen=True)
class Result:
    """`requirements` are those broken if there are failures, and else those that it covers."""

    outcome: str
    requirements: tuple[str, ...]
    message: str = ""
    failures: tuple[Failure, ...] = ()
    optional: bool = False


class Runner:
    def __init__(
        self, implementation: Implementation, settings: Settings, timeout_s: float | None = None
    ) -> None:
        self.implementation = implementation
        self._settings = settings
        self._sandbox = Sandbox(implementation, timeout_s)
        # By kind, how many checks have hung, for as long as none has finished.
        self._hung_from_the_start = dict.fromkeys(implementation.kinds, 0)

    def run(self, check: Check) -> Result:
        kind, hangs = str(check.kind_for(self.implementation.kinds)), self._sandbox.hangs
        if self._hung_from_the_start.get(kind) == _HOPELESS:
            problem = f"its first {_HOPELESS} {kind} checks all timed out, so the rest were not run"
            return Result("error", (), printable_lines(str(self.implementation.mistake(problem))))
        try:
            context = self.implementation.kinds[kind].context(self._sandbox, self._settings)
            result = self._run(check, context)
        finally:
            self._sandbox.sweep()
        if self._sandbox.hangs == hangs and result.outcome != "unsupported":
            self._hung_from_the_start.pop(kind, None)
        elif self._sandbox.hangs > hangs and kind in self._hung_from_the_start:
            self._hung_from_the_start[kind] += 1
        return result

    def _run(self, check: Check, context: CheckContext) -> Result:
        try:
            check.function(context, **check.arguments)
        except GiveUp:
            pass
        except Crash as crash:
            context.expect(False, check.requirements[0], crash.story)
        except AdapterError as error:
            return Result("error", (), printable_lines(str(error) + self._stderr()))
        except Unsupported as lack:
            if not context.failures:
                return Result("unsupported", check.requirements, str(lack), optional=lack.optional)
        stderr = self._stderr()
        if not context.failures:
            return Result("passed", check.requirements)
        first, *others = sorted(context.failures, key=lambda failure: not failure.is_must)
        failures = (replace(first, story=first.story + stderr), *others)
        broken = dict.fromkeys(id for failure in failures for id in failure.requirements)
        return Result("failed" if first.is_must else "advisory", tuple(broken), "", failures)

    def _stderr(self) -> str:
        return self.implementation.child.stderr.take() if self.implementation.child else ""
