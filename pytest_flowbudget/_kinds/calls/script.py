"""A scenario's replies, as the provider gives them: in tokens of the model that was asked for."""

import json
import math
import threading
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pytest_flowbudget._kinds.calls.declarations import Declarations
from pytest_flowbudget._kinds.calls.pricing import Pricing
from pytest_flowbudget._kinds.calls.scenario import CHEAP, CallScenario, PlannedReply, RequestShape
from pytest_flowbudget._provider.exchange import Reply, Request, ToolCall

# What a request without `max_tokens` may be billed. Every current model can write as much.
OUTPUT_IF_UNBOUNDED = 8000
_NO_SUCH_TOOL = ("flowbudget_no_such_tool", dict[str, Any]())
_BAD_ARGUMENTS = '{"query": "it ends in the mid'
_MOST_REQUESTS_FOR_EACH_REPLY = 10
# An agent cannot be made to pause, but slow replies show which requests were in flight together.
_AGENT_DELAY_S, _DELAYED = 0.1, 4
# A subject that queues calls may never let the rest of them out.
_LONGEST_HOLD_S, _POLL_S = 1.0, 0.005
_ENDED = Reply("The fake provider has ended this scenario.", status=400)


class ScenarioScript:
    def __init__(self, scenario: CallScenario, pricing: Pricing, declared: Declarations) -> None:
        self._scenario = scenario
        self._pricing = pricing
        self._declared = declared
        self._is_agent = not scenario.steps
        self._changed = threading.Condition()
        self._arrived = self._turn = self._billed = self._to_come = 0
        self._finished: Callable[[], int] = int
        self._held_after: int | None = None
        self.is_holding = False
        self.is_cheap = False
        self.heard_at = time.monotonic()
        self.longest_wait_s = 0.0
        # The numbers of the requests that came after the last reply that the scenario has.
        self.after_the_end: list[int] = []

    @property
    def is_complete(self) -> bool:
        return self._billed >= self._scenario.max_replies or bool(self.after_the_end)

    def gather(self, count: int, finished: Callable[[], int]) -> None:
        """Answer no request until each of so many calls has either arrived or `finished`."""
        self._to_come, self._finished = count, finished

    def hold_after(self, replies: int | None) -> None:
        """Leave the requests after so many replies unanswered, until this is called with `None`."""
        with self._changed:
            self._held_after, self.is_holding = replies, False
            self._changed.notify_all()

    def shape_of(self, request: Request) -> RequestShape:
        given = [*self._declared.models.values(), *dict(self._scenario.models).values()]
        blocks = request.prompt.blocks if request.offers_tools else ()
        tools = sorted(str(json.loads(b.text).get("name")) for b in blocks if b.kind == "tool")
        model = None if request.model in given else request.model
        return RequestShape(request.api, request.stream, tuple(tools), model)

    def __call__(self, request: Request) -> Reply:
        if request.is_embedding:
            return Reply()
        with self._changed:
            self.longest_wait_s = max(self.longest_wait_s, time.monotonic() - self.heard_at)
            self.heard_at = time.monotonic()
            number, planned = self._arrived, self._next_reply(request)
            if planned is None:
                return _ENDED
            self._wait_for_the_others()
        if self._is_agent and any(0 < n - number <= _DELAYED for n in self._scenario.pauses):
            time.sleep(_AGENT_DELAY_S)
        if planned.too_long:
            return Reply(status=400, too_long=True)
        if planned.status != 200:
            return Reply("This failure is part of the scenario.", status=planned.status)
        return self._reply(planned, request)

    def _next_reply(self, request: Request) -> PlannedReply | None:
        scenario = self._scenario
        self._arrived += 1
        if self._held_after is not None and self._billed >= self._held_after:
            self.is_holding = True
            self._changed.wait_for(lambda: self._held_after is None)
            return None
        if self.is_complete or self._arrived > _MOST_REQUESTS_FOR_EACH_REPLY * scenario.max_replies:
            self.after_the_end.append(request.number)
            return None
        if self.is_cheap or self.shape_of(request) in scenario.set_aside:
            return CHEAP
        planned = scenario.replies[self._turn % len(scenario.replies)]
        self._turn += 1
        if planned.status == 200:
            self._billed += 1
        return planned

    def _wait_for_the_others(self) -> None:
        self._to_come -= 1
        while self._to_come > 0 and self._to_come > self._finished():
            if time.monotonic() - self.heard_at > _LONGEST_HOLD_S:
                break
            self._changed.wait(_POLL_S)
        self._to_come = 0
        self._changed.notify_all()

    def _reply(self, planned: PlannedReply, request: Request) -> Reply:
        unit = self._scenario.unit
        input_rate, output_rate = self._scenario.kind.rates(self._pricing, request.model)
        wanted = max(tokens_for(planned.output, unit, output_rate), 1)
        output = min(wanted, request.max_tokens or OUTPUT_IF_UNBOUNDED)
        uncached = tokens_for(planned.input, unit, input_rate)
        if planned.fits:
            # The kit pads its own prompts. An agent's may be shorter by its tokenizer than by ours.
            uncached = min(uncached, request.estimated_input // (2 if self._is_agent else 1))
        else:
            uncached += math.ceil((wanted - output) * output_rate / input_rate)
        tools = self._tool_calls(planned, request)
        return Reply(
            text=self._text(planned, request, output, bool(tools)),
            tools=tools,
            ending=planned.ending if planned.ending in ("length", "refusal") else "done",
            pauses_turn=planned.ending == "pause",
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

    def _tool_calls(self, planned: PlannedReply, request: Request) -> tuple[ToolCall, ...]:
        if not request.offers_tools and not self._scenario.always_calls_tools:
            return ()
        offered, declared = self.shape_of(request).tools, self._declared.tools
        if not self._is_agent:  # Nothing runs it.
            declared = ((offered[0], {}),)
        fitting = [tool for tool in declared if tool[0] in offered]
        name, arguments = next(iter([*fitting, *declared]), _NO_SUCH_TOOL)
        if planned.ending == "bad_arguments":
            return (ToolCall(name, _BAD_ARGUMENTS),)
        return () if planned.ending else (ToolCall(name, arguments),)

    def _text(self, planned: PlannedReply, request: Request, tokens: int, calls_tools: bool) -> str:
        """As long as its bill, so that an estimate will do where no usage is shown."""
        if planned.ending == "empty":
            return ""
        if self._declared.text is None or calls_tools:
            return f"{request.number % 1000:03}." + " and" * (tokens - 1)
        is_shown = planned.usage == "shown" and not request.hides_usage
        return self._declared.text + ("" if is_shown else " \n\t\n" * tokens)


def tokens_for(fraction: float, unit: Decimal, rate: Decimal) -> int:
    return math.ceil(Decimal(str(fraction)) * unit / rate)
