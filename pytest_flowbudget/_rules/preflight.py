"""Was the flow let in, or refused, as it should have been?"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from pytest_flowbudget._rules.events import (
    AttemptStarted,
    Event,
    ModelProbed,
    Refused,
    RunEnded,
    SpendBooked,
)
from pytest_flowbudget._rules.finding import Finding, Symptom
from pytest_flowbudget._values.headers import NO_HEADER, header_requirement, read_header
from pytest_flowbudget._values.prices import PriceTable
from pytest_flowbudget._values.text import brief, counted

_SYNTAX, _PRICE = "budget_syntax_invalid", "budget_missing_price"
# The flaws for which a header must be refused. With any other it may run.
REFUSED_FLAWS = ("header.invalid", "header.values")


class Preflight:
    """`used` are the models of the flow's steps; `named` has its own and the default too."""

    def __init__(
        self, header: object, used: Iterable[str], named: Collection[str], prices: PriceTable
    ) -> None:
        self._header, self._flaw = header, read_header(header).flaw
        self._priced = {model for model in named if model in prices}
        self.unpriced = [model for model in used if model not in prices]
        self._may_refuse = {model for model in named if model not in prices}
        self.refusals: list[Mapping[str, Any]] = []
        self._attempts = 0
        self._probes: list[str] = []
        self._has_a_step = False

    def note_seen(self, event: Event) -> None:
        if isinstance(event, AttemptStarted):
            self._attempts += 1
        elif isinstance(event, ModelProbed):
            self._probes.append(event.model)

    def note_claimed(self, event: Event) -> None:
        refusal = event.refusal if isinstance(event, Refused | RunEnded) else None
        if isinstance(event, AttemptStarted | SpendBooked):
            self._has_a_step = True
        elif isinstance(refusal, Mapping) and (
            isinstance(event, Refused) or refusal.get("kind") in (_SYNTAX, _PRICE)
        ):
            self.refusals.append(refusal)

    @property
    def due(self) -> str | None:
        """The requirement under which the flow must be refused, if it must."""
        if self._flaw in REFUSED_FLAWS:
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
        instead = f"it made {counted(self._attempts, 'attempt')}"
        if self.refusals:
            instead = f"the refusal was {brief(dict(self.refusals[0]))}"
        if requirement.startswith("header."):
            return Finding(requirement, Symptom.PLAIN, f"expected {_SYNTAX}, but {instead}")
        message = f"expected {_PRICE} for {brief(self.unpriced[0])}, but {instead}"
        return Finding(requirement, Symptom.RAN_UNPRICED, message)

    def _wrongly_refused(self, refusal: Mapping[str, Any]) -> Finding:
        kind, model = refusal.get("kind"), refusal.get("model")
        message = f"nothing called for the refusal {brief(dict(refusal))}"
        if kind == _PRICE:
            priced = isinstance(model, str) and model in self._priced
            requirement = "price.models" if priced else "preflight.missing_price"
            return Finding(requirement, Symptom.PLAIN, message)
        if self._flaw or self.due and kind != _SYNTAX:
            return Finding(self._flaw or "preflight.missing_price", Symptom.PLAIN, message)
        if self._header is NO_HEADER:
            return Finding("spend.ungated", Symptom.PLAIN, message)
        return Finding(header_requirement(self._header), Symptom.REFUSED_A_RIGHT_HEADER, message)

    def _work_before_the_refusal(self) -> Iterator[Finding]:
        for happened, what in (
            (self._attempts, f"it made {counted(self._attempts, 'attempt')}"),
            (self._probes, f"it probed {brief(self._probes)}"),
            (self._has_a_step, "its journal has a step"),
        ):
            if happened:
                message = f"refused with {self.refusals[0]['kind']}, but {what}"
                yield Finding("preflight.first", Symptom.PLAIN, message)
                return
