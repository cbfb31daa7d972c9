"""Where an implementation runs: a scratch folder, a time limit and a cap on what it prints."""

import contextlib
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn, TextIO

from pytest_flowbudget._harness.calls import Caller
from pytest_flowbudget._harness.implementation import Implementation
from pytest_flowbudget._harness.watchdog import watchdog
from pytest_flowbudget._values.errors import Crash, Halt

DEFAULT_TIMEOUT_S = 10.0
MOST_OUTPUT = 1_000_000
_OUTPUT_SHOWN = 4000


class Sandbox:
    def __init__(self, implementation: Implementation, timeout_s: float | None = None) -> None:
        self.implementation = implementation
        self._timeout_s = timeout_s or DEFAULT_TIMEOUT_S
        self._slowest_s = 0.0
        self.hangs = 0
        self._halt: Halt | None = None
        self._printed = self._shown = 0
        self._folder: Path | None = None
        self._numbers = itertools.count(1)

    def new_path(self) -> Path:
        """A path in the scratch folder that has never been used."""
        return self._scratch() / f"state-{next(self._numbers)}"

    def sweep(self) -> None:
        """Remove the scratch folder. The next scenario gets a new one."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._folder, self._shown = None, 0

    @contextlib.contextmanager
    def scenario(self) -> Iterator[Caller]:
        """Run one scenario. Raises `Crash` if it was halted, even if it swallowed the halt."""
        self._halt, self._printed = None, 0
        child, seconds = self.implementation.child, self._patience_s()
        started, written = time.monotonic(), self._written_past_python()
        try:
            with (
                contextlib.chdir(self._scratch()),
                contextlib.redirect_stdout(_Metered(sys.stdout, self._print)),
                contextlib.redirect_stderr(_Metered(sys.stderr, self._print)),
                watchdog(seconds, lambda: self._hung(seconds), child.interrupt if child else None),
                contextlib.closing(Caller(self.implementation)) as call,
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
            raise Crash(self._halt)
        self._slowest_s = max(self._slowest_s, time.monotonic() - started)

    def halt(self, why: str, *, costly: bool = True) -> NoReturn:
        self._halt = self._halt or Halt(why, costly=costly)
        raise self._halt

    def _patience_s(self) -> float:
        """Once it has hung, a wait in proportion to its pace is enough; else a run takes hours."""
        if not self.hangs:
            return self._timeout_s
        child = self.implementation.child
        pace_s = max(self._slowest_s, child.startup_s if child else 0)
        return min(self._timeout_s, max(2 if self.hangs < 8 else 0.5, 20 * pace_s))

    def _hung(self, seconds: float) -> NoReturn:
        self.hangs += self._halt is None
        self.halt(f"timed out after {seconds:.3g} s (see --flowbudget-timeout)")

    def _written_past_python(self) -> int:
        """Under pytest's capture, 1 and 2 are files, so writes that bypass `sys.stdout` show."""
        child = self.implementation.child
        try:
            return child.stderr.size if child else os.fstat(1).st_size + os.fstat(2).st_size
        except OSError:
            return 0

    def _print(self, stream: TextIO, text: str, size: int) -> None:
        if text and self._shown < _OUTPUT_SHOWN:
            self._shown += stream.write(text[: _OUTPUT_SHOWN - self._shown])
        self._printed += size
        if self._printed > MOST_OUTPUT and not self._halt:
            self.halt(f"printed more than {MOST_OUTPUT:,} characters in one scenario")

    def _scratch(self) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="flowbudget-"))
        return self._folder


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
