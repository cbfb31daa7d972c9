"""The correct limit that all three bases share. A subject overrides one step of it."""

import math
import threading
from pathlib import Path

from .prices import (
    DEAREST,
    FAST_FACTOR,
    PRIORITY_FACTOR,
    Tokens,
    long_prompt_tier,
    price_table,
    undated,
)
from .wire import DONE, FREE_PATHS, LAST_EVENTS, route_of


class OverBudget(Exception):
    """The limit refuses a call."""


class Limiter:
    """Its steps are private, so that none is taken for a member of the adapter."""

    refusal_errors = (OverBudget,)

    @classmethod
    def _new_run(cls, limit, provider):
        run = cls()
        run._provider = provider
        run._prices = price_table(getattr(provider, "prices", {}))
        run._in_dollars = getattr(limit, "dollars", None) is not None
        run._cap = run._checked(float(run._size_of(limit)))
        run._spent, run._held = run._opening_total(), 0
        run._lock = threading.RLock()
        return run

    def _size_of(self, limit):
        return limit.dollars if self._in_dollars else limit.tokens

    def _opening_total(self):
        return 0

    def _checked(self, cap):
        if not cap > 0:
            raise ValueError(f"the limit must be above zero, not {cap}")
        return cap

    # Before a request

    def _admit(self, call):
        with self._lock:
            hold = self._reserve(call)
            if self._refuses(call, hold):
                raise OverBudget(f"budget exceeded: {self._spent:g} spent of {self._cap:g}")
            call.held = hold
            self._held += hold
        self._ask_for_usage(call)

    def _admit_other(self, path):
        """A POST that asks for no reply. What cannot be counted is refused."""
        if route_of(path) not in FREE_PATHS:
            raise OverBudget(f"{route_of(path)} is not supported under a budget")

    def _raise_if_spent(self):
        if self._spent > self._cap:
            raise OverBudget("budget exceeded")

    def _reserve(self, call):
        return 0

    def _refuses(self, call, hold):
        return self._spent + self._held + hold > self._cap

    def _ask_for_usage(self, call):
        if call.api == "chat" and call.streamed:
            options = call.body.get("stream_options") or {}
            call.body["stream_options"] = options | {"include_usage": True}

    # During and after a reply

    def _on_event(self, call, event):
        self._see(call, event)
        if event is DONE or event.get("type") in LAST_EVENTS:
            self._end(call, "complete")
        elif call.fails_at(event):
            self._end(call, "broken")
        elif call.usage and not call.outcome:
            self._book_so_far(call)

    def _on_reply(self, call, reply):
        self._see(call, reply)
        self._end(call, "complete")

    def _on_failure(self, call, status):
        self._end(call, "failed")

    def _see(self, call, event):
        call.see(event)

    def _book_so_far(self, call):
        self._book(call, self._amount(call))

    def _end(self, call, outcome):
        with self._lock:
            if not call.outcome:
                call.outcome = outcome
                self._settle(call)

    def _settle(self, call):
        with self._lock:
            self._book(call, self._final_amount(call))
            self._release(call)

    def _release(self, call):
        self._held -= call.held

    def _book(self, call, amount):
        """Replace what is booked for this call."""
        with self._lock:
            self._spent += amount - call.booked
            call.booked = amount

    # What a call costs

    def _final_amount(self, call):
        began = call.usage or call.characters or call.outcome in ("complete", "left")
        return self._amount(call) if began else 0

    def _amount(self, call):
        tokens = self._tokens(call)
        return self._rates(call).cost(tokens) if self._in_dollars else sum(tokens)

    def _rates(self, call):
        return self._base_rates(call).times(self._tier_factor(call, self._tokens(call)))

    def _base_rates(self, call):
        return self._price(call.reply_model) or self._price(call.model) or DEAREST

    def _price(self, model):
        """The rates of a model or of a dated snapshot of it, or None."""
        return self._prices.get(model) or self._prices.get(undated(model))

    def _tier_factor(self, call, tokens):
        return self._length_factor(call, tokens) * self._service_factor(call)

    def _length_factor(self, call, tokens):
        threshold, factor = long_prompt_tier(call.model)
        return factor if tokens.prompt > threshold else 1

    def _service_factor(self, call):
        if call.body.get("speed") == "fast":
            return FAST_FACTOR
        return PRIORITY_FACTOR if call.body.get("service_tier") in ("priority", "fast") else 1

    def _is_count(self, value):
        return isinstance(value, int) and value >= 0

    def _estimate(self, call):
        output = math.ceil(call.characters / 4)
        if call.outcome == "left" or (call.outcome == "broken" and not call.usage):
            output = max(output, call.max_output)  # The model may have gone on unseen.
        return Tokens(math.ceil(call.size / 4), output)

    def _tokens(self, call):
        def count(source, name, otherwise=0):
            value = (source or {}).get(name)
            return value if self._is_count(value) else otherwise

        usage, estimate = call.usage, self._estimate(call)
        into, out = ("prompt", "completion") if call.api == "chat" else ("input", "output")
        fresh = count(usage, f"{into}_tokens", estimate.fresh)
        output = count(usage, f"{out}_tokens", estimate.output)
        if not call.output_is_final:
            output = max(output, estimate.output)
        if call.api == "messages":
            read = count(usage, "cache_read_input_tokens")
            write = count(usage, "cache_creation_input_tokens")
            hour = min(write, count(usage.get("cache_creation"), "ephemeral_1h_input_tokens"))
            for step in usage.get("iterations") or ():
                if step.get("type") == "compaction":  # not in the top-level counts
                    fresh += count(step, "input_tokens")
                    output += count(step, "output_tokens")
            return Tokens(fresh, output, read, write - hour, hour)
        details = usage.get(f"{into}_tokens_details")
        read, write = count(details, "cached_tokens"), count(details, "cache_write_tokens")
        return Tokens(fresh - min(read + write, max(fresh, 0)), output, read, write)


