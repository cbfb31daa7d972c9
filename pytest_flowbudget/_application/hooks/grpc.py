"""gRPC is not served, and looks up hosts in C. So a call of a model's service is stopped here."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Catcher
from pytest_flowbudget._application.hooks.patching import Patch

_MODEL_SERVICES = re.compile(
    r"/(google\.ai\.generativelanguage\.|google\.cloud\.aiplatform\.\w+\.PredictionService|xai_api\.)"
)
_CALLABLES = re.compile(r"_?(Unary|Stream)(Unary|Stream)MultiCallable")
_WHY = 'gRPC is not served. Make the client with transport="rest"'


def hook(channel: Any, catcher: Catcher) -> Iterator[Patch]:
    def guarded(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            method = self._method.decode()
            if catcher.is_watching and _MODEL_SERVICES.match(method):
                raise RuntimeError(catcher.refuse("gRPC", method, _WHY))
            return original(self, *arguments, **options)

        return call

    for name, kind in vars(channel).items():
        if _CALLABLES.fullmatch(name):
            for member in {"__call__", "with_call", "future"} & vars(kind).keys():
                yield Patch(kind, member, guarded(getattr(kind, member)))
