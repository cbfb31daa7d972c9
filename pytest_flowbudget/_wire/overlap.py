"""A child's calls that wait for their turn, and so cannot be answered in the order they came."""

import threading
from collections.abc import Callable


class OverlappingCalls:
    """Those made during one request of the kit's. Each has a thread of its own."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None

    def start(self, answer: Callable[[], None], on_failure: Callable[[], None]) -> None:
        """`on_failure` has to wake the thread that reads from the child."""

        def run() -> None:
            try:
                answer()
            except BaseException as failure:
                if self._failure is None:
                    self._failure = failure
                    on_failure()

        thread = threading.Thread(target=run, name="flowbudget", daemon=True)
        self._threads.append(thread)
        thread.start()

    def finish(self) -> None:
        """Attempts that the child did not wait for were made all the same."""
        for thread in self._threads:
            thread.join()
        self.raise_failure()

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure from None
