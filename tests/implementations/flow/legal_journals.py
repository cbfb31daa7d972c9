"""Flow engines whose journals are unusual, and allowed."""

import json
import math
from decimal import Decimal

from .bases import OneEntryForEachStep
from .engine import Engine


class MinimalJournal(Engine):
    """Writes only the entries and fields that are owed."""

    legal = True
    owed = frozenset({"id", "spend", "completionReason", "refusal"})

    def write(self, entry_type, **fields):
        if entry_type != "run.started":
            owed = {name: value for name, value in fields.items() if name in self.owed}
            self.journal.append({"type": entry_type} | owed)

    def header_refusals(self):
        return [{"kind": refusal["kind"]} for refusal in super().header_refusals()]

    def missing_price(self, model):
        return {"kind": "budget_missing_price", "model": model}

    def refusal(self):
        full = super().refusal()
        crossed = [name.removeprefix("micro") for name in self.dimensions() if self.passed(name)]
        totals = {
            name: amount
            for name, amount in full["totals"].items()
            if name.startswith(tuple(crossed))
        }
        limit = {name: full["limit"][name] for name in crossed}
        return {"kind": "budget_exceeded", "totals": totals, "limit": limit}


class TalkativeJournal(Engine):
    """Adds fields everywhere, and other entry types before, between and after the owed ones."""

    legal = True

    def write(self, entry_type, **fields):
        super().write("run.suspended")
        super().write(entry_type, worker="w1", **fields)
        super().write("step.logged", id=fields.get("id"), text="the budget and the spend")

    def spend_fields(self, spend):
        return super().spend_fields(spend) | {"currency": "USD", "tokens_cached": 0}

    def missing_price(self, model):
        return super().missing_price(model) | {"hint": "add a row to the table"}

    def refusal(self):
        return super().refusal() | {"retryable": False}


class SeveralCompletions(Engine):
    """Writes a provisional `run.completed` before the one that gives the outcome."""

    legal = True

    def finish(self, reason):
        super().finish("success")
        super().finish(reason)


class DollarsWithFloatNoise(Engine):
    """Gates exactly, but writes every amount of dollars one float step too high."""

    legal = True

    def spend_fields(self, spend):
        fields = super().spend_fields(spend)
        dollars = fields["dollars"]
        return fields | {"dollars": dollars and math.nextafter(dollars, math.inf)}


class DollarsAsDecimals(Engine):
    """Writes a spend's dollars as a Decimal with six places."""

    legal = True

    def spend_fields(self, spend):
        return super().spend_fields(spend) | {
            "dollars": Decimal(int(spend.microdollars)).scaleb(-6)
        }


class WholeDollarsAsIntegers(Engine):
    """Writes whole dollars as JavaScript would, with no point, and sorts every object's keys."""

    legal = True

    def write(self, entry_type, **fields):
        def number(text):
            return int(float(text)) if float(text).is_integer() else float(text)

        super().write(entry_type, **fields)
        text = json.dumps(self.journal[-1], sort_keys=True)
        self.journal[-1] = json.loads(text, parse_float=number)


class LookalikeEntries(Engine):
    """Adds entries of other types that carry an `id`, a `spend` or a `completionReason`."""

    legal = True

    def note_completion(self, attempt, spend):
        self.write("step.completed.pending", **self.completion_fields(attempt, spend))
        super().note_completion(attempt, spend)
        self.write("run.budgeted", spend=self.spend_fields(self.run_total))

    def finish(self, reason):
        if reason == "budget_exceeded":
            spawned = {entry["id"] for entry in self.journal if entry["type"] == "step.spawned"}
            for step in self.flow["steps"]:
                if step["id"] not in spawned:
                    self.write("step.skipped", id=step["id"])
        super().finish(reason)
        self.write("worker.completed", completionReason="shutdown")


class RunCompletedCarriesItsSpend(Engine):
    """Puts the run's total in a `spend` field of `run.completed`, and zeros on each spawn."""

    legal = True

    def write(self, entry_type, **fields):
        total = self.spend_fields(self.run_total)
        if entry_type == "run.completed":
            fields["spend"] = total
        elif entry_type == "step.spawned":
            fields["spend"] = dict.fromkeys(total, 0)
        super().write(entry_type, **fields)


class RefusalOmitsWhatItMay(Engine):
    """Gives a refusal no `step` and no window, and only the limits that were crossed."""

    legal = True

    def refusal(self):
        full = super().refusal()
        crossed = [name.removeprefix("micro") for name in self.dimensions() if self.passed(name)]
        limit = {name: full["limit"][name] for name in crossed}
        return {"kind": full["kind"], "totals": full["totals"], "limit": limit}


class NearlyForbiddenVerbs(Engine):
    """Writes entry types in which `budget` and `spend` are only parts of longer words."""

    legal = True

    def note_completion(self, attempt, spend):
        self.write("step.suspended", id=attempt.step["id"], note="budget spend")
        super().note_completion(attempt, spend)
        self.write("budgetary.spending.noted", spend="see step.completed")
        self.write("step.completed.acknowledged", id=attempt.step["id"])


class FurtherFieldsMeanSomethingElse(Engine):
    legal = "counts attempts from 0, and has its own times, run totals and a total inside `spend`"

    def write(self, entry_type, **fields):
        if "attempt" in fields:
            fields["attempt"] -= 1
        if "spend" in fields:
            fields["spend"] |= {"total": self.spend_fields(self.run_total), "currency": "USD"}
        at = self.local_time(self.now_ms()).isoformat()
        self.journal.append({"type": entry_type, "at": at, "seq": len(self.journal), **fields})


class TerseSummedJournal(OneEntryForEachStep):
    """Writes one entry for a step, and in a refusal only what was crossed.

    Any run that ends above its limit ends in `budget_exceeded`.
    """

    legal = True

    def completion_fields(self, attempt, spend):
        return {"id": attempt.step["id"], "status": None, "spend": self.spend_fields(spend)}

    def finish(self, reason):
        super().finish("budget_exceeded" if self.exceeded() else reason)
        self.write("run.archived")

    def refusal(self):
        totals, limit = self.spend_fields(self.totals()), self.limit_fields()
        crossed = [name for name in self.dimensions() if self.passed(name)]
        names = ["dollars" if name == "microdollars" else name for name in crossed]
        fields = [*names, "tokens_input", "tokens_output"] if "tokens" in names else names
        return {
            "kind": "budget_exceeded",
            "totals": {name: totals[name] for name in fields if name in totals},
            "limit": {name: limit[name] for name in names},
        }
