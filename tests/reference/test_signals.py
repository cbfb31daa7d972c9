import asyncio
import contextlib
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


@pytest.mark.parametrize(
    ("error", "reaches_the_aborter"),
    [(asyncio.CancelledError, False), (KeyboardInterrupt, True), (SystemExit, True)],
)
def test_no_exception_of_a_listener_stops_the_others(error, reaches_the_aborter):
    controller, calls = AbortController(), []

    def raising(_):
        raise error

    controller.signal.add_listener(raising)
    controller.signal.add_listener(calls.append)
    AbortSignal.any([controller.signal]).add_listener(calls.append)
    with pytest.raises(error) if reaches_the_aborter else contextlib.nullcontext():
        controller.abort("why")

    assert calls == ["why", "why"]


def test_dependents_are_notified_in_the_order_they_were_made():
    controller, calls = AbortController(), []
    signals = {"a": controller.signal}
    for name, sources in [("b", "a"), ("c", "b"), ("d", "a"), ("e", "dc"), ("f", "b")]:
        signals[name] = AbortSignal.any(signals[source] for source in sources)
    for name in reversed(signals):
        signals[name].add_listener(lambda _, name=name: calls.append(name))
    controller.abort()

    assert "".join(calls) == "abcdef"


def test_dropped_timeouts_share_one_thread_and_are_forgotten():
    threads = threading.active_count()
    dropped = [weakref.ref(AbortSignal.timeout(3600)) for _ in range(500)]

    assert threading.active_count() <= threads + 1
    assert not any(reference() for reference in dropped)
    assert AbortSignal.timeout(0).wait(30)


def test_a_dropped_timeout_still_fires_for_whoever_listens_to_its_dependent():
    fired = threading.Event()
    AbortSignal.any([AbortSignal.timeout(0.2)]).add_listener(lambda _: fired.set())
    gc.collect()

    assert fired.wait(30)


def test_a_listener_that_blocks_holds_up_no_other_timeout():
    done = threading.Event()
    AbortSignal.timeout(0.2).add_listener(lambda _: AbortSignal.timeout(0).wait(30) and done.set())

    assert done.wait(20)
