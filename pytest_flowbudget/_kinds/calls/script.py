"""A scenario's replies, as the provider gives them: in tokens of the model that was asked for."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.scenario import PlannedReply, Scenario
from pytest_flowbudget._provider.exchange import Reply, Request, ToolCall

# What a request without `max_tokens` may be billed. Every current model can write as much.
OUTPUT_IF_UNBOUNDED = 8000
NO_SUCH_TOOL = ("flowbudget_no_such_tool", dict[str, Any]())
_MOST_REQUESTS_FOR_EACH_REPLY = 10
# An agent cannot be made to pause, but slow replies show which requests were in flight together.
_AGENT_DELAY_S, _MOST_DELAYS = 0.1, 16
# A subject that queues calls may never let the rest of them out.
_LONGEST_HOLD_S, _POLL_S = 1.0, 0.005


class Script:
    def __init__(
        self, scenario: Scenario, pricing: Pricing, tool: tuple[str, Mapping[str, Any]] | None
    ) -> None:
        self._scenario = scenario
        self._pricing = pricing
        self._tool = tool
        self._changed = threading.Condition()
        self._billed = self._to_come = 0
        self._finished: Callable[[], int] = int
        self.heard_at = time.monotonic()
        self.longest_wait_s = 0.0
        # The number of requests that came after the last reply that the scenario has.
        self.refused = 0

    def hold(self, count: int, finished: Callable[[], int]) -> None:
        """Answer no request until each of so many calls has either arrived or `finished`."""
        self._to_come, self._finished = count, finished

    def __call__(self, request: Request) -> Reply:
        scenario = self._scenario
        planned = scenario.replies[request.number % len(scenario.replies)]
        with self._changed:
            too_many = request.number >= _MOST_REQUESTS_FOR_EACH_REPLY * scenario.max_replies
            if too_many or self._billed >= scenario.max_replies:
                self.refused += 1
                return Reply("The fake provider has ended this scenario.", status=400)
            self._billed += planned.status == 200
            self.longest_wait_s = max(self.longest_wait_s, time.monotonic() - self.heard_at)
            self.heard_at = time.monotonic()
            self._wait_for_the_others()
        if self._tool and request.number < min(max(scenario.pauses, default=0), _MOST_DELAYS):
            time.sleep(_AGENT_DELAY_S)
        if planned.status != 200:
            return Reply("This failure is part of the scenario.", status=planned.status)
        return self._reply(planned, request)

    def _wait_for_the_others(self) -> None:
        self._to_come -= 1
        while self._to_come > 0 and self._to_come > self._finished():
            if time.monotonic() - self.heard_at > _LONGEST_HOLD_S:
                break
            self._changed.wait(_POLL_S)
        self._to_come = 0
        self._changed.notify_all()

    def _reply(self, planned: PlannedReply, request: Request) -> Reply:
        dimension, unit = self._scenario.dimension, self._scenario.unit
        input_rate, output_rate = self._pricing.rates(dimension, request.api, request.model)
        wanted = max(tokens_for(planned.output, unit, output_rate), 1)
        output = min(wanted, request.max_tokens or OUTPUT_IF_UNBOUNDED)
        uncached = tokens_for(planned.input, unit, input_rate)
        if planned.fits:
            # The kit pads its own prompts. An agent's may be shorter by its tokenizer than by ours.
            uncached = min(uncached, request.estimated_input // (2 if self._tool else 1))
        else:
            uncached += math.ceil((wanted - output) * output_rate / input_rate)
        return Reply(
            text=f"{request.number % 1000:03}." + " and" * (output - 1),
            tools=(ToolCall(*self._tool),) if self._tool else (),
            tokens_input=max(uncached, 1),
            tokens_output=output,
            tokens_cache_read=tokens_for(planned.cache_read, unit, input_rate),
            tokens_cache_write=tokens_for(planned.cache_write, unit, input_rate),
            tokens_reasoning=output - 1 if planned.is_reasoning else 0,
            model=planned.model,
            usage=planned.usage,
            stall_s=planned.stall_s,
            cut=planned.cut,
            running_totals=planned.running_totals,
            repeats_input=planned.repeats_input,
        )


def tokens_for(share: float, unit: Decimal, rate: Decimal) -> int:
    return math.ceil(Decimal(str(share)) * unit / rate)
