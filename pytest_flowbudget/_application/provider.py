"""The `flowbudget_provider` fixture."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache, partial
from typing import Any

import pytest

from pytest_flowbudget._application.bills import Bill, Tariff, spend_of
from pytest_flowbudget._application.cassettes import is_cassette, model_requests_in
from pytest_flowbudget._application.catcher import Address, Catcher
from pytest_flowbudget._application.journal import RequestJournal
from pytest_flowbudget._application.replies import read_reply
from pytest_flowbudget._application.script import ReplyScript, Scripted
from pytest_flowbudget._application.variables import Variables
from pytest_flowbudget._provider.billing import Rates
from pytest_flowbudget._provider.exchange import Call, Reply, Request
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.routing import is_vendors_host
from pytest_flowbudget._provider.server import THREAD_NAME
from pytest_flowbudget._values.entries import is_number
from pytest_flowbudget._values.text import brief, printable

_Written = str | Mapping[str, Any]
_MOST_REJECTIONS_SHOWN = 5
_ADVICE = "Stub that call; or if it is for a server of your own, use let_through(url)."


class SentRequest:
    """A request that has arrived."""

    def __init__(self, request: Request, bills: Callable[[], dict[int, Bill]] | None) -> None:
        self._request, self._bills = request, bills
        self.model, self.body = request.model, request.body
        self.call_site = request.call_site and str(request.call_site)

    @property
    def text(self) -> str:
        """Its system prompt and messages."""
        return self._request.prompt.text

    @property
    def spend(self) -> dict[str, Any] | None:
        """`None` while its reply is still to be chosen."""
        __tracebackhide__ = True
        return spend_of([self._bills().get(self._request.number)]) if self._bills else None

    def __repr__(self) -> str:
        return f"<request {self._request.number + 1} to {brief(self.model)}: {brief(self.text)}>"


class FakeProvider:
    """What one test sees of the provider."""

    def __init__(self, catcher: Catcher, record: Record, variables: Variables) -> None:
        self.url, self.key = catcher.provider.url, catcher.provider.key
        self._catcher, self._record, self._variables = catcher, record, variables
        self._prices: dict[str, Rates] = {}
        self._tariff = Tariff(self._prices, record.like)
        self._cassettes: list[Any] = []
        self._reported: set[object] = set()
        self.script()

    def script(self, *replies: _Written | Callable[[SentRequest], _Written]) -> None:
        """The replies from now on, in order. The last one repeats."""
        __tracebackhide__ = True
        by_content: defaultdict[str | None, list[Scripted]] = defaultdict(list)
        for number, reply in enumerate(replies, 1):
            if callable(reply):
                by_content[None].append(partial(_call, reply, number))
            else:
                checked = _read(reply, f"reply {number}")
                by_content[None if isinstance(reply, str) else reply.get("when")].append(checked)
        self._record.script = ReplyScript(by_content, self._record.like)

    def set_price(
        self,
        model: str,
        input: float | None = None,
        output: float | None = None,
        *,
        like: str | None = None,
    ) -> None:
        """In dollars per million tokens, in place of any list price; or as a listed model."""
        __tracebackhide__ = True
        if like is not None:
            self._record.like[model] = str(like)
            self._prices.pop(model, None)
            if input is None and output is None:
                return
        for name, rate in (("input", input), ("output", output)):
            if rate is None or not is_number(rate) or not math.isfinite(rate) or rate < 0:
                raise ValueError(
                    f"the {name} price of {brief(model)} is {brief(rate)}, but must be a number "
                    "of dollars per million tokens, zero or more"
                )
        self._prices[model] = (Decimal(str(input)), Decimal(str(output)))

    def let_through(self, url: str) -> None:
        """For the rest of this test, requests to this server of your own are left alone."""
        __tracebackhide__ = True
        url = str(url).rstrip("/")
        address, path = Address.split(url)
        if not url.startswith(("http://", "https://")) or not address.host:
            raise ValueError(
                f"let_through takes a URL like http://localhost:4000, not {brief(url)}"
            )
        if is_vendors_host(address.host):
            raise ValueError(f"{brief(address.host)} is a model vendor's, and is never let through")
        self._catcher.exempt.append((address, path))
        self._variables.lead_back_to(url)

    @property
    def requests(self) -> list[SentRequest]:
        """What has arrived, in order."""
        with self._record.changed:
            bills = cache(partial(self._tariff.bills, list(self._record.answered)))
            return [SentRequest(c.request, bills if c.reply else None) for c in self._record.calls]

    @property
    def journal(self) -> list[dict[str, Any]]:
        """Journal entries, with one step for each request so far."""
        __tracebackhide__ = True
        return RequestJournal(self._answered(), self._tariff)

    @property
    def totals(self) -> dict[str, Any]:
        """Their sum, as a spend object."""
        __tracebackhide__ = True
        return spend_of(self._tariff.bills(self._answered()).values())

    def __repr__(self) -> str:
        return f"<flowbudget_provider at {self.url}>"

    def _answered(self) -> list[Call]:
        __tracebackhide__ = True
        record = self._record
        with record.changed:
            if threading.current_thread().name == THREAD_NAME:  # A reply would wait for itself.
                return list(record.answered)
            self._catcher.note_reading()
            record.changed.wait_for(lambda: len(record.answered) == len(record.calls))
            answered = list(record.answered)
        self._raise_problems()  # Or an incomplete journal could be stored as a snapshot.
        return answered

    def _note_fixture(self, value: object) -> None:
        if value is self:
            self._variables.redirect()  # An earlier fixture may have loaded a .env file.
        elif is_cassette(value):
            self._cassettes.append(value)

    def _raise_problems(self) -> None:
        """Those that have not been raised yet: the application may have swallowed its errors."""
        __tracebackhide__ = True
        errors = [error for error in self._record.script_errors if error not in self._reported]
        lines = rejections_in(self._record) + [
            f"{request}: a cassette answers it. Take the vcr marker off this test"
            for cassette in self._cassettes
            for request in model_requests_in(cassette)
        ]
        lines = [line for line in dict.fromkeys(lines) if line not in self._reported]
        self._reported.update(errors, lines)
        if errors:
            raise errors[0]
        fail_for_uncounted(lines)


def rejections_in(record: Record) -> list[str]:
    return [f"{each} ({each.call_site or 'from a child process'})" for each in record.rejected]


def fail_for_uncounted(requests: list[str]) -> None:
    __tracebackhide__ = True
    if requests:
        shown = "".join(f"\n  {printable(line)}" for line in requests[:_MOST_REJECTIONS_SHOWN])
        pytest.fail(
            f"flowbudget_provider could not count a request:{shown}\n{_ADVICE}", pytrace=False
        )


def _read(reply: object, name: str) -> Reply:
    __tracebackhide__ = True
    try:
        return read_reply(reply)
    except ValueError as mistake:
        raise ValueError(f"{name} {mistake}.") from None


def _call(function: Callable[[SentRequest], _Written], number: int, request: Request) -> Reply:
    return _read(function(SentRequest(request, None)), f"what the function of reply {number} gave")
