"""Reports for people. Every value in a template is escaped, unless the template says otherwise."""

import re
from pathlib import Path
from typing import Any

import jinja2

from pytest_flowbudget._reports.chart import lay_out
from pytest_flowbudget._reports.record import with_replay
from pytest_flowbudget._reports.summary import NOT_JUDGED
from pytest_flowbudget._values.text import counted, printable_lines
from pytest_flowbudget.conformance.requirements import REQUIREMENTS

_WORDS = {
    "passed": "passed",
    "partly": "partly tested",
    "untested": "not tested",
    "hidden": "hidden by another failure",
    "failed": "broken",
    "advisory": "advisory",
    "known_failure": "known failure",
}
_LEGEND = (
    "Partly tested: some of its checks passed, and others did not run or failed for another "
    "reason. Hidden: none passed, and another failure is in the way. Advisory: a should "
    "is broken. Known failure: broken, and listed in the baseline. Conforms: no check found "
    "a broken must, which is no proof. Partial: none did, but some must was left out, known to be "
    "broken or declared otherwise, or an advisory lets spend through."
)
# Marks that mean something in a line of Markdown. Inside a word, an underscore does not.
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]<>&|~$!#@\n]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_MARKDOWN_BLOCK_MARK = re.compile(r"[<>&|`]")
_BEFORE_A_GAP = re.compile(r"(?<=\S)(?=  )")


class _Escaped(str):
    pass


def render(suffix: str, document: dict[str, Any]) -> str:
    is_html = suffix == ".html"
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=is_html,
        finalize=_without_controls if is_html else _as_markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "with_replay": with_replay,
        "lay_out": lay_out,
        "counted": counted,
        "cells": _BEFORE_A_GAP.split,
        "ours": _Escaped,
        "preformatted": lambda text: _escape(_MARKDOWN_BLOCK_MARK, text),
    }
    implementations = document["implementations"]
    requirements = [
        requirement
        for id, requirement in REQUIREMENTS.items()
        if any(id in each["requirements"] for each in implementations)
    ]
    errors = {
        each["name"]: list(
            dict.fromkeys(c["message"] for c in each["checks"] if c["outcome"] == "error")
        )
        for each in implementations
    }
    template = environment.get_template(f"report{suffix}.jinja")
    return template.render(
        document,
        requirements=requirements,
        rules=REQUIREMENTS,
        errors=errors,
        words=_WORDS,
        legend=_LEGEND,
        not_judged=NOT_JUDGED,
    )


def _without_controls(value: object) -> object:
    return printable_lines(value) if type(value) is str else value


def _as_markdown_text(value: object) -> str:
    return value if isinstance(value, _Escaped) else _escape(_MARKDOWN_MARK, str(value))


def _escape(marks: re.Pattern[str], text: str) -> _Escaped:
    return _Escaped(marks.sub(lambda mark: f"&#{ord(mark[0])};", printable_lines(text)))
