"""flowbudget diff, in a scratch repository."""

import json
import re
import subprocess

import pytest
from comparing import journal_of, stored
from test_bills import CACHED, RAISES, gpt

from pytest_flowbudget import schemas

FILE = "tests/__snapshots__/test_app.ambr"


def git(*arguments):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *author, *arguments], check=True, capture_output=True)


def snapshot(requests, per_month=None):
    heading, *lines = stored(journal_of(requests)).splitlines()
    return [heading, *([json.dumps({"per_month": per_month})] if per_month else []), *lines]


def amber(snapshots):
    entries = (
        f"# name: {name}\n" + "".join(f"  {line}\n" for line in lines) + "# ---\n"
        for name, lines in snapshots.items()
    )
    return "# serializer version: 1\n" + "".join(entries)


@pytest.fixture
def repository(project, flowbudget):
    """On its branch a cache is broken, a test has gone and another has come."""
    others = {"test_same": snapshot([gpt()]), "test_text": ["'not a journal'"]}
    before = {"test_chat": snapshot(CACHED[:3], 10_000), "test_gone": snapshot([gpt()])}
    project.write(FILE, amber(before | others))
    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "--no-gpg-sign", "--message=Record")
    after = {
        "test_chat": snapshot(RAISES["timestamp"][1], 10_000),
        "test_new": snapshot([gpt()] * 2),
    }
    return project.write(FILE, amber(after | others))


def test_each_test_that_changed_has_a_row_and_the_dearest_is_first(repository, flowbudget):
    ran = flowbudget("diff", "main")
    _, chat, new, gone, _, run, month = ran.stdout.splitlines()

    assert ran.status == 0
    assert re.match(r"tests/test_app.py::test_chat +\$0.043\d+ +\$0.112\d+ +\+158% +\+\$690", chat)
    assert chat.endswith("cache lost, system prompt +12 tokens")
    assert (new.split()[-2:], gone.split()[-2:]) == (["new", "test"], ["test", "removed"])
    assert run.startswith("One run of 4 tests: ")
    assert (
        month
        == "A month: $436.93 -> $1,127.45 (+$690.52, +158%), without 3 tests with no per_month"
    )


def test_the_json_fits_its_schema(repository, flowbudget):
    printed = json.loads(flowbudget("diff", "main", "tests/test_app.py", "--json").stdout)

    schemas.validate("diff", printed)
    assert [test["status"] for test in printed["tests"]] == ["changed", "added", "removed"]


@pytest.mark.parametrize(("most", "status"), [("150%", 1), ("160%", 0), ("$500", 1), ("$1,000", 0)])
def test_it_fails_above_a_threshold(repository, flowbudget, most, status):
    assert flowbudget("diff", "main", "--fail-above", most).status == status


def test_names_stay_text(repository, flowbudget):
    name = "test_x[<b>|`@team`\x1b[2J \\| ![](a)]"
    repository.write_text(amber({name: snapshot([gpt()])}))
    row = next(
        r for r in flowbudget("diff", "main", "--markdown").stdout.splitlines() if "<b>" in r
    )

    assert row.startswith(r"| `` tests/test_app.py::test_x[<b>\|`@team`\x1b[2J \| ![](a)] `` | $0")
    assert "\x1b" not in flowbudget("diff", "main").stdout


def test_a_file_as_windows_saves_it_is_the_same(repository, flowbudget, monkeypatch):
    git("checkout", ".")
    repository.write_bytes(b"\xef\xbb\xbf" + repository.read_bytes().replace(b"\n", b"\r\n\r\n"))
    monkeypatch.chdir("tests")

    assert (
        flowbudget("diff", "HEAD").stdout
        == "The recorded cost of 3 tests is the same as at HEAD.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "damage", "said"),
    [
        (["origin/main"], None, "set fetch-depth: 0"),
        (["main", "nowhere"], None, "nowhere: there are no snapshots there"),
        (["main", "--fail-above=00"], None, "must be like 10% or '$500'"),
        (["main"], ('"spend": {', '"spend": {{'), "test_app.ambr:2: the snapshot cannot be read"),
        (["main"], ("format 3", "format 4"), "does not know 'flowbudget journal, format 4'"),
        (["main"], ("# name: test_new", "<<<<<<< HEAD\n#"), "ambr:9: a merge conflict"),
    ],
)
def test_unusable_input_is_named(repository, flowbudget, arguments, damage, said):
    if damage:
        repository.write_text(repository.read_text().replace(*damage))
    ran = flowbudget("diff", *arguments)

    assert ran.status == 2 and said in ran.stderr, ran.output
