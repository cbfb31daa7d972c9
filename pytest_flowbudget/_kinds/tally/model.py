"""What a tally must do. The model shares no logic with the reference."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario

EXHAUSTION, PARENT, CANCEL, DEADLINE = "exhaustion", "parent", "cancel", "deadline"


@dataclass(eq=False)
class ModelSignal:
    """`reasons` are those it may have. It may be unfired unless `must_fire`."""

    born_of: str
    reasons: set[str] = field(default_factory=set)
    must_fire: bool = False
    total_at_firing: float | None = None
    replaced_by: str | None = None
    sources: list["ModelSignal"] = field(default_factory=list)

    def fire(self, reason: str) -> None:
        if not self.must_fire:
            self.reasons.add(reason)
            self.must_fire = True

    def may_fire(self, reason: str) -> None:
        if not self.must_fire:
            self.reasons.add(reason)

    def settle(self, reason: str | None) -> None:
        """The implementation has shown which way it went where the contract is open."""
        self.reasons, self.must_fire = ({reason}, True) if reason else (set(), False)


class Model:
    def __init__(self, ceiling: float, parent_has_aborted: bool) -> None:
        self.max = ceiling
        self.consumed: float = 0
        self.parent_has_aborted = parent_has_aborted
        self.signals: list[ModelSignal] = []
        self.outside = {CANCEL: ModelSignal(CANCEL), DEADLINE: ModelSignal(DEADLINE)}
        self.combinations: list[ModelSignal] = []
        self._renew("create")

    @property
    def signal(self) -> ModelSignal:
        return self.signals[-1]

    @property
    def exhausted(self) -> bool:
        return self.consumed >= self.max

    @property
    def remaining(self) -> float:
        return max(self.max - self.consumed, 0)

    def apply(self, operation: Operation) -> None:
        if operation.is_bad_charge:
            if self.exhausted:
                self.signal.may_fire(EXHAUSTION)
        elif operation.op == "consume":
            self._consume(operation.amount)
        elif operation.op in ("start", "clear"):
            self.consumed = 0 if operation.op == "clear" else self.consumed
            self.signal.replaced_by = operation.op
            self._renew(operation.op)
        elif operation.op == "abort_parent":
            self._abort_parent()
        elif operation.op == "combine":
            sources = [self.signal, *self.outside.values()]
            self.combinations.append(ModelSignal("combine", sources=sources))
        elif operation.op in self.outside:
            self.outside[operation.op].fire(operation.op)

    def follow_sources(self, combination: ModelSignal) -> None:
        """Sources that fired within one operation, or before it was made, are all 'the first'."""
        if not combination.must_fire:
            combination.reasons = {r for source in combination.sources for r in source.reasons}
            combination.must_fire = any(source.must_fire for source in combination.sources)

    def _consume(self, amount: float) -> None:
        self.consumed += amount
        if self.exhausted and not self.signal.must_fire:
            self.signal.total_at_firing = self.consumed
            self.signal.fire(EXHAUSTION)

    def _abort_parent(self) -> None:
        if not self.parent_has_aborted:
            self.parent_has_aborted = True
            self.signal.fire(PARENT)
            for replaced in self.signals[:-1]:
                replaced.may_fire(PARENT)

    def _renew(self, op: str) -> None:
        signal = ModelSignal(op)
        self.signals.append(signal)
        if self.exhausted:
            signal.may_fire(EXHAUSTION)
        if self.parent_has_aborted:
            signal.fire(PARENT)
        elif self.exhausted and op == "start":
            signal.fire(EXHAUSTION)


def models(scenario: TallyScenario) -> Iterator[tuple[Operation | None, Model]]:
    """One model, after its creation and after each operation. Listeners do nothing to it."""
    model = Model(scenario.max, scenario.parent == "aborted")
    yield None, model
    for operation in scenario.operations:
        model.apply(operation)
        yield operation, model
