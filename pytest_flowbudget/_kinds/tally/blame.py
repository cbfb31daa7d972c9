"""Which requirement a tally broke, told from what its smallest failing scenario still needs."""

from dataclasses import replace

from pytest_flowbudget._kinds.tally.model import EXHAUSTION, PARENT, models
from pytest_flowbudget._kinds.tally.scenario import TallyScenario, to_json
from pytest_flowbudget._kinds.tally.shrinking import TallyCase
from pytest_flowbudget._values.failure import Failure
from pytest_flowbudget._values.text import columns

_BY_ASPECT = {
    "id": "tally.identity",
    "max": "tally.identity",
    "own reason": "tally.identity",
    "sameness": "tally.parent",
    "parent": "tally.parent",
    "stale view": "tally.ceiling",
}
_OWNER = {"start": "tally.cumulative", "clear": "tally.clear"}


def failure(case: TallyCase) -> Failure:
    named = [_requirement(case)]
    if named[0] in ("tally.parent", "tally.clear"):
        named += _directly_broken_rule(case, named[0])
    return Failure(tuple(dict.fromkeys(named)), story(case), to_json(case.scenario))


def symptom(case: TallyCase) -> str:
    """The rule that was seen broken, with no experiment to tell why."""
    aspect, signal = case.mismatch.aspect, case.mismatch.signal
    if only_advised := _beyond_the_musts(case.scenario):
        return only_advised
    if signal and signal.sources:
        return "tally.compose"
    if aspect == "renewal" and signal:
        return _OWNER[signal.born_of]
    if aspect == "reason" or signal and signal.reasons == {PARENT}:
        return "tally.parent"
    last = next((operation.op for operation in case.scenario.operations[-1:]), "create")
    return _BY_ASPECT.get(aspect) or _OWNER.get(last, "tally.ceiling")


def hang_control(scenario: TallyScenario) -> tuple[str, TallyScenario | None]:
    """What is broken if the scenario hangs, but not the same one without its likely cause."""
    operations = scenario.operations
    if _beyond_the_musts(scenario) == "tally.bad_charge":
        good = tuple(operation for operation in operations if not operation.is_bad_charge)
        return "tally.bad_charge", replace(scenario, operations=good)
    # Unwatched, a tally has no listeners. Those of the kit's that do not call back read the total.
    unheard = tuple(each for each in operations if each.op not in ("listen", "combine"))
    control = replace(scenario, operations=unheard, watch=False)
    fires = any(model.signal.must_fire for _, model in models(scenario))
    return _beyond_the_musts(scenario) or "tally.ceiling", control if fires else None


def _beyond_the_musts(scenario: TallyScenario) -> str | None:
    if any(operation.is_bad_charge for operation in scenario.operations):
        return "tally.bad_charge"
    return "tally.reentrant" if any(operation.then for operation in scenario.operations) else None


def _directly_broken_rule(case: TallyCase, circumstance: str) -> list[str]:
    """A parent or a clear() may be only the circumstance in which another rule is broken."""
    aspect, signal = case.mismatch.aspect, case.mismatch.signal
    op = next((last.op for last in case.scenario.operations[-1:]), "create")
    if aspect == "repeat":
        return ["tally.ceiling"]
    if op == "consume" and circumstance == "tally.clear":  # "The ceiling can be reached again."
        return []
    if aspect in ("consumed", "exhausted", "remaining"):
        return {
            "consume": ["tally.ceiling"],
            "start": ["tally.cumulative"],
            "clear": ["tally.clear"],
        }.get(op, [])
    if aspect == "unfired" and signal and signal.reasons == {EXHAUSTION}:
        return {"consume": ["tally.ceiling"], "start": ["tally.rearm"]}.get(op, [])
    return ["tally.clear"] if aspect in ("fired", "renewal") and op == "clear" else []


def _requirement(case: TallyCase) -> str:
    scenario, aspect, signal = case.scenario, case.mismatch.aspect, case.mismatch.signal
    if only_advised := _beyond_the_musts(scenario):
        return only_advised
    if scenario.scope:
        return "tally.token_scope"
    if scenario.uses("combine"):
        return "tally.compose"
    if aspect in _BY_ASPECT and not (aspect == "own reason" and scenario.uses("abort_parent")):
        return _BY_ASPECT[aspect]
    if scenario.parent:
        return "tally.parent"
    if aspect == "renewal" and signal:
        return _OWNER[signal.born_of]
    if signal and signal.replaced_by:
        return _OWNER[signal.replaced_by]
    return _by_the_last_operation(case)


def _by_the_last_operation(case: TallyCase) -> str:
    scenario, aspect = case.scenario, case.mismatch.aspect
    *_, (last, model) = models(scenario)
    op = last.op if last else "create"
    of_the_total = aspect in ("consumed", "remaining")
    if not of_the_total and (scenario.max == 0 or op == "start" and model.exhausted):
        return "tally.rearm"
    if scenario.uses("clear"):
        return "tally.clear"
    past_the_ceiling = model.consumed > model.max
    if aspect == "remaining" or of_the_total and (past_the_ceiling or scenario.uses("start")):
        return "tally.cumulative"
    return "tally.cumulative" if op == "start" else "tally.ceiling"


def story(case: TallyCase) -> str:
    scenario = case.scenario
    options = [f"max={scenario.max}"]
    options += [f"scope={scenario.scope!r}"] if scenario.scope not in (None, "default") else []
    options += [f"signal=<{scenario.parent} parent>"] if scenario.parent else []
    factory = "create_token_budget" if scenario.scope else "create_budget"
    reacts = any(operation.then for operation in scenario.operations)
    rows = [
        [f"{number}.", str(operation), "" if reacts else f"(should be at {model.consumed})"]
        for number, (operation, model) in enumerate(models(scenario))
        if operation
    ]
    unread = [] if scenario.watch else ["(nothing is read from the tally until here)"]
    lines = [f"{factory}({', '.join(options)})", *columns(rows, left=3), *unread]
    return "\n".join([*lines, str(case.mismatch)])
