"""Agents and clients: real software, judged by what reaches a fake provider."""

import inspect
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

from pytest_flowbudget._harness.context import CheckContext, Settings
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.importing import Origin
from pytest_flowbudget._harness.kind import Kind
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.calls.command import Command, is_command_source
from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.recognition import (
    OTHER_KINDS_MEMBERS,
    are_our_parameters,
    defines_a_call_kind,
)


class _CallKind(Kind):
    features = ("dollars", "tokens", "streams")
    opt_in = ("hard_cap", "calls", "restart")
    has_modes = True
    needs_a_host = False

    def load(self, implementation: Implementation) -> None:
        if implementation.child:
            raise implementation.mistake(
                f"{self.member} cannot cross the protocol. Give an agent as 'agent:COMMAND', and "
                "start a gateway from a Python adapter's connect."
            )
        implementation.declared[self.name] = Declarations.read(implementation, self.name)

    def context(self, supervisor: Supervisor, settings: Settings) -> CheckContext:
        from pytest_flowbudget._kinds.calls.context import CallContext

        return CallContext(supervisor, settings, self.name)

    def close(self, implementation: Implementation) -> None:
        if subject := implementation.running.pop(self.name, None):
            subject.close()

    def read_scenario(self, document: dict[str, Any]) -> Any:
        from pytest_flowbudget._kinds.calls.scenario_json import from_json

        return from_json(document)


class AgentKind(_CallKind):
    name, member, scenario_kind = "agent", "run_agent", "agent"
    functions = {"run_agent": ("limit", "provider")}

    def is_offered(self, implementation: Implementation) -> bool:
        has_command = implementation.member("agent_command") is not None
        return has_command or _is_meant(implementation, self.member)

    def adapter_from(self, source: str) -> tuple[object, str] | None:
        if not is_command_source(source):
            return None
        line = source.removeprefix("agent:")
        return SimpleNamespace(agent_command=line), Command.read(line, source).name


class ClientKind(_CallKind):
    name, member, scenario_kind = "client", "connect", "client"
    functions = {"connect": ("limit", "provider")}

    def is_offered(self, implementation: Implementation) -> bool:
        return _is_meant(implementation, self.member)

    def while_importing(self, origin: Origin) -> AbstractContextManager[object]:
        """For agents too."""
        if not defines_a_call_kind(origin):
            return nullcontext()
        from pytest_flowbudget._kinds.calls.workspace import without_real_providers

        return without_real_providers()


def _is_meant(implementation: Implementation, member: str) -> bool:
    """A flow, guard or tally adapter may have a function of this name for its own use."""
    function = implementation.member(member)
    if function is None or not any(map(implementation.member, OTHER_KINDS_MEMBERS)):
        return function is not None
    try:
        return are_our_parameters(list(inspect.signature(function).parameters))
    except (TypeError, ValueError):
        return False
