"""What the kit needs to know of a kind of adapter."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_flowbudget._harness.context import CheckContext, Settings
    from pytest_flowbudget._harness.implementation import Implementation
    from pytest_flowbudget._harness.importing import Origin
    from pytest_flowbudget._harness.supervisor import Supervisor

# The arguments of a function; `None` where they are keywords that vary.
Arguments = tuple[str, ...] | None


class Kind:
    """Every run of the kit imports every kind, so import what is heavy only when it is needed."""

    name: str
    # The member that makes an adapter one of this kind.
    member: str
    # That member and the optional functions.
    functions: Mapping[str, Arguments]
    # What `unsupported` may list, and the other members that declare something.
    features: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    # What `features` may claim. Unclaimed, it is not tested, at no cost to the verdict.
    opt_in: tuple[str, ...] = ()
    # Whether `modes` gives its member options, and each mode a verdict.
    has_modes = False
    # Whether its checks call the implementation, and do not start processes of its own for that.
    needs_a_host = True
    # The `kind` of its stored scenarios.
    scenario_kind: str

    def adapter_from(self, source: str) -> tuple[object, str] | None:
        """An adapter and its name, if this is a form of `--flowbudget-impl` of the kind's own."""
        return None

    def while_importing(self, origin: Origin) -> AbstractContextManager[object]:
        """Around the import of any adapter, when its kinds are not yet known."""
        return nullcontext()

    def is_offered(self, implementation: Implementation) -> bool:
        return implementation.member(self.member) is not None

    def load(self, implementation: Implementation) -> None:
        """Check the adapter's declarations for this kind. Raises `AdapterError`."""

    def close(self, implementation: Implementation) -> None:
        """Called in each process that ran checks, once it has run its last."""

    def context(self, supervisor: Supervisor, settings: Settings) -> CheckContext:
        """What one check is handed. It plays scenarios, judges, names, shrinks and tells."""
        raise NotImplementedError

    def read_scenario(self, document: dict[str, Any]) -> Any:
        """From a document that fits the schema. Raises `ValueError` for what no schema sees."""
        raise NotImplementedError
