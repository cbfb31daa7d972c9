"""Handing out the replies that a test has scripted."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping

from pytest_flowbudget._provider.billing import Terms, context_window
from pytest_flowbudget._provider.exchange import Reply, Request

Scripted = Reply | Callable[[Request], Reply]
_GATHERING_S = 0.05
_LONGEST_LOOP = 100
_ENDLESS = Reply(
    f"The script's last reply is a tool call, and has been repeated {_LONGEST_LOOP} times in one "
    "conversation. End the script with a text.",
    status=400,
)
# The input is only an estimate, so a prompt is refused only when it is surely too long.
_WINDOWS_ALLOWED, _SMALLEST_WINDOW = 2, 8000


class ReplyScript:
    """`replies` are by their `when`, in order, and under `None` are those that have none."""

    def __init__(
        self, replies: Mapping[str | None, list[Scripted]], like: Mapping[str, str]
    ) -> None:
        self._by_content = {
            when: _Queue(each) for when, each in replies.items() if when is not None
        }
        self._others = _Queue(replies.get(None, [Reply()]))
        self._like = like

    def __call__(self, request: Request) -> Reply:
        if request.is_embedding:
            return Reply()
        if self._is_too_long(request):
            return Reply(status=400, too_long=True)
        text = request.prompt.text if self._by_content else ""
        fitting = (queue for when, queue in self._by_content.items() if when in text)
        return next(fitting, self._others).reply_to(request)

    def _is_too_long(self, request: Request) -> bool:
        needed = request.estimated_input / _WINDOWS_ALLOWED
        if needed < _SMALLEST_WINDOW:
            return False
        window = context_window(self._like.get(request.model, request.model), Terms.of(request))
        return window is not None and needed > window


class _Queue:
    """Hands out the replies in order, and the last one from then on.

    While they still differ, a request waits a moment for others. Those that are then in flight
    together are served in the order of their content, so that a race seldom chooses who gets what.
    """

    def __init__(self, replies: Iterable[Scripted]) -> None:
        self._replies = deque(replies)
        self._repeats = 0
        self._changed = threading.Condition()
        self._waiting: list[Request] = []
        self._given: dict[int, Scripted] = {}

    def reply_to(self, request: Request) -> Reply:
        scripted = self._take(request)
        reply = scripted if isinstance(scripted, Reply) else scripted(request)
        if reply.tools and self._repeats >= _LONGEST_LOOP:
            turns = sum(block.opens_message for block in request.prompt.blocks) // 2
            if turns >= _LONGEST_LOOP:
                return _ENDLESS
        return reply

    def _take(self, request: Request) -> Scripted:
        with self._changed:
            if all(reply == self._replies[0] for reply in self._replies):
                return self._next()
            self._waiting.append(request)
            self._changed.notify_all()
            while request.number not in self._given:
                if not self._changed.wait(_GATHERING_S):
                    self._serve_waiting()
            return self._given.pop(request.number)

    def _serve_waiting(self) -> None:
        self._waiting.sort(key=lambda r: (r.estimated_input, json.dumps(r.body, sort_keys=True)))
        self._given |= {request.number: self._next() for request in self._waiting}
        self._waiting.clear()
        self._changed.notify_all()

    def _next(self) -> Scripted:
        if len(self._replies) > 1:
            return self._replies.popleft()
        self._repeats += 1
        return self._replies[0]
