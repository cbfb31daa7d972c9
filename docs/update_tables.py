"""Writes the contracts' tables of requirements from conformance/requirements.toml.

python docs/update_tables.py
"""

import re
from pathlib import Path

from pytest_flowbudget.conformance.requirements import REQUIREMENTS

PAGES = [Path(__file__).with_name(name) for name in ("contracts.md", "call-contract.md")]
# By the heading of its third column: the kind that a table is for, and what that column says.
TABLES = {
    "binds guards": (("flow", "guard"), lambda each: "yes" if "guard" in each.binds else ""),
    "invariant": (("tally",), lambda each: each.invariant or ""),
    "agents": (("agent", "client"), lambda each: "yes" if "agent" in each.binds else "no"),
}


def with_current_tables(text):
    def table(heading):
        kinds, third = TABLES[heading[2]]
        listed = (each for each in REQUIREMENTS.values() if set(kinds) & set(each.binds))
        rows = (f"| `{e.id}` | {e.level} | {third(e)} | {e.rule} |\n" for e in listed)
        return heading[1] + "".join(rows)

    return re.sub(r"(\| id \| level \| (.*) \| rule \|\n.*\n)(?:\|.*\n)*", table, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text("utf-8")), "utf-8")
