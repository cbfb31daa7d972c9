"""What legal subjects of several kinds use to differ from the bases."""

import time

OWN_PRICES = {
    "claude-sonnet-4-6": (4, 17),
    "claude-opus-4-7": (15, 75),
    "codex-medium": (1, 6),
    "codex-large": (7, 30),
    "house-small": (1, 2),
}


def without(cls, *names):
    """A copy of a class that really lacks some members, as a subclass cannot."""
    dropped = {*names, "__dict__", "__weakref__"}
    members = {name: member for name, member in vars(cls).items() if name not in dropped}
    return type(cls.__name__, cls.__bases__, members)


def real_time_ms():
    return time.time_ns() // 1_000_000
