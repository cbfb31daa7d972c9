"""Was the flow let in, or refused, as it should have been?"""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_flowbudget._kinds.steps.observation import Observation
from pytest_flowbudget._kinds.steps.scenario import Scenario
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.headers import LEFT_OPEN, NO_HEADER
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief, counted

_SYNTAX, _PRICE = "budget_syntax_invalid", "budget_missing_price"


class Preflight:
    def __init__(self, scenario: Scenario, observation: Observation, prices: PriceTable) -> None:
        run = observation.run
        self._observation = observation
        self._prices = prices
        self._flaw = run.flaw
        self.unpriced = scenario.unpriced_models(run, prices)
        named = {run.model, scenario.default_model, *(step.model for step in run.steps)}
        self._may_refuse = {model for model in named if model is not None and model not in prices}
        self.is_left_open = self._flaw == LEFT_OPEN or any(
            step.type != "deterministic" and scenario.model_of(run, step) is None
            for step in run.steps
        )
        self.refusals: list[Mapping[str, Any]] = list(observation.refusals)
        ending = observation.refusal
        if isinstance(ending, Mapping) and ending.get("kind") in (_SYNTAX, _PRICE):
            self.refusals.append(ending)

    @property
    def due(self) -> str | None:
        """The requirement under which the flow must be refused, if it must."""
        if self._flaw in ("header.invalid", "header.values"):
            return self._flaw
        return "preflight.missing_price" if self.unpriced else None

    def findings(self) -> Iterator[Finding]:
        """For a flow that was refused, or had to be."""
        wrong = [refusal for refusal in self.refusals if not self._is_warranted(refusal)]
        kinds = {refusal.get("kind") for refusal in self.refusals if refusal not in wrong}
        answered = _PRICE in kinds and self.unpriced or _SYNTAX in kinds
        misread = [refusal for refusal in wrong if refusal.get("kind") == _SYNTAX]
        if misread:
            yield self._wrongly_refused(misread[0])
        elif self.due and not answered and (wrong or not kinds or self.unpriced):
            yield self._not_refused(self.due)
        elif wrong:
            yield self._wrongly_refused(wrong[0])
        else:
            yield from self._work_before_the_refusal()

    def _is_warranted(self, refusal: Mapping[str, Any]) -> bool:
        if refusal.get("kind") == _PRICE:
            return isinstance(refusal.get("model"), str) and refusal["model"] in self._may_refuse
        return refusal.get("kind") == _SYNTAX and self._flaw is not None

    def _not_refused(self, requirement: str) -> Finding:
        instead = f"it made {counted(len(self._observation.performed), 'attempt')}"
        if self.refusals:
            instead = f"the refusal was {brief(dict(self.refusals[0]))}"
        if requirement.startswith("header."):
            return Finding(requirement, Symptom.PLAIN, f"expected {_SYNTAX}, but {instead}")
        message = f"expected {_PRICE} for {brief(self.unpriced[0])}, but {instead}"
        return Finding(requirement, Symptom.RAN_UNPRICED, message)

    def _wrongly_refused(self, refusal: Mapping[str, Any]) -> Finding:
        run, kind, model = self._observation.run, refusal.get("kind"), refusal.get("model")
        message = f"nothing called for the refusal {brief(dict(refusal))}"
        if kind == _PRICE:
            priced = isinstance(model, str) and model in self._prices
            requirement = "price.models" if priced else "preflight.missing_price"
            return Finding(requirement, Symptom.PLAIN, message)
        if self._flaw or self.due and kind != _SYNTAX:
            return Finding(self._flaw or "preflight.missing_price", Symptom.PLAIN, message)
        if run.header is NO_HEADER:
            return Finding("spend.ungated", Symptom.PLAIN, message)
        return Finding(run.header_requirement, Symptom.REFUSED_A_RIGHT_HEADER, message)

    def _work_before_the_refusal(self) -> Iterator[Finding]:
        observation = self._observation
        steps = [e for e in observation.journal if e["type"] in ("step.spawned", "step.completed")]
        for happened, what in (
            (observation.performed, f"it made {counted(len(observation.performed), 'attempt')}"),
            (observation.probes, f"it probed {brief(observation.probes)}"),
            (steps, "its journal has a step"),
        ):
            if happened:
                message = f"refused with {self.refusals[0]['kind']}, but {what}"
                yield Finding("preflight.first", Symptom.PLAIN, message)
                return
