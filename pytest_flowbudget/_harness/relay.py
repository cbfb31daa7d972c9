"""What pytest would miss of a host: its warnings, logs, output and coverage."""

import builtins
import contextlib
import importlib
import io
import logging
import os
import pickle
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_flowbudget._values.text import brief

_MOST_KEPT = 100
_PLAIN = (str, int, float, bool, type(None))
_COVERAGE_OPTIONS = (
    *("branch", "concurrency", "cover_pylib", "relative_files", "context", "plugins"),
    *("source", "source_pkgs", "include", "omit"),
)


@dataclass
class Relay:
    """Made in the parent, filled in the host, and delivered in the parent."""

    # A stream that has a file behind it is shared with the host already.
    streams_in_memory: list[str]
    log_level: int
    # Each is pickled by itself, since the host may be unable to import its category.
    warning_filters: list[bytes]
    warned: list[tuple[str, type[Warning], str, int]] = field(default_factory=list)
    logged: list[dict[str, Any]] = field(default_factory=list)
    printed: dict[str, str] = field(default_factory=dict)
    # The traceback of the first exception that ended a thread.
    escaped: str = ""
    coverage: bytes = b""

    @classmethod
    def like_here(cls) -> "Relay":
        filters = list(_each_that_works(pickle.dumps, warnings.filters))
        in_memory = [name for name in ("stdout", "stderr") if _is_in_memory(name)]
        return cls(in_memory, logging.getLogger().level, filters)

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        buffers = {name: io.StringIO() for name in self.streams_in_memory}
        streams = {name: getattr(sys, name) for name in buffers}
        vars(sys).update(buffers)
        root, keeper = logging.getLogger(), _Keeper(self.logged)
        their_hook, threading.excepthook = threading.excepthook, self._keep_escaped
        root.level = min(root.level, self.log_level)
        root.handlers = [keeper, *(each for each in root.handlers if not _is_pytests(each))]
        with warnings.catch_warnings(record=True) as caught:
            relayed = list(_each_that_works(pickle.loads, self.warning_filters))
            own = (each for each in warnings.filters if each[2] not in vars(builtins).values())
            warnings.filters = [*(each for each in own if each not in relayed), *relayed]
            yield
        threading.excepthook = their_hook
        root.removeHandler(keeper)
        vars(sys).update(streams)
        sys.stdout.flush()
        sys.stderr.flush()
        self.printed = {name: buffer.getvalue() for name, buffer in buffers.items()}
        for each in caught[:_MOST_KEPT]:
            category = next(base for base in each.category.__mro__ if base.__module__ == "builtins")
            self.warned.append((str(each.message), category, each.filename, each.lineno))

    def _keep_escaped(self, escaped: threading.ExceptHookArgs) -> None:
        if isinstance(escaped.exc_value, Exception) and not self.escaped:
            self.escaped = "".join(traceback.format_exception(escaped.exc_value))

    def deliver(self) -> None:
        if self.escaped:
            error = RuntimeError(f"in a thread of the host process:\n{self.escaped}")
            threading.excepthook(threading.ExceptHookArgs((RuntimeError, error, None, None)))
        for name, text in self.printed.items():
            getattr(sys, name).write(text)
        for warning in self.warned:
            warnings.showwarning(*warning)
        for record in map(logging.makeLogRecord, self.logged):
            handlers = list(filter(_is_pytests, logging.getLogger().handlers))
            for handler in handlers or filter(None, [logging.lastResort]):
                if record.levelno >= handler.level:
                    handler.handle(record)
        if self.coverage and (measuring := _current_coverage()):
            data = sys.modules["coverage"].CoverageData(no_disk=True)
            data.loads(self.coverage)
            measuring.get_data().update(data)
            if hasattr(data, "close"):  # Older releases of coverage cannot close one in memory.
                data.close(force=True)


def coverage_options() -> dict[str, Any] | None:
    measuring = _current_coverage()
    return measuring and {f"run:{n}": measuring.get_option(f"run:{n}") for n in _COVERAGE_OPTIONS}


class OwnCoverage:
    """The parent's measurement writes to the parent's file, so the host makes its own."""

    def __init__(self, options: dict[str, Any] | None) -> None:
        self._own = None
        if options:
            if inherited := _current_coverage():
                inherited.stop()
            self._own = importlib.import_module("coverage").Coverage(
                data_file=None, config_file=False
            )
            quiet = ["no-data-collected", "module-not-measured", "module-not-imported"]
            for option, value in (options | {"run:disable_warnings": quiet}).items():
                self._own.set_option(option, value)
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
            formatted = dict.fromkeys(["args", "exc_info", "exc_text", "stack_info"])
            fields = vars(record) | formatted | {"msg": self.format(record)}
            self._kept.append({k: v if type(v) in _PLAIN else brief(v) for k, v in fields.items()})


def _each_that_works(convert: Callable[[Any], Any], values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        with contextlib.suppress(pickle.PickleError, ImportError, AttributeError):
            yield convert(value)


def _is_pytests(handler: logging.Handler) -> bool:
    """It keeps its records in memory, or hands them to the parent as ours does."""
    return type(handler).__module__.startswith(("_pytest", __name__))


def _is_in_memory(stream: str) -> bool:
    """Or redirected, which a fresh interpreter would not be."""
    try:
        file = getattr(sys, stream).fileno()
        return not os.path.sameopenfile(file, 1 if stream == "stdout" else 2)
    except (OSError, ValueError):
        return True


def _current_coverage() -> Any:
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage and coverage.current()
