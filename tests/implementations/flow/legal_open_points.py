"""Flow engines that take each side of the points that the contracts leave open."""

import re
from dataclasses import replace
from decimal import Decimal

from ..meter import Spend, exact, to_microdollars
from .engine import BadHeader, Engine


class PlainEngine(Engine):
    """Takes the base engine's side of every open point."""

    legal = True


class LastStepCrossingIsRefused(Engine):
    """Ends in `budget_exceeded` when the last step crosses."""

    legal = True

    def run_steps(self):
        reason = super().run_steps()
        return "budget_exceeded" if reason == "success" and self.exceeded() else reason


class FailedCrossingIsRefused(Engine):
    """Ends in `budget_exceeded` when a step's last attempt fails and crosses."""

    legal = True

    def run_steps(self):
        reason = super().run_steps()
        return "budget_exceeded" if reason == "step_failed" and self.exceeded() else reason


class SummedAttempts(Engine):
    """Writes a spawn for each attempt, and one completion for each step, with the sum."""

    legal = True

    def run_step(self, step):
        self.last_attempt, self.step_total = None, Spend()
        reason = super().run_step(step)
        if self.last_attempt:
            super().note_completion(self.last_attempt, self.step_total)
        return reason

    def note_completion(self, attempt, spend):
        self.last_attempt = attempt
        self.step_total += spend


class SummedAttemptsOneSpawn(SummedAttempts):
    """Writes one spawn and one summed completion for each step."""

    legal = True

    def note_spawn(self, step, number):
        if number == 1:
            super().note_spawn(step, number)


class PriceRefusalWins(Engine):
    """Reports only the unpriced model when the header is bad too."""

    legal = True

    def preflight(self):
        return self.price_refusals() or self.header_refusals()


class BothRefusals(Engine):
    """Reports a bad header and an unpriced model together."""

    legal = True

    def preflight(self):
        return self.price_refusals() + self.header_refusals()


class OnlyFirstUnpricedModel(Engine):
    """Names only the first of several unpriced models."""

    legal = True

    def price_refusals(self):
        return super().price_refusals()[:1]


class OnlyLastUnpricedModel(Engine):
    """Names only the last of several unpriced models."""

    legal = True

    def price_refusals(self):
        return super().price_refusals()[-1:]


class RefusesUnusedModels(Engine):
    """Refuses an unpriced flow model or project default that no step uses."""

    legal = True

    def models_to_price(self):
        named = [*self.models_used(), self.flow.get("model"), self.world.default_model]
        return list(dict.fromkeys(filter(None, named)))


class JournalsAPreflightRefusal(Engine):
    """Writes entries, none of them a step's, for a run that is refused at preflight."""

    legal = True

    def note_refused(self, refusals):
        self.note_start()
        self.write("run.rejected", kinds=[refusal["kind"] for refusal in refusals])


class StepCountsOnItsFirstDay(Engine):
    """Counts a step that spans midnight on the day that it started."""

    legal = True

    def booking_time(self, spend):
        return self.now_ms() - spend.wallclock_ms


class OtherHeadersDoNotCount(Engine):
    """Leaves the day's earlier runs out if they had another header."""

    legal = True

    def counts(self, charge):
        return super().counts(charge) and charge.limit == repr(self.limit)


class LenientOnOpenValues(Engine):
    """Takes null as absent, any number of decimals, "1.5h", and a step with no model as free."""

    legal = True
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]+)?)/(run|day)")

    def has_header(self):
        return self.flow.get("budget") is not None

    def read_object(self, header):
        nulls = {key for key in self.header_keys if header.get(key) is None}
        return super().read_object({key: header[key] for key in header if key not in nulls})

    def read_dollars(self, value):
        return to_microdollars(self.read_number(value))

    def read_wallclock(self, value):
        match = isinstance(value, str) and re.fullmatch(r"([0-9]+\.[0-9]+)(ms|s|m|h)", value)
        if match:
            return int(exact(match[1]) * self.units_ms[match[2]])
        return super().read_wallclock(value)

    def price(self, model):
        return (0, 0) if model == "(none)" else super().price(model)


class StrictOnOpenValues(Engine):
    """Refuses 1000.0 tokens, and the wallclock unit "d"."""

    legal = True
    units_ms = {unit: ms for unit, ms in Engine.units_ms.items() if unit != "d"}

    def read_tokens(self, value):
        if isinstance(value, float):
            raise BadHeader("tokens is not an integer")
        return super().read_tokens(value)


class CountsTimeBetweenSteps(Engine):
    """Holds all the time since the run began against the wallclock limit."""

    legal = True

    def totals(self):
        if self.limit.wallclock_ms is None:
            return super().totals()
        return replace(super().totals(), wallclock_ms=self.now_ms() - self.opened_ms)


class ReadsNearMissesAsMeant(Engine):
    """Reads "$1,000/day", "$20 / day", "$20/Day", "$.50/run", "$1e3/run" and padded headers."""

    legal = True
    near_miss = re.compile(
        r"\s*\$([0-9]{1,3}(?:,[0-9]{3})+|[0-9]*\.[0-9]+|[0-9]+(?:e[0-9])?) */ *((?i:run|day))\s*"
    )

    def read_shorthand(self, text):
        if match := self.near_miss.fullmatch(text):
            text = f"${Decimal(match[1].replace(',', '')):f}/{match[2].lower()}"
        return super().read_shorthand(text)


class OppositeOnEveryOpenPoint(
    LastStepCrossingIsRefused,
    FailedCrossingIsRefused,
    SummedAttemptsOneSpawn,
    BothRefusals,
    RefusesUnusedModels,
    OtherHeadersDoNotCount,
    StepCountsOnItsFirstDay,
    CountsTimeBetweenSteps,
    ReadsNearMissesAsMeant,
):
    """Takes the other side of many open points at once."""

    legal = True


class OneRefusalForEachUnpricedStep(Engine):
    """Refuses each step that has no price, last first, so a model can be named twice."""

    legal = True

    def price_refusals(self):
        return [
            self.missing_price(model) | {"step": step["id"]}
            for step in reversed(self.flow["steps"])
            if (model := self.model_of(step)) and self.price(model) is None
        ]


class PreflightRefusalCompletesTheRun(Engine):
    """Journals a preflight refusal as a lone `run.completed` that carries it."""

    legal = True

    def note_refused(self, refusals):
        self.write("run.completed", completionReason=refusals[0]["kind"], refusal=refusals[0])


class OpenPointsDependOnTheStepType(Engine):
    """Sums an agent's attempts in one entry, and refuses after a last llm step that crosses."""

    legal = True

    def run_step(self, step):
        self.held = []
        reason = super().run_step(step)
        if self.held:
            super().note_completion(self.held[-1][0], sum((s for _, s in self.held), Spend()))
        if step is self.flow["steps"][-1] and step["type"] == "llm" and self.exceeded():
            return "budget_exceeded"
        return reason

    def note_completion(self, attempt, spend):
        if attempt.step["type"] == "agent":
            self.held.append((attempt, spend))
        else:
            super().note_completion(attempt, spend)


class EngineThatForgivesSpaces(Engine):
    legal = "takes null as no header, trims the shorthand, and refuses a last step only by tokens"

    def has_header(self):
        return self.flow.get("budget") is not None

    def read_shorthand(self, text):
        return super().read_shorthand(re.sub(r" */ *", "/", text.strip()).replace("/Day", "/day"))

    def finish(self, reason):
        over = self.limit.tokens is not None and self.passed("tokens")
        super().finish("budget_exceeded" if over else reason)
