"""Does the journal say what the ledger saw?"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._kinds.steps.account import RunTotals
from pytest_flowbudget._kinds.steps.observation import Observation
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.amounts import Amounts, Span, total_of
from pytest_flowbudget._values.entries import (
    SPEND_FIELDS,
    amounts_of,
    is_new_verb,
    is_right_cost,
    show_field,
    spend_flaw,
)
from pytest_flowbudget._values.text import brief, counted

_Entry = dict[str, Any]
_OWN_PRICES_HINT = "\nIf the implementation has its own prices, declare them as `prices`."
_REQUIREMENT_OF_FIELD = dict(
    zip(
        SPEND_FIELDS,
        ("spend.tokens", "spend.tokens", "spend.dollars", "spend.wallclock"),
        strict=True,
    )
)


def verb_findings(observation: Observation) -> Iterator[Finding]:
    for entry_type in dict.fromkeys(entry["type"] for entry in observation.journal):
        if is_new_verb(entry_type):
            message = f"the journal has an entry of type {brief(entry_type)}"
            yield Finding("journal.no_new_verb", Symptom.PLAIN, message)


def order_findings(observation: Observation) -> Iterator[Finding]:
    if problem := _order_problem(observation):
        yield Finding("journal.order", Symptom.PLAIN, problem, len(observation.performed))


def _order_problem(observation: Observation) -> str | None:
    verbs = ("step.spawned", "step.completed", "run.completed")
    entries = [entry for entry in observation.journal if entry["type"] in verbs]
    if observation.reason is not None and entries[-1]["type"] != "run.completed":
        return f"{entries[-1]['type']} comes after the last run.completed"
    events = [entry for entry in entries if entry["type"] != "run.completed"]
    ran = [
        (step_id, len(list(attempts)))
        for step_id, attempts in itertools.groupby(done.step.id for done in observation.performed)
    ]
    told = [
        (step_id, "".join("S" if entry["type"] == "step.spawned" else "C" for entry in group))
        for step_id, group in itertools.groupby(events, lambda entry: entry.get("id"))
    ]
    if [step_id for step_id, _ in told] != [step_id for step_id, _ in ran]:
        return (
            f"the steps that ran are {brief([step_id for step_id, _ in ran])}, but the journal's "
            f"entries are for {brief([step_id for step_id, _ in told])}"
        )
    for (step_id, attempts), (_, shape) in zip(ran, told, strict=True):
        summed = ["S" * spawns + "C" for spawns in range(1, attempts + 1)]
        if shape not in ("SC" * attempts, "S" + "C" * attempts, *summed):
            words = ", ".join("spawned" if letter == "S" else "completed" for letter in shape)
            return f"{step_id} made {counted(attempts, 'attempt')}, but its entries are: {words}"
    return None


def spend_findings(statement: RunTotals, implementation: Implementation) -> Iterator[Finding]:
    observation = statement.observation
    positions: dict[str, list[int]] = defaultdict(list)
    for position, done in enumerate(observation.performed):
        positions[done.step.id].append(position)
    completions: dict[str, list[_Entry]] = defaultdict(list)
    for entry in observation.journal:
        if entry["type"] == "step.completed":
            completions[str(entry.get("id"))].append(entry)
    for step_id, attempts in positions.items():
        entries = completions[step_id]
        if len(entries) == len(attempts):
            for position, entry in zip(attempts, entries, strict=True):
                yield from _entry_findings(statement, implementation, [position], [entry])
        else:
            yield from _entry_findings(statement, implementation, attempts, entries)


def _entry_findings(
    statement: RunTotals,
    implementation: Implementation,
    positions: list[int],
    entries: list[_Entry],
) -> Iterator[Finding]:
    """Compare the sum of some entries with the sum of the attempts that they stand for."""
    last = statement.observation.performed[positions[-1]]
    wrong = functools.partial(
        Finding, symptom=Symptom.WRONG_ENTRY, attempts=positions[-1] + 1, step=last.step.id
    )
    if not entries:
        yield wrong("journal.order", message="ran, but has no step.completed", too_low=True)
        return
    status = "success" if last.attempt.ok else "failed"
    if entries[-1].get("status") not in (None, status):
        message = f"its status is {brief(entries[-1]['status'])}, not {status!r}"
        yield wrong("journal.order", message=message, part="status")
    for flaw in filter(None, (spend_flaw(entry.get("spend")) for entry in entries)):
        yield wrong("spend.present", message=f"its step.completed {flaw}", too_low=True)
        return
    truth = functools.reduce(Span.plus, (statement.costs[position] for position in positions))
    dollars = sum(float(entry["spend"]["dollars"]) for entry in entries)
    claimed = total_of(amounts_of(entry["spend"]) for entry in entries)
    for field in _wrong_fields(implementation, last.model, truth, claimed, dollars):
        index = SPEND_FIELDS.index(field)
        least = truth.least[index]
        requirement = _REQUIREMENT_OF_FIELD[field]
        is_timed = field == "wallclock_ms"
        at_least = "at least " if is_timed and truth.most[index] > least else ""
        message = (
            f"its {field} is {show_field(field, claimed[index])}, "
            f"but should be {at_least}{show_field(field, least or truth.most[index])}"
        )
        if last.model is None and not is_timed:
            requirement = "spend.deterministic"
        elif field == "dollars" and not implementation.has_own_prices:
            message += _OWN_PRICES_HINT
        yield wrong(requirement, message=message, part=field, too_low=claimed[index] < least)


def _wrong_fields(
    implementation: Implementation, model: str | None, truth: Span, claimed: Amounts, dollars: float
) -> Iterator[str]:
    if claimed.tokens_input != truth.least.tokens_input:
        yield "tokens_input"
    if claimed.tokens_output != truth.least.tokens_output:
        yield "tokens_output"
    costs = [(truth.least.microdollars, truth.most.microdollars)]
    if model:  # The right price for the wrong tokens is one fault, not two.
        costs.append(
            implementation.prices.cost_microdollars(
                model, claimed.tokens_input, claimed.tokens_output
            )
        )
    if implementation.supports("pricing") and not any(is_right_cost(dollars, *c) for c in costs):
        yield "dollars"
    too_long = implementation.supports("clock") and claimed.wallclock_ms > truth.most.wallclock_ms
    if too_long or claimed.wallclock_ms < truth.least.wallclock_ms:
        yield "wallclock_ms"
