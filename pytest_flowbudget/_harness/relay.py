"""What pytest would miss of a forked worker: its warnings, logs, output and coverage."""

import contextlib
import io
import logging
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_MOST_KEPT = 100
_COVERAGE_OPTIONS = (
    *("branch", "concurrency", "cover_pylib", "relative_files", "context", "plugins"),
    *("source", "source_pkgs", "include", "omit"),
)


@dataclass
class Relay:
    """Filled in the worker, and delivered in its parent."""

    warned: list[tuple[str, type[Warning], str, int]] = field(default_factory=list)
    logged: list[dict[str, Any]] = field(default_factory=list)
    printed: dict[str, str] = field(default_factory=dict)
    coverage: bytes = b""

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        # A stream that has a file behind it is shared with the parent already.
        buffers = {name: io.StringIO() for name in ("stdout", "stderr") if _is_in_memory(name)}
        streams = {name: getattr(sys, name) for name in buffers}
        vars(sys).update(buffers)
        root = logging.getLogger()
        handlers = root.handlers
        # Pytest's handlers keep their records in memory too.
        theirs = [each for each in handlers if not type(each).__module__.startswith("_pytest")]
        keeper = _Keeper(self.logged)
        root.handlers = theirs if theirs == handlers else [*theirs, keeper]
        with warnings.catch_warnings(record=True) as caught:
            yield
        root.handlers = handlers + [h for h in root.handlers if h not in (*theirs, keeper)]
        vars(sys).update(streams)
        sys.stdout.flush()
        sys.stderr.flush()
        self.printed = {name: buffer.getvalue() for name, buffer in buffers.items()}
        for each in caught[:_MOST_KEPT]:
            category = next(base for base in each.category.__mro__ if base.__module__ == "builtins")
            self.warned.append((str(each.message), category, each.filename, each.lineno))

    def deliver(self) -> None:
        for name, text in self.printed.items():
            getattr(sys, name).write(text)
        for warning in self.warned:
            warnings.showwarning(*warning)
        for record in map(logging.makeLogRecord, self.logged):
            for handler in logging.getLogger().handlers:
                if (
                    type(handler).__module__.startswith("_pytest")
                    and record.levelno >= handler.level
                ):
                    handler.handle(record)
        if self.coverage and (measuring := _current_coverage()):
            data = sys.modules["coverage"].CoverageData(no_disk=True)
            data.loads(self.coverage)
            measuring.get_data().update(data)
            if hasattr(data, "close"):  # Older releases of coverage cannot close one in memory.
                data.close(force=True)


class WorkerCoverage:
    """The parent's measurement writes to the parent's file, so the worker makes its own."""

    def __init__(self) -> None:
        self._own = None
        if inherited := _current_coverage():
            inherited.stop()
            self._own = type(inherited)(data_file=None, config_file=False)
            for option in (f"run:{name}" for name in _COVERAGE_OPTIONS):
                self._own.set_option(option, inherited.get_option(option))
            self._own.set_option(
                "run:disable_warnings",
                ["no-data-collected", "module-not-measured", "module-not-imported"],
            )
            self._own.start()

    def finish(self) -> bytes:
        if not self._own:
            return b""
        self._own.stop()
        return bytes(self._own.get_data().dumps())


class _Keeper(logging.Handler):
    def __init__(self, kept: list[dict[str, Any]]) -> None:
        super().__init__()
        self._kept = kept

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._kept) < _MOST_KEPT:
            plain = {k: v for k, v in vars(record).items() if type(v) in (str, int, float)}
            self._kept.append(plain | {"msg": self.format(record), "exc_text": None})


def _is_in_memory(stream: str) -> bool:
    try:
        getattr(sys, stream).fileno()
    except (OSError, ValueError):
        return True
    return False


def _current_coverage() -> Any:
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage and coverage.current()
