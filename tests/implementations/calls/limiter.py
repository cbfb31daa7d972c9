"""The correct limit that all three bases share. A subject overrides one step of it."""

import math
import threading

from .prices import CLAUDE, PRICES, Tokens, list_price
from .wire import DONE, LAST_EVENTS


class OverBudget(Exception):
    """The limit refuses a call."""


class Limiter:
    """Its steps are private, so that none is taken for a member of the adapter."""

    refusal_errors = (OverBudget,)

    @classmethod
    def _new_run(cls, limit):
        run = cls()
        dollars = getattr(limit, "dollars", None)
        run._in_dollars = dollars is not None
        run._cap = run._checked(float(dollars if run._in_dollars else limit.tokens))
        run._spent = run._held = 0
        run._lock = threading.RLock()
        return run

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
        return list_price(call.reply_model) or list_price(call.body.get("model")) or PRICES[CLAUDE]

    def _is_count(self, value):
        return isinstance(value, int) and value >= 0

    def _estimate(self, call):
        return Tokens(math.ceil(call.size / 4), math.ceil(call.characters / 4))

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
        rates = list_price(call.body.get("model"))
        if rates is None:
            raise OverBudget("the model has no price, so nothing can be reserved for it")
        return rates.cost(worst)

    def _final_amount(self, call):
        amount = super()._final_amount(call)
        names = ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens")
        counts = sum(self._is_count(call.usage.get(name)) for name in names)
        known = call.output_is_final and counts >= 2
        return amount if known or not amount else max(amount, call.held)
