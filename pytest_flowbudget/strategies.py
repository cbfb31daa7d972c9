"""Hypothesis strategies for your own tests. The kit's generated checks draw from the same ones."""

from typing import Any

from hypothesis.strategies import SearchStrategy, lists

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds import KINDS
from pytest_flowbudget._kinds.steps import strategies as _flows
from pytest_flowbudget._kinds.steps.strategies import usages
from pytest_flowbudget._kinds.tally import strategies as _tallies
from pytest_flowbudget._kinds.tally.machine import TallyMachine
from pytest_flowbudget._kinds.tally.scenario import Operation

__all__ = ["flows", "headers", "invalid_headers", "tally_machine", "tally_operations", "usages"]

_EVERYTHING = _flows.StepProfile()


def headers() -> SearchStrategy[Any]:
    """Budget headers that must be accepted: shorthands and objects."""
    return _flows.headers(_EVERYTHING)


def invalid_headers() -> SearchStrategy[Any]:
    """Budget headers that must be refused as `budget_syntax_invalid`."""
    return _flows.invalid_headers(_EVERYTHING)


def flows() -> SearchStrategy[dict[str, Any]]:
    """Flows that pass preflight: every step type, the four models, retries, most with a header."""
    return _flows.runs(_EVERYTHING).map(lambda run: run.flow())


def tally_operations(max: float = 100) -> SearchStrategy[list[Operation]]:
    """Lists of operations sized for this ceiling. Each has an `op`, and `consume` an `amount`."""
    return lists(_tallies.operations(max))


def tally_machine(adapter: object) -> type[TallyMachine]:
    """A state machine that holds the adapter's tally to the invariants. Run its `TestCase`."""
    implementation = Implementation(
        adapter, getattr(adapter, "__name__", type(adapter).__name__), KINDS
    )
    if "tally" not in implementation.kinds:
        raise implementation.mistake("tally_machine needs an adapter with create_budget")
    return type("TallyMachine", (TallyMachine,), {"_implementation": implementation})
