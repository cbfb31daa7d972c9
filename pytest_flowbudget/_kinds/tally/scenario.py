"""A tally scenario is data too: a ceiling, perhaps a parent, and operations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pytest_flowbudget._values.json_text import tag_number, untag_number


@dataclass(frozen=True)
class Operation:
    op: str
    amount: float = 0
    # For "listen": what the listener does to the tally when it is called.
    then: Operation | None = None

    @property
    def is_bad_charge(self) -> bool:
        return self.op == "consume_raising" or self.op == "consume" and not self.amount >= 0

    def __str__(self) -> str:
        return {
            "consume": f"consume({self.amount})",
            "consume_raising": "consume(a value whose extractor raises)",
            "abort_parent": "the parent aborts",
            "listen": f"a listener will call {self.then}" if self.then else "add a listener",
            "combine": "combine the signal with a cancel and a deadline",
            "cancel": "the cancel signal aborts",
            "deadline": "the deadline signal aborts",
        }.get(self.op, f"{self.op}()")


START, CLEAR = Operation("start"), Operation("clear")
ABORT_PARENT, CONSUME_RAISING = Operation("abort_parent"), Operation("consume_raising")
COMBINE, CANCEL, DEADLINE = Operation("combine"), Operation("cancel"), Operation("deadline")


def consume(amount: float) -> Operation:
    return Operation("consume", amount)


def listen(then: Operation | None = None) -> Operation:
    return Operation("listen", then=then)


@dataclass(frozen=True)
class TallyScenario:
    max: float
    operations: tuple[Operation, ...]
    parent: str | None = None
    scope: str | None = None
    # Reading a tally can mend it (a lazy signal), so some scenarios read it only at the end.
    watch: bool = True

    @property
    def has_a_bad_charge(self) -> bool:
        return any(operation.is_bad_charge for operation in self.operations)

    @property
    def has_reactions(self) -> bool:
        """Whether a listener calls the tally."""
        return any(operation.then for operation in self.operations)

    def uses(self, *ops: str) -> bool:
        nested = (operation.then for operation in self.operations if operation.then)
        return any(operation.op in ops for operation in (*self.operations, *nested))

    def features(self) -> set[str]:
        needed = {op for op in ("start", "clear") if self.uses(op)}
        needed.update(["parent"] if self.parent else [])
        needed.update(["signal"] if self.uses("listen", "combine") else [])
        return needed


def to_json(scenario: TallyScenario) -> dict[str, Any]:
    document: dict[str, Any] = {"version": 1, "kind": "tally", "max": scenario.max}
    document |= {"parent": scenario.parent} if scenario.parent else {}
    document |= {"scope": scenario.scope} if scenario.scope else {}
    document |= {} if scenario.watch else {"watch": False}
    return document | {"operations": list(map(_operation_to_json, scenario.operations))}


def from_json(document: dict[str, Any]) -> TallyScenario:
    """For a document that fits the schema. Raises `ValueError` for what a schema cannot see."""
    scenario = TallyScenario(
        document["max"],
        tuple(map(_operation_from_json, document["operations"])),
        document.get("parent"),
        document.get("scope"),
        document.get("watch", True),
    )
    if scenario.uses("abort_parent") and not scenario.parent:
        raise ValueError('abort_parent needs "parent": "live"')
    if scenario.scope and scenario.uses("consume_raising"):
        raise ValueError("consume_raising needs an extractor, which a token budget does not take")
    return scenario


def _operation_to_json(operation: Operation) -> dict[str, Any]:
    document: dict[str, Any] = {"op": operation.op}
    document |= {"amount": tag_number(operation.amount)} if operation.op == "consume" else {}
    return document | ({"then": _operation_to_json(operation.then)} if operation.then else {})


def _operation_from_json(document: dict[str, Any]) -> Operation:
    if document["op"] == "consume" and "amount" not in document:
        raise ValueError("consume needs an amount")
    then = _operation_from_json(document["then"]) if "then" in document else None
    return Operation(document["op"], untag_number(document.get("amount", 0)), then)
