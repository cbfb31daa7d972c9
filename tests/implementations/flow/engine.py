"""A small, correct flow engine that is its own adapter."""

import copy
import json
import math
import re
from dataclasses import dataclass

from ..meter import DAY_MS, HOUR_MS, PRICES, Limit, Meter, Spend, to_dollars, to_microdollars


class BadHeader(ValueError):
    """The budget header cannot be read."""


@dataclass(frozen=True)
class Attempt:
    """One attempt of a step, as the provider and the clock reported it."""

    step: dict
    number: int
    model: str | None
    ok: bool
    tokens_input: int
    tokens_output: int
    started_ms: int
    ended_ms: int


class Engine(Meter):
    shorthand = re.compile(r"\$([0-9]+(?:\.[0-9]{1,6})?)/(run|day)")
    header_keys = frozenset({"dollars", "tokens", "wallclock"})
    units_ms = {"ms": 1, "s": 1000, "m": 60_000, "h": HOUR_MS, "d": DAY_MS}

    def run_flow(self, flow, world):
        # A run keeps its state on a copy, so the adapter remembers nothing between runs.
        return copy.copy(self).run(flow, world)

    def run(self, flow, world):
        self.flow, self.world = flow, world
        self.limit, self.journal, self.crossing_step = Limit(), [], None
        self.run_id = self.new_run_id()
        refusals = self.preflight()
        if refusals:
            self.note_refused(refusals)
        else:
            self.probe_models()
            self.begin()
            self.finish(self.run_steps())
        return {"refusals": refusals, "journal": self.journal}

    def new_run_id(self):
        with (self.world.state_dir / "runs").open("ab") as runs:
            runs.write(b".")
            return f"r{runs.tell()}"

    # The header

    def has_header(self):
        return "budget" in self.flow

    def read_header(self, header):
        if isinstance(header, str):
            return self.read_shorthand(header)
        if isinstance(header, dict):
            return self.read_object(header)
        raise BadHeader("a budget is a string or an object")

    def read_shorthand(self, text):
        match = self.shorthand.fullmatch(text)
        if not match:
            raise BadHeader("write $<amount>/run or $<amount>/day")
        return Limit(microdollars=self.read_amount(match[1]), window=match[2])

    def read_amount(self, digits):
        return to_microdollars(digits)

    def read_object(self, header):
        if not header or not self.header_keys.issuperset(header):
            raise BadHeader("the keys are dollars, tokens and wallclock")
        return Limit(
            self.read_dollars(header["dollars"]) if "dollars" in header else None,
            self.read_tokens(header["tokens"]) if "tokens" in header else None,
            self.read_wallclock(header["wallclock"]) if "wallclock" in header else None,
        )

    def read_number(self, value):
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise BadHeader(f"{value!r} is not a finite number, zero or more")
        return value

    def read_dollars(self, value):
        microdollars = to_microdollars(self.read_number(value))
        if microdollars % 1:
            raise BadHeader("dollars has more than six decimals")
        return microdollars

    def read_tokens(self, value):
        if self.read_number(value) % 1:
            raise BadHeader("tokens is not a whole number")
        return int(value)

    def read_wallclock(self, value):
        match = isinstance(value, str) and re.fullmatch(r"([0-9]+)([a-z]+)", value)
        if not match or match[2] not in self.units_ms:
            raise BadHeader(f"{value!r} is not a duration")
        return int(match[1]) * self.units_ms[match[2]]

    # Preflight

    def preflight(self):
        return self.header_refusals() or self.price_refusals()

    def header_refusals(self):
        try:
            if self.has_header():
                self.limit = self.read_header(self.flow["budget"])
        except BadHeader as error:
            return [{"kind": "budget_syntax_invalid", "message": str(error)}]
        return []

    def price_refusals(self):
        unpriced = [model for model in self.models_to_price() if self.price(model) is None]
        return [self.missing_price(model) for model in unpriced]

    def missing_price(self, model):
        return {"kind": "budget_missing_price", "model": model, "message": f"{model} has no price"}

    def price_table(self):
        return getattr(self, "prices", PRICES)

    def model_of(self, step):
        if step["type"] == "deterministic":
            return None
        return step.get("model") or self.flow.get("model") or self.world.default_model or "(none)"

    def models_used(self):
        return list(dict.fromkeys(filter(None, map(self.model_of, self.flow["steps"]))))

    def models_to_price(self):
        return self.models_used()

    def probe_models(self):
        for model in self.models_used():
            self.world.probe(model)

    # Steps

    def begin(self):
        self.open_books(self.world, self.flow["name"], self.limit)
        self.note_start()

    def run_steps(self):
        for step in self.flow["steps"]:
            if reason := self.run_step(step):
                return reason
        return "success"

    def run_step(self, step):
        """The reason that the run ends at this step, or None if it goes on."""
        for number in range(1, self.retries(step) + 2):
            if self.refuses(step, number):
                return "budget_exceeded"
            if self.run_attempt(step, number):
                return None
        return "step_failed"

    def retries(self, step):
        return step.get("retries", 0)

    def refuses(self, step, number):
        return self.exceeded()

    def run_attempt(self, step, number):
        self.note_spawn(step, number)
        attempt = self.perform(step, number)
        spend = self.measure(attempt)
        self.settle(attempt, spend)
        self.note_completion(attempt, spend)
        return attempt.ok

    def perform(self, step, number):
        started_ms = self.now_ms()
        result = self.world.perform(step["id"])
        model = self.model_of(step)
        tokens = (result.tokens_input, result.tokens_output) if model else (0, 0)
        return Attempt(step, number, model, result.ok, *tokens, started_ms, self.now_ms())

    def measure(self, attempt):
        tokens = self.count_tokens(attempt)
        return Spend(*tokens, self.attempt_cost(attempt, *tokens), self.duration_ms(attempt))

    def count_tokens(self, attempt):
        return attempt.tokens_input, attempt.tokens_output

    def attempt_cost(self, attempt, tokens_input, tokens_output):
        return self.cost(attempt.model, tokens_input, tokens_output) if attempt.model else 0

    def duration_ms(self, attempt):
        return attempt.ended_ms - attempt.started_ms

    def settle(self, attempt, spend):
        was_within = not self.exceeded()
        self.book(spend)
        if was_within and self.exceeded():
            self.crossing_step = attempt.step["id"]

    def finish(self, reason):
        refusal = {"refusal": self.refusal()} if reason == "budget_exceeded" else {}
        self.write("run.completed", completionReason=reason, **refusal)

    def refusal(self):
        return {
            "kind": "budget_exceeded",
            "message": f"the {self.limit.window}'s budget is spent",
            "step": self.crossing_step,
            "totals": self.spend_fields(self.totals()),
            "limit": self.limit_fields(),
        }

    # The journal

    def write(self, entry_type, **fields):
        stamp = {"type": entry_type, "run_id": self.run_id, "at_ms": self.now_ms()}
        self.journal.append(stamp | fields)

    def note_refused(self, refusals):
        """A run that is refused at preflight leaves no entry."""

    def note_start(self):
        header = {"budget": self.flow["budget"]} if self.has_header() else {}
        self.write("run.started", flow=self.flow["name"], **header)

    def note_spawn(self, step, number):
        self.write("step.spawned", id=step["id"], attempt=number)

    def note_completion(self, attempt, spend):
        self.write("step.completed", **self.completion_fields(attempt, spend))

    def completion_fields(self, attempt, spend):
        return {
            "id": attempt.step["id"],
            "attempt": attempt.number,
            "status": "success" if attempt.ok else "failed",
            **({"model": attempt.model} if attempt.model else {}),
            "spend": self.spend_fields(spend),
        }

    def spend_fields(self, spend):
        return {
            "tokens_input": spend.tokens_input,
            "tokens_output": spend.tokens_output,
            "dollars": to_dollars(spend.microdollars),
            "wallclock_ms": spend.wallclock_ms,
        }

    def limit_fields(self):
        fields = {name: getattr(self.limit, name) for name in self.dimensions()}
        if "microdollars" in fields:
            fields["dollars"] = to_dollars(fields.pop("microdollars"))
        return fields | {"window": self.limit.window}

    # Reading a journal

    def total_spend(self, entries):
        return self.spend_fields(sum(map(self.read_spend, self.spends_in(entries)), Spend()))

    def spends_in(self, entries):
        completed = (entry for entry in entries if entry["type"] == "step.completed")
        return [entry["spend"] for entry in completed if "spend" in entry]

    def read_spend(self, fields):
        tokens = fields["tokens_input"], fields["tokens_output"]
        return Spend(*tokens, to_microdollars(fields["dollars"]), fields["wallclock_ms"])

    # Reading a provider's output

    def read_usage(self, cli, text):
        events = self.read_events(text)
        counts = self.claude_counts(events) if cli == "claude" else self.codex_counts(events)
        return sum(count[0] for count in counts), sum(count[1] for count in counts)

    def read_events(self, text):
        try:
            document = json.loads(text)
        except json.JSONDecodeError:
            # Not splitlines(), which also cuts at characters that a JSON string may hold.
            return [json.loads(line) for line in text.split("\n") if line.startswith("{")]
        return document if isinstance(document, list) else [document]

    def claude_counts(self, events):
        # Results are cumulative, so the last one holds everything.
        results = [event for event in events if event.get("type") == "result"]
        usages = self.claude_usages(results[-1]) if results else []
        return [self.claude_count(*usage) for usage in usages]

    def claude_usages(self, result):
        """For each model: fresh input, cache reads, cache writes and output."""
        if not result.get("modelUsage"):
            return [self.claude_main_loop(result["usage"])]
        names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        return [[usage.get(name) or 0 for name in names] for usage in result["modelUsage"].values()]

    def claude_main_loop(self, usage):
        names = ("input", "cache_read_input", "cache_creation_input", "output")
        return [usage.get(f"{name}_tokens") or 0 for name in names]

    def claude_count(self, fresh, cache_reads, cache_writes, output):
        return fresh + cache_reads + cache_writes, output

    def codex_counts(self, events):
        # A turn reports its thread's running total, so each thread's last one holds everything.
        thread, latest = None, {}
        for event in events:
            if event.get("type") == "thread.started":
                thread = event.get("thread_id")
            elif event.get("type") == "turn.completed":
                latest[thread] = event["usage"]
        return [self.codex_count(usage) for usage in latest.values()]

    def codex_count(self, usage):
        return usage["input_tokens"], usage["output_tokens"]
