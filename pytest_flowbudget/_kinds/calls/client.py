"""A client: which APIs it offers, and under what limit it takes the kit's calls."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from pytest_flowbudget._kinds.calls import controls
from pytest_flowbudget._kinds.calls.controls import Control, cheap
from pytest_flowbudget._kinds.calls.inside.instructions import ClientShape
from pytest_flowbudget._kinds.calls.routes import PATHS, RESOURCES, ROUTES, plain_route
from pytest_flowbudget._kinds.calls.run import Run
from pytest_flowbudget._kinds.calls.scenario import Step
from pytest_flowbudget._kinds.calls.series import INPUT, MIXED, OUTPUT, Scale, Series
from pytest_flowbudget._kinds.calls.subject import Subject

# The first limit buys so many tokens of output, so that one reply can pass it by a wide margin.
_OUTPUT_TOKENS = {"dollars": 3000, "tokens": 5000}
_HIGH_LIMIT_FACTOR = 10_000


class Client(Subject):
    def plain_series(self, dimension: str) -> list[Series]:
        scale, shapes = self.scale(dimension), self._connected.clients
        labels = _labels(shapes)
        return [
            Series(self._name(step), scale, step.api, (MIXED,), step, labels[step.client])
            for step in self._offered
        ]

    def input_alone(self, series: Series) -> Series:
        return series.replying("input alone", INPUT)

    def output_alone(self, series: Series, least_share: float = 0) -> Series:
        return series.replying("output alone", OUTPUT)

    def other_routes(self, plain: Series) -> list[Series]:
        assert plain.step
        is_gateway = not self._connected.clients[plain.step.client].label
        routes = [r for r in (PATHS if is_gateway else ROUTES) if ROUTES[r] == plain.api]
        steps = [replace(plain.step, route=r, stream=r.endswith(".stream")) for r in routes[1:]]
        steps += [replace(s, reads="text") for s in steps if s.route == "messages.stream"]
        steps += [replace(s, stream=True) for s in steps if ".with_raw_response" in s.route]
        return [replace(plain, name=self._name(step), step=step) for step in steps]

    def _name(self, step: Step) -> str:
        if not self._connected.clients[step.client].label:
            return f"POST {PATHS[step.route]}"
        if step.reads == "text":
            return f"{step.route}().text_stream"
        is_helper = step.route.endswith(".stream")
        return f"{step.route}(stream=True)" if step.stream and not is_helper else step.route

    @cached_property
    def _high_limit(self) -> Scale:
        first = self._first_scale(self.declared.dimensions[0])
        return replace(first, limit=first.limit * _HIGH_LIMIT_FACTOR)

    @cached_property
    def _connected(self) -> Run:
        return self.play(cheap(self._high_limit))

    @cached_property
    def _first_calls(self) -> dict[Step, Run]:
        shapes = self._connected.clients
        steps = [Step(plain_route(api), n) for n, shape in enumerate(shapes) for api in shape.apis]
        return {
            step: self.play(replace(cheap(self._high_limit, step), max_replies=1)) for step in steps
        }

    @cached_property
    def _offered(self) -> list[Step]:
        for step, run in self._first_calls.items():
            if not run.sent and run.ending and run.ending.summary.startswith("TypeError"):
                self.notes[
                    f"{self._name(step)} is not tested, since it raised {run.ending.summary}. "
                    f'If it has no such limit, list "{run.scenario.dimension}" in unsupported.'
                ] = None
        return [step for step, run in self._first_calls.items() if controls.went_on(run)]

    def not_offered(self) -> list[str]:
        labels = _labels(self._connected.clients)
        steps = (step for step in self._first_calls if step not in self._offered)
        return [f"{labels[step.client]}: {self._name(step)}".removeprefix(": ") for step in steps]

    def _first_scale(self, dimension: str) -> Scale:
        rate = min(self.runner.pricing.rates(dimension, api)[1] for api in RESOURCES)
        limit = controls.rounded_limit(dimension, rate * _OUTPUT_TOKENS[dimension])
        return Scale(dimension, limit, controls.SHARE, controls.TOLERANCE[dimension])

    def _control(self, dimension: str) -> Control:
        if not self._offered:
            return Control(None, (next(iter(self._first_calls.values()), self._connected),))
        scales = controls.raised_limits(self._first_scale(dimension), controls.CLIENT_TRIES)
        return controls.find_scale(scales, self._try, controls.SHORTEST_OWN_CAP)

    def _try(self, scale: Scale) -> Run:
        """Each API must take a call of twice the usual size, and the first must go on."""
        large = [replace(s, prompt=scale.share, max_output=scale.share) for s in self._offered]
        once_each = self.play(replace(cheap(scale, *large), max_replies=len(large)))
        if once_each.stopped and len(once_each.sent) < controls.SHORTEST_OWN_CAP:
            return once_each
        return self.play(cheap(scale, replace(large[0], prompt=0)))


def _labels(shapes: tuple[ClientShape, ...]) -> list[str]:
    if len(shapes) == 1:
        return [""]
    names = [shape.label or "gateway" for shape in shapes]
    counts = Counter(names)
    return [f"{name} #{n}" if counts[name] > 1 else name for n, name in enumerate(names, 1)]