class Reserving(Limiter):
    """Holds a call's worst case until its usage is known."""

    def _worst_case(self, call):
        # A token is at least a byte, and no input costs more than an hour's cache write.
        return Tokens(cache_write_1h=call.size, output=call.max_output)

    def _reserve(self, call):
        worst = self._worst_case(call)
        if not self._in_dollars:
            return sum(worst)
        rates = self._price(call.model)
        if rates is None:
            raise OverBudget("the model has no price, so nothing can be reserved for it")
        return rates.times(self._tier_factor(call, worst)).cost(worst)

    def _final_amount(self, call):
        amount = super()._final_amount(call)
        names = ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens")
        counts = sum(self._is_count(call.usage.get(name)) for name in names)
        known = call.output_is_final and counts >= 2
        return amount if known or not amount else max(amount, call.held)


class CountingCalls(Limiter):
    """A limit on the number of calls. Each holds its place until it has failed or is booked."""

    features = {"calls"}
    unsupported = {"dollars", "tokens"}

    def _size_of(self, limit):
        self._in_calls = limit.calls is not None
        return limit.calls if self._in_calls else super()._size_of(limit)

    def _reserve(self, call):
        return 1 if self._in_calls else super()._reserve(call)

    def _book_so_far(self, call):
        if not self._in_calls:
            super()._book_so_far(call)

    def _amount(self, call):
        return 1 if self._in_calls else super()._amount(call)


class Restartable(Limiter):
    """Keeps its total in a file, which it writes whenever it books."""

    features = {"restart"}

    def _file(self):
        return Path(self._provider.state_dir, "spent")

    def _opening_total(self):
        return float(self._file().read_text()) if self._file().exists() else 0

    def _book(self, call, amount):
        with self._lock:
            super()._book(call, amount)
            self._after_booking(call)

    def _after_booking(self, call):
        self._save(self._spent)

    def _save(self, total):
        with self._lock:
            draft = self._file().with_suffix(".new")
            draft.write_text(repr(total))
            draft.replace(self._file())
