"""An audit from start to finish."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pytest_flowbudget._audit.auditor import Auditor
from pytest_flowbudget._audit.envelope import Numbered
from pytest_flowbudget._audit.merging import stretches
from pytest_flowbudget._audit.repeats import Repeats
from pytest_flowbudget._audit.sources import name_of, read_entries
from pytest_flowbudget._audit.windows import Budget
from pytest_flowbudget._values.prices import PriceTable

_BATCH = 100_000
_NEEDS_THE_ENGINE = "a journal cannot show it; run the kit on the engine"
_BEYOND_A_JOURNAL = (
    *("preflight.first", "preflight.deterministic", "price.models", "spend.tokens"),
    *("spend.wallclock", "spend.deterministic", "spend.retries", "usage.cli", "usage.cached"),
    *("window.durable", "journal.older_writer"),
)


def audit(
    paths: list[Path],
    budget: Budget | None = None,
    zone: str | None = None,
    prices: PriceTable | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
) -> dict[str, Any]:
    """Raises `InputError`. With no zone, days are the machine's."""
    auditor, repeats = Auditor(budget, zone, prices), Repeats()

    def open_journal(path: Path) -> Iterator[Numbered]:
        torn = auditor.books.torn_lines
        return read_entries(path, lambda line: torn.append({"file": name_of(path), "line": line}))

    distinct = list({path.resolve(): path for path in paths}.values())
    for file, entries in stretches(distinct, open_journal):
        if len(distinct) > 1:
            entries = repeats.without(file, entries)
        while auditor.judge(file, itertools.islice(entries, _BATCH)) == _BATCH:
            on_progress(auditor.books.entries)
    books = auditor.finish()
    order = {name_of(path): index for index, path in enumerate(distinct)}
    books.findings.sort(key=lambda finding: (order[finding["file"]], finding["line"]))
    unseen = (id for id in _BEYOND_A_JOURNAL if id not in books.finding_counts)
    books.not_judged |= dict.fromkeys(unseen, _NEEDS_THE_ENGINE)
    return books.as_json() | {"zone": zone, "repeated_runs": repeats.runs}
