"""Watching an implementation as it runs: its scratch folder, its time, and what it prints."""

import contextlib
import itertools
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, TextIO, TypeVar

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.exits import exit_guarded
from pytest_flowbudget._harness.host import bytes_written, other_threads
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.watchdog import Watchdog
from pytest_flowbudget._values.errors import Crash, Halt, Timeout
from pytest_flowbudget._values.tracebacks import their_frames

MOST_OUTPUT = 1_000_000
_OUTPUT_SHOWN = 4000
_Result = TypeVar("_Result")


@dataclass
class History:
    """What earlier checks have shown of the implementation."""

    # The requirements whose failures have repeated.
    confirmed: set[str] = field(default_factory=set)
    is_flaky: bool = False
    timeouts: int = 0
    # It has used up the whole allowance for a start-up, so it was not merely slow to start.
    hangs_for_good: bool = False
    # An experiment has timed out twice in a row, so its time-outs are not mere pauses.
    hangs_repeat: bool = False


class Supervisor:
    def __init__(self, implementation: Implementation, timeout_s: float | None = None) -> None:
        self.implementation = implementation
        self.watchdog = Watchdog(timeout_s)
        self.history = History()
        self.scenarios = 0
        self._halt: Halt | None = None
        self._printed = self._shown = 0
        self._folder: Path | None = None
        self._numbers = itertools.count(1)

    def new_path(self) -> Path:
        """A path in the scratch folder that has never been used."""
        return self.scratch() / f"state-{next(self._numbers)}"

    def scratch(self) -> Path:
        self._folder = self._folder or leftovers.new_folder()
        return self._folder

    def move_to(self, folder: Path) -> None:
        """Use a scratch folder that another process has made, and will remove."""
        self._folder, self._shown = folder, 0

    def sweep(self) -> None:
        """Remove the scratch folder. The next scenario gets a new one."""
        if self._folder:
            leftovers.remove_folder(self._folder)
        self._folder, self._shown = None, 0

    def progress(self) -> None:
        """The implementation has moved on, so the time-out starts again. From any thread.

        Call it only for what a scenario has a bounded number of, or a loop would never end.
        """
        self.watchdog.progress()

    def holding_up(self, seconds: float) -> None:
        """The kit is about to keep the implementation waiting, which is not its silence."""
        self.watchdog.progress(seconds)

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        """Around a start-up within a scenario, which has a longer time-out."""
        before = self.watchdog.allowed_s
        self.watchdog.allow(max(before, self.watchdog.start_up_s))
        yield
        self.watchdog.allow(before)

    @contextlib.contextmanager
    def scenario(self) -> Iterator[Caller]:
        """Run one scenario. Raises `Crash` if it was halted, even if it swallowed the halt."""
        self._halt, self._printed = None, 0
        child, watchdog = self.implementation.child, self.watchdog
        watchdog.waits_for_imports = is_patient = not self.history.hangs_for_good
        seconds = watchdog.start_up_s if is_patient and not self.scenarios else watchdog.timeout_s
        self.scenarios += 1
        written = self._written_past_python()
        if child:
            child.starting = self._starting_a_child
        try:
            with (
                contextlib.chdir(self.scratch()),
                contextlib.redirect_stdout(_Metered(sys.stdout, self._print)),
                contextlib.redirect_stderr(_Metered(sys.stderr, self._print)),
                exit_guarded(self.halt),
                watchdog.watching(seconds, self._hung, child.interrupt if child else None),
                contextlib.closing(Caller(self.implementation, watchdog.progress)) as call,
            ):
                try:
                    yield call
                finally:
                    if child:
                        child.end_scenario()
                self._print(sys.stdout, "", self._written_past_python() - written)
        except (Halt, Crash):
            if not self._halt:
                raise
        if self._halt:
            if self._halt.hung_or_exited:
                leftovers.end_processes_in(self.scratch())
            raise Crash(self._halt)

    def again_if_paused(self, play: Callable[[], _Result]) -> _Result:
        """For a replay or an experiment, in which one pause would change a failure's name."""
        history, timeouts = self.history, self.history.timeouts
        result = play()
        if history.timeouts > timeouts and not history.hangs_repeat:
            timeouts, result = history.timeouts, play()
            history.hangs_repeat = history.timeouts > timeouts
        return result

    def halt(self, why: str, *, hung_or_exited: bool = True) -> NoReturn:
        self._halt = self._halt or Halt(why, hung_or_exited=hung_or_exited)
        raise self._halt

    @contextlib.contextmanager
    def _starting_a_child(self) -> Iterator[None]:
        with self.starting():
            yield
        if not self.history.hangs_for_good:  # Its first calls may load what it needs.
            self.watchdog.allow(self.watchdog.start_up_s)

    def _hung(self) -> NoReturn:
        seconds = self.watchdog.allowed_s
        self.history.timeouts += self._halt is None
        self.history.hangs_for_good |= seconds > self.watchdog.timeout_s
        why = f"timed out: nothing happened for {seconds:.3g} s (see --flowbudget-timeout)"
        self._halt = self._halt or Timeout(why, stack=_stacks_of_other_threads())
        raise self._halt

    def _written_past_python(self) -> int:
        child = self.implementation.child
        return child.stderr.size if child else bytes_written()

    def _print(self, stream: TextIO, text: str, size: int) -> None:
        if text and stream.isatty():  # Somebody is watching, perhaps in a debugger.
            stream.write(text)
        elif text and self._shown < _OUTPUT_SHOWN:
            self._shown += stream.write(text[: _OUTPUT_SHOWN - self._shown])
        self._printed += size
        if self._printed > MOST_OUTPUT and not self._halt:
            self.halt(f"printed more than {MOST_OUTPUT:,} characters in one scenario")


def _stacks_of_other_threads() -> str:
    frames = [sys._current_frames().get(thread.ident or 0) for thread in other_threads()[-3:]]
    stacks = (their_frames(traceback.extract_stack(frame)) for frame in frames if frame)
    return "".join(f"in another thread:\n{stack}" for stack in stacks if stack)


class _Metered:
    def __init__(self, stream: TextIO, on_write: Callable[[TextIO, str, int], None]) -> None:
        self._stream = stream
        self._on_write = on_write

    def write(self, text: str) -> int:
        self._on_write(self._stream, text, len(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
