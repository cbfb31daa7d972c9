"""Which steps of a run may start."""

import graphlib
import heapq
from dataclasses import dataclass, field
from typing import Any

Step = dict[str, Any]


@dataclass(eq=False)
class Task:
    """A step, and how far it has come in one run."""

    step: Step
    position: int
    needs: list["Task"] = field(default_factory=list, repr=False)
    needed_by: list["Task"] = field(default_factory=list, repr=False)
    needs_left: int = 0
    attempts: int = 0
    failures: int = 0
    running: bool = False
    done: bool = False

    @property
    def id(self) -> str:
        return str(self.step["id"])


class Schedule:
    """Ready steps start in the flow's order. A `wait` is set aside until no other can.

    Raises `ValueError` if the steps' `needs` cannot be met.
    """

    def __init__(self, steps: list[Step]) -> None:
        self.tasks = [Task(step, position) for position, step in enumerate(steps)]
        self.is_graph = any(step.get("needs") is not None for step in steps)
        self.has_failed = False
        self._ready: list[int] = []
        self._waits: list[Task] = []
        by_id = _by_id(self.tasks) if self.is_graph else {}
        for task in self.tasks:
            task.needs = self._needs_of(task, by_id)
            task.needs_left = len(task.needs)
            for needed in task.needs:
                needed.needed_by.append(task)
            if not task.needs:
                self._make_ready(task)
        if self.is_graph:
            _refuse_cycles(self.tasks)

    def next_ready(self) -> Task | None:
        while self._ready:
            task = self.tasks[self._ready[0]]
            if not (task.running or task.done):
                return task
            heapq.heappop(self._ready)
        return None

    def ready_waits(self) -> list[Task]:
        return sorted((task for task in self._waits if not task.done), key=lambda t: t.position)

    def started(self, task: Task) -> None:
        task.running = True
        task.attempts += 1

    def ended(self, task: Task, *, ok: bool, crashed: bool = False) -> None:
        """An attempt that a crash cut short is made again, and uses up no retry."""
        task.running, task.done = False, ok
        if ok:
            for dependent in task.needed_by:
                dependent.needs_left -= 1
                if not dependent.needs_left:
                    self._make_ready(dependent)
            return
        task.failures += not crashed
        if task.failures > task.step["retries"]:
            self.has_failed = True
        else:
            self._make_ready(task)

    def _make_ready(self, task: Task) -> None:
        if task.step["type"] == "wait":
            self._waits.append(task)
        else:
            heapq.heappush(self._ready, task.position)

    def _needs_of(self, task: Task, by_id: dict[str, Task]) -> list[Task]:
        needs = task.step.get("needs")
        if needs is None:
            return [self.tasks[task.position - 1]] if task.position else []
        if not isinstance(needs, list | tuple) or not all(isinstance(id, str) for id in needs):
            raise ValueError(f"step {task.id!r}: needs is a list of step ids, not {needs!r}")
        if unknown := [repr(id) for id in needs if id not in by_id]:
            raise ValueError(f"step {task.id!r} needs {', '.join(unknown)}: no such step")
        return [by_id[id] for id in dict.fromkeys(needs)]


def _by_id(tasks: list[Task]) -> dict[str, Task]:
    by_id: dict[str, Task] = {}
    for task in tasks:
        if by_id.setdefault(task.id, task) is not task:
            raise ValueError(f"two steps have the id {task.id!r}; with needs, each has its own")
    return by_id


def _refuse_cycles(tasks: list[Task]) -> None:
    try:
        graphlib.TopologicalSorter({task: task.needs for task in tasks}).prepare()
    except graphlib.CycleError as error:
        cycle = list(reversed(error.args[1]))
        message = f"the steps' needs form a cycle: {' needs '.join(repr(t.id) for t in cycle)}"
        if any(task.step.get("needs") is None for task in cycle):
            message += " (a step without needs needs the step before it)"
        raise ValueError(message) from None
