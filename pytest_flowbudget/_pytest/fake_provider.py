"""The `flowbudget_provider` fixture."""

import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, TypeVar

import pytest

from pytest_flowbudget._provider.billing import NoPrice, PriceList, Rates
from pytest_flowbudget._provider.environment import redirected
from pytest_flowbudget._provider.exchange import Call, Reply
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import Provider
from pytest_flowbudget._pytest.request_journal import BILLING_DATE, RequestJournal, spend_of
from pytest_flowbudget._pytest.scripted_replies import Script, read_reply
from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.text import brief, printable

_T = TypeVar("_T")
_BETWEEN_TESTS = Reply("This test does not use the fixture flowbudget_provider.", status=400)


class FakeProvider:
    """What one test sees of the provider."""

    def __init__(self, url: str, key: str, record: Record) -> None:
        self.url, self.key = url, key
        self._record = record
        self._prices: dict[str, Rates] = {}

    def script(self, *replies: str | Mapping[str, Any]) -> None:
        """The replies from now on, in order. The last one repeats."""
        __tracebackhide__ = True
        checked = []
        for number, reply in enumerate(replies, 1):
            try:
                checked.append(read_reply(reply))
            except ValueError as mistake:
                raise ValueError(f"reply {number} {mistake}.") from None
        self._record.script = Script(checked)

    def set_price(self, model: str, input: float, output: float) -> None:
        """In dollars per million tokens. It takes the place of any list price."""
        __tracebackhide__ = True
        for name, rate in (("input", input), ("output", output)):
            if not is_number(rate) or not math.isfinite(rate) or rate < 0:
                raise ValueError(
                    f"the {name} price of {brief(model)} is {brief(rate)}, but must be a number "
                    "of dollars per million tokens, zero or more"
                )
        self._prices[model] = (Decimal(str(input)), Decimal(str(output)))

    @property
    def journal(self) -> list[dict[str, Any]]:
        """Journal entries, with one step for each request so far."""
        __tracebackhide__ = True
        return self._priced(RequestJournal)

    @property
    def totals(self) -> dict[str, Any]:
        """Their sum, as a spend object."""
        __tracebackhide__ = True
        return self._priced(spend_of)

    def _priced(self, summarize: Callable[[list[Call], PriceList], _T]) -> _T:
        __tracebackhide__ = True
        record = self._record
        with record.changed:
            record.changed.wait_for(lambda: all(call.reply for call in record.calls))
            calls = list(record.calls)
        try:
            return summarize(calls, PriceList(self._prices, BILLING_DATE))
        except NoPrice as error:
            raise LookupError(
                f"{printable(str(error))}. State it in dollars per million tokens: "
                f"flowbudget_provider.set_price({brief(error.model)}, input=..., output=...)"
            ) from None

    def __repr__(self) -> str:
        return f"<flowbudget_provider at {self.url}>"


@contextmanager
def serving(server: Provider, monkeypatch: pytest.MonkeyPatch) -> Iterator[FakeProvider]:
    """It shares the test's `monkeypatch`, so that both their changes are undone in order."""
    server.record = record = Record(Script())
    wanted = redirected(os.environ, server.url, server.key) | _loopback_without_proxy()
    for name in os.environ.keys() - wanted.keys():
        monkeypatch.delenv(name)
    for name, value in wanted.items() - os.environ.items():
        monkeypatch.setenv(name, value)
    yield FakeProvider(server.url, server.key, record)
    server.record = Record(lambda request: _BETWEEN_TESTS)
    for request in dict.fromkeys(record.rejected):
        message = f"flowbudget_provider refused and did not count {printable(str(request))}"
        warnings.warn(pytest.PytestWarning(message), stacklevel=1)


def _loopback_without_proxy() -> dict[str, str]:
    """Or a user's proxy would be asked for the provider."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
        return {}
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if hosts == "*":
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), f"{hosts},127.0.0.1" if hosts else "127.0.0.1")
