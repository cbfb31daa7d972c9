"""What a worker reports about one attempt."""

from dataclasses import dataclass
from typing import Any, Protocol

_MOST_TOKENS = 2**40  # Far beyond any real attempt, and keeps a day's sums inside 64 bits.


@dataclass(frozen=True)
class Attempt:
    """What a worker reports. A token count of `None` means that the provider gave none.

    The two cache counts are parts of `tokens_input`.
    """

    ok: bool = True
    tokens_input: int | None = None
    tokens_output: int | None = None
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0

    def __post_init__(self) -> None:
        # 0 and 1 do for `ok`, except in `Attempt(1, 310)`: two counts, one place too early.
        shifted = self.tokens_input is not None and self.tokens_output is None
        if self.ok not in (True, False) or (shifted and type(self.ok) is int):
            raise ValueError(
                f"an attempt's `ok` is True or False, not {self.ok!r}. The token counts come "
                "after it: Attempt(True, tokens_input, tokens_output)"
            )


class AttemptLike(Protocol):
    """It may also have the two cache counts."""

    @property
    def ok(self) -> bool: ...
    @property
    def tokens_input(self) -> int | None: ...
    @property
    def tokens_output(self) -> int | None: ...


def read_report(report: Any) -> tuple[Attempt, ValueError | None]:
    """The attempt to book, and the worker's mistake if it made one.

    A mistake fails the attempt, but the counts that make sense were spent, and are kept.
    """
    if not all(hasattr(report, name) for name in ("ok", "tokens_input", "tokens_output")):
        return Attempt(False), ValueError(f"the worker returned {report!r}, not an Attempt")
    mistakes = []

    def count(name: str) -> int | None:
        value = getattr(report, name, None)
        if value is None or (type(value) is int and 0 <= value <= _MOST_TOKENS):
            return value
        mistakes.append(f"{name}={value!r}: a count of tokens is a whole number, zero or more")
        return None

    tokens_input, tokens_output = count("tokens_input"), count("tokens_output")
    read, written = count("tokens_cache_read") or 0, count("tokens_cache_write") or 0
    if read + written > (tokens_input or 0):
        mistakes.append(
            f"{read + written} cached tokens and tokens_input={tokens_input}: cached tokens are "
            "part of tokens_input"
        )
        tokens_input = (tokens_input or 0) + read + written  # As Anthropic's API counts them.
    if report.ok not in (True, False):
        mistakes.append(f"ok={report.ok!r}: `ok` is True or False")
    attempt = Attempt(not mistakes and bool(report.ok), tokens_input, tokens_output, read, written)
    return attempt, ValueError(f"the worker reported {mistakes[0]}") if mistakes else None
