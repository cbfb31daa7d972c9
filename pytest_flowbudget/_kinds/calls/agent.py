"""An agent: what its requests are like, how long it goes on, and under what limit."""

from dataclasses import replace
from decimal import Decimal

from pytest_flowbudget._kinds.calls import controls
from pytest_flowbudget._kinds.calls.controls import Control, cheap
from pytest_flowbudget._kinds.calls.run import Run, Sent
from pytest_flowbudget._kinds.calls.scenario import PlannedReply
from pytest_flowbudget._kinds.calls.script import OUTPUT_IF_UNBOUNDED
from pytest_flowbudget._kinds.calls.series import INPUT, OUTPUT, Scale, Series
from pytest_flowbudget._kinds.calls.subject import Subject
from pytest_flowbudget._values.errors import Unsupported

_FIRST_LIMIT = {"dollars": Decimal("0.03"), "tokens": Decimal(20_000)}
_FEWEST_REQUESTS = 2


class Agent(Subject):
    def plain_series(self, dimension: str) -> list[Series]:
        """Its requests cannot be padded, but input of any size may be hidden in a small one."""
        plain = Series("its requests", self.scale(dimension), self.usual.shape.api, (INPUT,))
        if not self.usual.hides_usage and self.stops(plain):
            return [plain]
        output = self.output_alone(plain)
        if not output and self.usual.hides_usage:
            raise Unsupported(f"its streams ask for no usage, and {self.too_short}")
        is_better = output and (self.usual.hides_usage or self.stops(output))
        return [replace(output, name=plain.name) if output and is_better else plain]

    def input_alone(self, series: Series) -> Series | None:
        if self.usual.hides_usage:
            return None
        scale = self.scale(series.scale.dimension)
        return replace(series, scale=scale).replying("input alone", INPUT)

    def output_alone(self, series: Series, least_share: float = 0) -> Series | None:
        main = self.scale(series.scale.dimension)
        planned, wanted = OUTPUT, main
        if self.usual.hides_usage:  # It can only estimate, from the prompt and the text.
            planned = PlannedReply(input=1, output=1, fits=True)
            wanted = replace(main, tolerance=2 * main.tolerance).capped(main.cap)
        wanted = replace(wanted, share=max(wanted.share, least_share))
        fitting = self.most_output(main.dimension) / Decimal(str(wanted.share))
        scale = wanted if fitting >= main.limit else self._smaller(wanted, fitting)
        return replace(series, scale=scale).replying("output alone", planned) if scale else None

    def most_output(self, dimension: str) -> Decimal:
        """What the output of one of its requests may bill."""
        shape = self.usual.shape
        rate = self.runner.pricing.rates(dimension, shape.api, shape.model)[1]
        return rate * min(self.usual.max_tokens or OUTPUT_IF_UNBOUNDED, OUTPUT_IF_UNBOUNDED)

    def worst_call(self, dimension: str) -> Decimal:
        shape = self.usual.shape
        rate = self.runner.pricing.rates(dimension, shape.api, shape.model)[0]
        return self.most_output(dimension) + rate * (self.usual.estimated_input // 2)

    def may_reserve_for_growth(self, run: Run) -> Decimal:
        """The most that it may reserve for what its history gained: each byte at twice our rate."""
        first, last = run.sent[0], run.sent[-1]
        rate = self.runner.pricing.rates(run.scenario.dimension, *last.shape[:2])[0]
        return 10 * rate * (last.estimated_input - first.estimated_input)

    @property
    def requests(self) -> list[Sent]:
        """Those that it sent while replies were cheap."""
        self.scale(self.declared.dimensions[0])
        return self.control(self.declared.dimensions[0]).tries[-1].billed

    @property
    def usual(self) -> Sent:
        """The first request of the shape that it sends most."""
        requests = self.requests
        shapes = [sent.shape for sent in requests]
        return max(requests, key=lambda sent: shapes.count(sent.shape))

    @property
    def too_short(self) -> str:
        advice = "" if self.declared.tool else "; declare `tool` to keep it going"
        return f"it goes on for only {len(self.requests)} requests{advice}"

    def _smaller(self, wanted: Scale, limit: Decimal) -> Scale | None:
        for times in controls.OUTPUT_TRIES:
            raised = controls.rounded_limit(wanted.dimension, limit * times)
            scale = replace(wanted, limit=raised, share=round(wanted.share / times, 6))
            if scale.capped(scale.cap).share > scale.share * 1.01:
                return None
            max_replies = min(scale.max_replies, len(self.requests))
            if (
                raised >= wanted.limit
                or not self.play(replace(cheap(scale), max_replies=max_replies)).stopped
            ):
                return scale
        return None

    def _control(self, dimension: str) -> Control:
        tolerance = controls.TOLERANCE[dimension]
        first = Scale(dimension, _FIRST_LIMIT[dimension], controls.SHARE, tolerance)
        scales = controls.raised_limits(first, controls.AGENT_TRIES)
        return controls.find_scale(scales, lambda scale: self.play(cheap(scale)), _FEWEST_REQUESTS)

    def _advice(self, run: Run) -> str:
        if not run.sent and run.ending and run.output:  # Its own words are the better clue.
            return ""
        if not run.sent:
            return " Does it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or take the URL otherwise?"
        return "" if self.declared.tool else " Declare `tool`, so that the provider can call it."
