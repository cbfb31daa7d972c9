"""Where a thread, a task or a pooled job starts, so that it is known as its test's."""

from collections.abc import Callable, Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Catcher
from pytest_flowbudget._application.hooks.patching import Patch
from pytest_flowbudget._provider.server import THREAD_NAME

_POOLS = "concurrent.futures.thread"


def hook_threads(threading: Any, catcher: Catcher) -> Iterator[Patch]:
    begin = threading.Thread.start

    def start(self: Any) -> None:
        # A pool's thread works for whoever gives it a job.
        is_a_pools = getattr(getattr(self, "_target", None), "__module__", None) == _POOLS
        if self.name != THREAD_NAME and not is_a_pools:
            catcher.background.add(self)
        begin(self)

    yield Patch(threading.Thread, "start", start)


def hook_tasks(base_events: Any, catcher: Catcher) -> Iterator[Patch]:
    create = base_events.BaseEventLoop.create_task

    def create_task(self: Any, *arguments: Any, **options: Any) -> Any:
        catcher.background.add(task := create(self, *arguments, **options))
        return task

    yield Patch(base_events.BaseEventLoop, "create_task", create_task)


def hook_pools(pools: Any, catcher: Catcher) -> Iterator[Patch]:
    queue, background = pools.ThreadPoolExecutor.submit, catcher.background

    def submit(self: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if not (owner := background.starter):
            return queue(self, function, *arguments, **options)

        def job() -> Any:
            with background.job_of(owner):
                return function(*arguments, **options)

        background.add(future := queue(self, job))
        return future

    yield Patch(pools.ThreadPoolExecutor, "submit", submit)


def hook_callbacks(futures: Any, catcher: Catcher) -> Iterator[Patch]:
    """A job's callback runs on the pool's thread, once the job is done."""
    add, background = futures.Future.add_done_callback, catcher.background

    def add_done_callback(self: Any, fn: Callable[[Any], object]) -> None:
        if not (owner := background.starter):
            return add(self, fn)  # type: ignore[no-any-return]
        background.add(called := futures.Future())

        def callback(future: Any) -> None:
            try:
                with background.job_of(owner):
                    fn(future)
            finally:
                called.set_result(None)

        add(self, callback)

    yield Patch(futures.Future, "add_done_callback", add_done_callback)
