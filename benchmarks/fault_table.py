"""Measures which check catches which fault, and how many subjects of a package the kit gets right.

    python benchmarks/fault_table.py [PACKAGE] [--only PATTERN] [--whole] [--save FILE]

PACKAGE holds subjects labelled as in tests/implementations, which is the default. The rates are
for the fixed checks, or with --whole for the generated ones too; and for the quick ones.
FILE gets a line for each subject, and a subject that already has one is not run again.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from conftest import SCRATCH  # noqa: E402
from subjects import results, subjects_in  # noqa: E402


def row_of(subject, whole):
    tempfile.tempdir = SCRATCH
    found = results(subject, generated=None if whole else False)
    return {
        "name": subject.__name__,
        "module": subject.__module__,
        "breaks": vars(subject).get("breaks"),
        "also": list(vars(subject).get("also", ())),
        "errors": {c.id: r.message[-600:] for c, r in found if r.outcome == "error"},
        "named": {c.id: r.requirements for c, r in found if r.failures},
        "quick": sorted(
            {id for c, r in found if r.failures and c.is_quick for id in r.requirements}
        ),
    }


def mistake_in(row):
    named = {id for ids in row["named"].values() for id in ids}
    if row["errors"]:
        return f"errors in {list(row['errors'])[:2]}"
    if extra := named - {row["breaks"], *row["also"]}:
        checks = [check for check, ids in row["named"].items() if extra & set(ids)]
        return f"{row['breaks'] or 'legal'}, but names {sorted(named)}, as in {checks[:2]}"
    if row["breaks"] and row["breaks"] not in named:
        return f"{row['breaks']} is not named: {sorted(named) or 'missed'}"
    return None


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("package", nargs="?", default="implementations")
    parser.add_argument("--only", default="")
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--save", type=Path, default=Path(os.devnull))
    options = parser.parse_args()
    chosen = [
        subject
        for subject in subjects_in(options.package)
        if {"breaks", "legal"} & vars(subject).keys()
        and re.search(options.only, f"{subject.__module__}.{subject.__name__}")
    ]
    saved = options.save.read_text().splitlines() if options.save.exists() else []
    rows = list(map(json.loads, saved))
    chosen = [s for s in chosen if s.__name__ not in {row["name"] for row in rows}]
    with options.save.open("a") as file:
        for subject in chosen:
            rows.append(row_of(subject, options.whole))
            print(json.dumps(rows[-1]), file=file, flush=True)
    for row in filter(mistake_in, rows):
        print(f"{row['name']}: {mistake_in(row)}")
    faulty, legal = [r for r in rows if r["breaks"]], [r for r in rows if not r["breaks"]]
    named = sum(any(r["breaks"] in ids for ids in r["named"].values()) for r in faulty)
    print(
        f"{len(faulty)} faults: {sum(bool(r['named']) for r in faulty)} caught, {named} named, "
        f"{sum(not mistake_in(r) for r in faulty)} with no other name; "
        f"{sum(bool(r['quick']) for r in faulty)} caught by the quick checks\n"
        f"{len(legal)} legal: {sum(bool(mistake_in(r)) for r in legal)} drew an alarm"
    )


if __name__ == "__main__":
    main()
