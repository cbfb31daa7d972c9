"""When requests are caught: in each test that uses the fixture, in its fixtures, and at exit.

This is a pytest plugin of its own, which is registered only once such a test has been collected.
"""

import atexit
import sys
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from pytest_flowbudget._application.background import TestPhase
from pytest_flowbudget._application.catcher import Catcher
from pytest_flowbudget._application.hooks import HOOKS
from pytest_flowbudget._application.hooks.patching import Patcher
from pytest_flowbudget._application.provider import FakeProvider, fail_for_uncounted, rejections_in
from pytest_flowbudget._application.variables import Variables
from pytest_flowbudget._provider.exchange import Reply
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import ProviderServer
from pytest_flowbudget._values.text import printable

FIXTURE = "flowbudget_provider"
_NAME = "flowbudget-application"
_BETWEEN_TESTS = Reply(
    f"This test does not use {FIXTURE}, but its client or its thread was made by one that does. "
    "Give it the fixture too, or a client of its own.",
    status=400,
)
_LATE = (
    "a test's background work called a model after the test had read its journal or its totals, so "
    "that request is not in them. Wait for that work first:"
)


class CatchingSession:
    def __init__(self, root: Path) -> None:
        # It has one address for all tests, since an application may keep its first client. It
        # keeps no connection, since that client may outlive its event loop.
        self._server = ProviderServer(lambda request: _BETWEEN_TESTS, keeps_connections=False)
        self._catcher = Catcher(self._server, root)
        self._patcher = Patcher(HOOKS, self._catcher)
        self._test: FakeProvider | None = None

    @classmethod
    def of(cls, config: pytest.Config) -> "CatchingSession":
        if not (session := config.pluginmanager.get_plugin(_NAME)):
            session = cls(config.rootpath)
            config.pluginmanager.register(session, _NAME)
        return session

    def current_provider(self, item: pytest.Item) -> FakeProvider:
        """It is made before the test's first fixture, and so ends after the last."""
        if not self._test:
            undo = ExitStack()
            record, variables = self._start_catching(undo)
            self._test = test = FakeProvider(self._catcher, record, variables)
            self._catcher.background.test = TestPhase(item.nodeid)
            undo.callback(self._leave_test)
            item.addfinalizer(lambda: _end(undo, test))
        return self._test

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        if FIXTURE not in request.fixturenames:
            return (yield)
        if fixturedef.scope == "function":
            test = self.current_provider(request.node)
            test._note_fixture(value := (yield))
            return value
        # Its teardown may come after any later test. The finalizers run last first.
        teardown = ExitStack()
        fixturedef.addfinalizer(teardown.close)
        try:
            with ExitStack() as set_up:
                self._start_catching(set_up, for_a_wider_fixture=True)
                return (yield)
        finally:
            fixturedef.addfinalizer(
                lambda: self._start_catching(teardown, for_a_wider_fixture=True)
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        __tracebackhide__ = True
        try:
            yield
        finally:
            if self._test:
                self._test._raise_problems()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        """Its own test may be over by now, so whichever ends next has to say it."""
        yield
        late, self._catcher.late = self._catcher.late, []
        if late:
            pytest.fail(f"{_LATE}\n  {printable(': '.join(late[0]))}", pytrace=False)

    def pytest_runtest_logfinish(self) -> None:
        self._remove_idle_hooks()

    def pytest_unconfigure(self) -> None:
        # The last handler runs first, and so before an SDK's own sends what it still holds.
        atexit.register(self._catch_until_the_end)

    def _start_catching(
        self, undo: ExitStack, *, for_a_wider_fixture: bool = False
    ) -> tuple[Record, Variables]:
        catcher, server = self._catcher, self._server
        undo.callback(self._remove_idle_hooks)
        undo.callback(setattr, catcher, "catches_all_threads", catcher.catches_all_threads)
        undo.callback(setattr, server, "record", server.record)
        catcher.catches_all_threads = True
        server.record = record = Record(lambda request: Reply())
        if for_a_wider_fixture:  # No test's provider will look at this record.
            undo.callback(lambda: fail_for_uncounted(rejections_in(record)))
        self._patcher.install()
        variables = Variables(server.url, server.key)
        # What a wider fixture sets is meant to last.
        undo.callback(variables.restore, keeping_later_changes=for_a_wider_fixture)
        variables.redirect()
        return record, variables

    def _leave_test(self) -> None:
        self._test = self._catcher.background.test = None
        self._catcher.exempt.clear()
        # The Agents SDK sends traces from one thread for the whole process, which may be older
        # than the test. So they are sent now, while they are still caught.
        if tracing := sys.modules.get("agents.tracing"):
            getattr(tracing, "flush_traces", lambda: None)()

    def _remove_idle_hooks(self) -> None:
        if not self._catcher.is_needed:
            self._patcher.remove()

    def _catch_until_the_end(self) -> None:
        self._catcher.catches_all_threads = True
        self._patcher.install()


def _end(undo: ExitStack, test: FakeProvider) -> None:
    __tracebackhide__ = True
    undo.close()
    test._raise_problems()
