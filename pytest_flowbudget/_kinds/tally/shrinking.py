"""Playing a tally scenario, and finding the smallest one that goes wrong in the same way."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pytest_flowbudget._harness.shrinking import cuts, shrink
from pytest_flowbudget._harness.supervisor import Supervisor
from pytest_flowbudget._kinds.tally.model import Model, models
from pytest_flowbudget._kinds.tally.scenario import Operation, TallyScenario, consume, listen
from pytest_flowbudget._kinds.tally.session import Aspect, Mismatch, TallySession
from pytest_flowbudget._kinds.tally.subject import TallyDriver
from pytest_flowbudget._values.errors import Crash

_PLAIN_MAX = 100


@dataclass(frozen=True)
class TallyCase:
    """The scenario ends with the operation after which the tally was wrong."""

    scenario: TallyScenario
    mismatch: Mismatch
    hung_or_exited: bool = False

    @property
    def aspect(self) -> Aspect:
        return self.mismatch.aspect

    @property
    def op(self) -> str:
        return self.scenario.operations[-1].op if self.scenario.operations else "create"

    @property
    def model(self) -> Model:
        return list(models(self.scenario))[-1][1]

    @property
    def renewal(self) -> str | None:
        """The operation that should have made the wrong signal, or that replaced it."""
        signal = self.mismatch.signal
        if signal is None:
            return None
        return signal.born_of if self.aspect is Aspect.NEW_SIGNAL else signal.replaced_by


def play(supervisor: Supervisor, scenario: TallyScenario) -> TallyCase | None:
    begun: list[Operation] = []
    try:
        with supervisor.scenario() as call:
            driver = TallyDriver(supervisor.implementation, call)
            with driver.exits:
                session = TallySession(driver, scenario)
                for operation in scenario.operations:
                    begun.append(operation)
                    session.apply(operation)
                session.compare()
    except Mismatch as mismatch:
        return TallyCase(replace(scenario, operations=tuple(begun)), mismatch)
    except Crash as crash:
        return crashed(replace(scenario, operations=tuple(begun)), crash)
    return None


def crashed(scenario: TallyScenario, crash: Crash) -> TallyCase:
    return TallyCase(scenario, Mismatch(Aspect.CRASH, crash.message), crash.hung_or_exited)


def smallest_case(supervisor: Supervisor, case: TallyCase) -> TallyCase:
    has_hung = case.hung_or_exited

    def attempt(scenario: TallyScenario) -> TallyCase | None:
        """A hang is another fault, and ends the search: each would cost a time-out."""
        nonlocal has_hung
        again = None if has_hung else supervisor.again_if_paused(lambda: play(supervisor, scenario))
        has_hung |= bool(again and again.hung_or_exited)
        return None if has_hung else again

    def still_failing(scenario: TallyScenario) -> TallyCase | None:
        again = attempt(scenario)
        return again if again and again.aspect is case.aspect else None

    if not case.scenario.watch:  # Watched, it may go wrong sooner, and so more plainly.
        case = attempt(replace(case.scenario, watch=True)) or case
    smallest = shrink(case, _simpler, still_failing)
    operations = smallest.scenario.operations
    if smallest.scenario.has_reactions:
        # What a listener does may only disguise a fault that shows in another way without it.
        plain = tuple(listen() if operation.then else operation for operation in operations)
        if undisguised := attempt(replace(smallest.scenario, operations=plain)):
            return smallest_case(supervisor, undisguised)
    return smallest


def _simpler(case: TallyCase) -> Iterator[TallyScenario]:
    scenario = case.scenario
    operations = scenario.operations
    if len(merged := tuple(_with_charges_merged(operations))) < len(operations):
        yield replace(scenario, operations=merged)
    for cut in cuts(len(operations)):
        yield replace(scenario, operations=operations[: cut.start] + operations[cut.stop :])
    if scenario.parent:
        kept = tuple(operation for operation in operations if operation.op != "abort_parent")
        yield replace(scenario, parent=None, operations=kept)
    if scenario.scope:
        yield replace(scenario, scope=None)
    if not scenario.watch:
        yield replace(scenario, watch=True)
    for index in range(len(operations)):
        for stop, plainer in _plainer(scenario, index):
            yield replace(scenario, operations=(*operations[:index], *plainer, *operations[stop:]))
    if scenario.max != _PLAIN_MAX:
        yield _rescaled(scenario)


def _with_charges_merged(operations: tuple[Operation, ...]) -> Iterator[Operation]:
    for are_charges, group in itertools.groupby(operations, _is_good_charge):
        run = list(group)
        yield from [consume(sum(each.amount for each in run))] if are_charges else run


def _is_good_charge(operation: Operation) -> bool:
    return operation.op == "consume" and not operation.is_bad_charge


def _plainer(scenario: TallyScenario, index: int) -> Iterator[tuple[int, list[Operation]]]:
    """What could stand in for the operations from this one up to some other."""
    operation, following = scenario.operations[index], scenario.operations[index + 1 :]
    # Both add a listener, which may be all it takes.
    if operation.then or operation.op == "combine":
        yield index + 1, [listen()]
    if operation.then:  # The same call, made from outside the listener.
        for wait in range(len(following), 0, -1):
            yield index + 1 + wait, [*following[:wait], operation.then]
    if operation.is_bad_charge:
        yield index + 1, [consume(0)]
    elif operation.op == "consume":
        if following and _is_good_charge(following[0]):
            yield index + 2, [consume(operation.amount + following[0].amount)]
        if operation.amount > scenario.max > 0:
            yield index + 1, [consume(scenario.max)]
        if 0 < operation.amount < scenario.max and following:
            yield index + 2, [consume(scenario.max)]


def _rescaled(scenario: TallyScenario) -> TallyScenario:
    def rescaled(operation: Operation) -> Operation:
        if not _is_good_charge(operation):
            return operation
        if not scenario.max:  # A charge of nothing reached that ceiling, and any other passed it.
            return consume(2 * _PLAIN_MAX if operation.amount else _PLAIN_MAX)
        return consume(round(operation.amount / scenario.max * _PLAIN_MAX))

    return replace(scenario, max=_PLAIN_MAX, operations=tuple(map(rescaled, scenario.operations)))
