import asyncio
import gc
import threading
import weakref

import pytest
from implementations.tally import Controller as ForeignController

from pytest_flowbudget.signals import AbortController, AbortError, AbortSignal


def test_the_first_reason_wins_and_the_default_is_an_abort_error():
    first, plain = AbortController(), AbortController()
    first.abort("one")
    first.abort("two")
    plain.abort()

    assert first.signal.reason == "one"
    assert isinstance(plain.signal.reason, AbortError)


def test_listeners_run_in_order_once_and_past_one_that_raises(caplog):
    controller, calls = AbortController(), []

    def first(reason):
        calls.append(("first", reason))
        raise RuntimeError("oops")

    for listener in (first, first, calls.append):
        controller.signal.add_listener(listener)
    controller.abort("why")
    controller.signal.add_listener(calls.append)
    controller.abort("again")

    assert calls == [("first", "why"), "why"]
    assert "oops" in caplog.text


def test_a_listener_can_remove_one_that_has_not_run():
    controller, calls = AbortController(), []
    controller.signal.add_listener(lambda _: controller.signal.remove_listener(calls.append))
    controller.signal.add_listener(calls.append)
    controller.abort()

    assert calls == []


def test_all_dependents_are_marked_before_any_listener_runs():
    controller, seen = AbortController(), []
    child = AbortSignal.any([controller.signal])
    grandchild = AbortSignal.any([child])
    controller.signal.add_listener(lambda _: seen.append((child.aborted, grandchild.aborted)))
    controller.abort()

    assert seen == [(True, True)]


def test_no_lock_is_held_while_a_listener_runs():
    controller, other = AbortController(), AbortController()

    def abort_the_other_from_a_thread(_):
        thread = threading.Thread(target=other.abort)
        thread.start()
        thread.join(10)
        seen.append(other.signal.aborted)

    seen = []
    controller.signal.add_listener(abort_the_other_from_a_thread)
    controller.abort()

    assert seen == [True]


def test_any_takes_foreign_signals_and_fired_ones():
    foreign, fired = ForeignController(), AbortController()
    fired.abort("early")
    combined = AbortSignal.any([foreign.signal])
    foreign.abort("late")

    assert combined.reason == "late"
    assert AbortSignal.any([AbortController().signal, fired.signal]).reason == "early"


def test_a_source_keeps_a_chain_alive_only_while_it_is_heard():
    controller, calls = AbortController(), []
    heard, unheard = (AbortSignal.any([AbortSignal.any([controller.signal])]) for _ in range(2))
    heard.add_listener(calls.append)
    unheard.add_listener(print)
    unheard.remove_listener(print)
    gone = weakref.ref(unheard)
    del heard, unheard
    gc.collect()

    assert gone() is None
    controller.abort("why")
    assert calls == ["why"]


def test_raise_if_aborted():
    quiet, failed, plain = AbortController(), AbortController(), AbortController()
    failed.abort(KeyError("why"))
    plain.abort("text")

    assert quiet.signal.raise_if_aborted() is None
    with pytest.raises(KeyError):
        failed.signal.raise_if_aborted()
    with pytest.raises(AbortError, match="text"):
        plain.signal.raise_if_aborted()


def test_wait_and_timeout():
    deadline = AbortSignal.timeout(0.01)

    assert AbortController().signal.wait(0.001) is False
    assert deadline.wait(30) is True
    assert isinstance(deadline.reason, TimeoutError)
    with pytest.raises(ValueError, match="zero or more"):
        AbortSignal.timeout(-1)


def test_a_signal_can_be_awaited_while_a_thread_aborts_it():
    controller = AbortController()

    async def wait():
        threading.Timer(0.01, controller.abort, ["why"]).start()
        return await controller.signal, await controller.signal

    assert asyncio.run(wait()) == ("why", "why")
