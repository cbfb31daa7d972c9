"""Running one check on one implementation."""

from dataclasses import dataclass

from pytest_flowbudget._flows.bench import FlowBench
from pytest_flowbudget._kit.bench import GiveUp, Settings
from pytest_flowbudget._kit.checks import Check
from pytest_flowbudget._kit.errors import AdapterError, Crash, Unsupported
from pytest_flowbudget._kit.failure import Failure
from pytest_flowbudget._kit.sandbox import Sandbox
from pytest_flowbudget._kit.text import printable_lines
from pytest_flowbudget._tallies.bench import TallyBench


@dataclass(frozen=True)
class Result:
    """`requirements` are those broken if there are failures, and else those that it covers."""

    outcome: str
    requirements: tuple[str, ...]
    message: str = ""
    failures: tuple[Failure, ...] = ()
    optional: bool = False


def run_check(check: Check, sandbox: Sandbox, settings: Settings) -> Result:
    bench = (TallyBench if "tally" in check.kinds else FlowBench)(sandbox, settings)
    try:
        check.function(bench, **check.arguments)
    except GiveUp:
        pass
    except Crash as crash:
        bench.expect(False, check.requirements[0], f"it {crash.summary}\n{crash.traceback}".strip())
    except AdapterError as error:
        return Result("error", (), printable_lines(str(error)))
    except Unsupported as lack:
        if not bench.failures:
            return Result("unsupported", check.requirements, str(lack), optional=lack.optional)
    finally:
        sandbox.sweep()
    if not bench.failures:
        return Result("passed", check.requirements)
    failures = tuple(sorted(bench.failures, key=lambda failure: not failure.is_must))
    broken = dict.fromkeys(id for failure in failures for id in failure.requirements)
    return Result("failed" if failures[0].is_must else "advisory", tuple(broken), "", failures)
