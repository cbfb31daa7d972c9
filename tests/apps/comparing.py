"""Recording and comparing journals in this process, as journal_snapshot does under pytest."""

import itertools
import json
from contextlib import closing
from http.client import HTTPConnection

from pytest_flowbudget._application.bills import Tariff
from pytest_flowbudget._application.journal import RequestJournal
from pytest_flowbudget._application.replies import read_reply
from pytest_flowbudget._application.script import ReplyScript
from pytest_flowbudget._application.snapshots.extension import JournalExtension, SnapshotOptions
from pytest_flowbudget._application.snapshots.tolerance import Tolerance
from pytest_flowbudget._provider.server import ProviderServer


def stored(journal):
    return JournalExtension().serialize(journal)


def compare(old, new, tolerance=0):
    """`None` for a match, or else the lines before the diff."""
    extension = JournalExtension()
    extension.settings = SnapshotOptions(Tolerance(tolerance))
    texts = {
        "snapshot_data": old if isinstance(old, str) else stored(old),
        "serialized_data": extension.serialize(new),
    }
    if extension.matches(**texts):
        return None
    lines = extension.diff_lines(**texts)
    return list(itertools.takewhile(lambda line: "flowbudget journal" not in line, lines))


def journal_of(requests, replies=("Done.",)):
    """Each request is a path and a body, and perhaps headers. The last reply repeats."""
    scripts = [ReplyScript({None: [read_reply(reply)]}, {}) for reply in replies]
    provider = ProviderServer(lambda each: scripts[min(each.number, len(scripts) - 1)](each))
    with provider, closing(HTTPConnection(provider.url.removeprefix("http://"))) as server:
        for path, body, *headers in requests:
            server.request("POST", path, json.dumps(body), *headers)
            server.getresponse().read()
    if provider.record.rejected:
        raise LookupError(provider.record.rejected[0])
    return RequestJournal(provider.record.answered, Tariff({}, {}))


def spends(requests, *replies):
    journal = journal_of(requests, *filter(None, [replies]))
    return [entry["spend"] for entry in journal if "spend" in entry]
