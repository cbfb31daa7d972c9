"""The Markdown and HTML reports."""

import os
import re
import shutil
from html.parser import HTMLParser

import pytest
from conftest import Project
from subjects import source_of

HOSTILE = "<script>alert(1)</script>|`x`\x1b[31m"
ADAPTER = f"""
from implementations.guard import GuardAdapter

class Adapter(GuardAdapter):
    prices = {{{HOSTILE!r}: (3, 15)}}
    unsupported = {{"day"}}

    def create_guard(self, limit, world):
        raise RuntimeError({HOSTILE!r} + "\\n\\n</pre>\\n```\\n# heading")
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reports"))
    project.write("hostile.py", ADAPTER)
    ran = project.kit(
        "hostile.py:Adapter",
        f"--flowbudget-impl={source_of('DayInUtc')}",
        *("--flowbudget-report=out/r.md", "--flowbudget-report=out/r.html", "--flowbudget-seed=7"),
        *("-k", "priced_at_its_own or midnight_to and west or busy_day", "-n", "2"),
    )
    assert "\x1b" not in ran.output
    return project


@pytest.mark.parametrize("name", ["r.md", "r.html"])
def test_a_report_has_verdicts_failures_versions_and_gaps(reports, name):
    text = Page((reports.path / "out" / name).read_text()).text

    for expected in (
        "DayInUtc",
        "fails",
        "window.local_midnight",
        "replay: flowbudget run",
        "Seed 7",
    ):
        assert expected in text
    for expected in ("pytest-flowbudget 0.", "unsupported: day", "deselected", "gate.keeps_work"):
        assert expected in text
    for expected in ("the step that crossed keeps its full spend", "Hidden: none passed"):
        assert expected in text
    for expected in (
        "23 or 25 hours long when clocks change",
        "mend it: Usually the day is the UTC",
    ):
        assert expected in text


@pytest.mark.parametrize("name", ["r.md", "r.html"])
def test_other_peoples_text_stays_text(reports, name):
    raw = (reports.path / "out" / name).read_text()
    page = Page(raw)

    assert "<script>alert(1)</script>|`x`\\x1b[31m" in page.text
    assert "script" not in page.tags
    assert "\x1b" not in raw
    assert raw.count("<pre>") == raw.count("</pre>")


def test_the_page_is_one_file_with_a_chart(reports):
    raw = (reports.path / "out" / "r.html").read_text()

    assert re.findall(r'(?:src|href)="[^#]', raw) == []
    assert "should stop here" in Page(raw).text or "should go on" in Page(raw).text


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_chromium_shows_the_hostile_text_as_text(reports):
    del reports.env["TMPDIR"]
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom --user-data-dir=profile"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    page = Page(
        reports.run("chromium", *flags.split(), (reports.path / "out" / "r.html").as_uri()).stdout
    )

    assert ("svg" in page.tags, "script" in page.tags) == (True, False)
    assert "<script>alert(1)</script>" in page.text
