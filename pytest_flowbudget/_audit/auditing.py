"""An audit from start to finish."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pytest_flowbudget._audit.auditor import Auditor
from pytest_flowbudget._audit.budgets import RunBudget
from pytest_flowbudget._audit.entries import Numbered
from pytest_flowbudget._audit.merging import stretches
from pytest_flowbudget._audit.repeats import Repeats
from pytest_flowbudget._audit.sources import find_journals, name_of, read_entries
from pytest_flowbudget._values.prices import PriceTable

_BATCH = 20_000
_NEEDS_THE_ENGINE = "a journal cannot show it; run the kit on the engine"
_BEYOND_A_JOURNAL = (
    *("preflight.first", "preflight.deterministic", "price.models", "spend.tokens"),
    *("spend.wallclock", "spend.deterministic", "spend.retries", "usage.cli", "usage.cached"),
    *("window.durable", "journal.older_writer", "resume.idle"),
)


def audit(
    paths: list[Path],
    budget: RunBudget | None = None,
    zone: str | None = None,
    prices: PriceTable | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
) -> dict[str, Any]:
    """Raises `InputError`. With no zone, days are the machine's."""
    auditor, (journals, others) = Auditor(budget, zone, prices), find_journals(paths)

    def open_journal(path: Path) -> Iterator[Numbered]:
        torn = auditor.books.torn_lines
        return read_entries(path, lambda line: torn.append({"file": name_of(path), "line": line}))

    with contextlib.closing(Repeats()) as repeats:
        for file, entries in stretches(journals, open_journal):
            if len(journals) > 1:
                entries = repeats.without(file, entries)
            while True:
                wanted = _BATCH - auditor.books.entries % _BATCH
                if auditor.judge(file, itertools.islice(entries, wanted)) < wanted:
                    break
                auditor.stay_small(file)
                on_progress(auditor.books.entries)
    books = auditor.finish()
    order = {name_of(path): index for index, path in enumerate(journals)}
    books.findings.sort(key=lambda finding: (order[finding["file"]], finding["line"]))
    unseen = (id for id in _BEYOND_A_JOURNAL if id not in books.shown)
    books.not_judged = dict.fromkeys(unseen, _NEEDS_THE_ENGINE) | books.not_judged
    notes = {"zone": zone, "repeated_runs": repeats.runs, "other_files": list(map(str, others))}
    return books.as_json() | notes
