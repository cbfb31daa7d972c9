"""The Node, Perl and daemon examples, as a user runs them: they pass, and their twins fail."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
needs_perl = pytest.mark.skipif(not shutil.which("perl"), reason="perl is not on PATH")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="the daemon needs TZ and posix_spawn")


def child(program, path):
    return f"cmd:{program} {shlex.quote((EXAMPLES / path).as_posix())}"


NODE, PERL = child("node", "node/adapter.mjs"), child("perl", "perl/child.pl")
DAEMON = EXAMPLES / "daemon" / "adapter.py"


def broken(ran):
    return [cause["requirement"] for cause in ran.report["implementations"][0]["causes"]]


def not_tested(ran):
    return {gap["why"] for gap in ran.report["implementations"][0]["not_tested"]}


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        pytest.param(NODE, {"flow", "tally"}, id="node", marks=needs_node),
        pytest.param(PERL, {"guard", "tally"}, id="perl", marks=needs_perl),
        pytest.param(DAEMON, {"flow"}, id="daemon", marks=needs_posix),
    ],
)
def test_it_passes_the_first_checks_of_each_kind(project, source, kinds):
    ran = project.kit(source, "-k", "test_acceptance_ or exhausts_at_the_ceiling")

    assert (ran.status, broken(ran)) == (0, []), ran.output
    assert ran.verdicts == dict.fromkeys(kinds, "partial")


@needs_node
@pytest.mark.long
def test_the_node_engine_and_tally_conform_with_every_feature(project):
    ran = project.kit(NODE)

    assert (ran.status, broken(ran)) == (0, []), ran.output
    assert ran.verdicts == {"flow": "conforms", "tally": "conforms"}
    claimed = "parallel.counted parallel.gate resume.total resume.no_repeat resume.idle spend.cache"
    assert ran.named("passed") >= set(claimed.split())
    assert not any("not claimed" in why for why in not_tested(ran))


@needs_perl
@pytest.mark.long
def test_the_perl_example_passes_all_that_it_supports(project):
    ran = project.kit(PERL, "--flowbudget-examples=20")

    assert (ran.status, broken(ran)) == (0, []), ran.output
    # The guard has no wallclock limit and no day window, so it can be no better than partial.
    assert ran.verdicts == {"guard": "partial", "tally": "conforms"}
    assert {"gate.bad_limit", "spend.bad_count"} <= ran.named("passed")


@needs_posix
@pytest.mark.long
def test_the_daemon_passes_all_that_does_not_need_the_kits_clock(project):
    ran = project.kit(DAEMON, "--flowbudget-examples=10")

    assert (ran.status, broken(ran)) == (0, []), ran.output
    assert ran.verdicts == {"flow": "partial"}
    assert {why for why in not_tested(ran) if "unsupported" in why} == {"unsupported: clock"}


@needs_node
@pytest.mark.long
def test_the_node_engine_with_its_day_in_utc_breaks_local_midnight(project):
    ran = project.kit(child("node", "node/faulty_engine.mjs"), "-k", "23_or_25_hours")

    assert (ran.status, ran.verdicts) == (1, {"flow": "fails"})
    assert broken(ran) == ["window.local_midnight"]


@needs_node
@pytest.mark.long
def test_the_node_tally_fault_is_shrunk_to_three_operations_and_replayed(project):
    ran = project.kit(child("node", "node/faulty_tally.mjs"), "-k", "generated_operations")
    assert (ran.status, ran.verdicts) == (1, {"tally": "fails"})
    assert sorted(broken(ran)) == ["tally.clear", "tally.cumulative"]
    failure = ran.failure("tally.clear")
    operations = [operation["op"] for operation in failure["scenario"]["operations"]]
    assert operations == ["clear", "consume", "start"]

    program, *arguments = shlex.split(failure["replay"])
    replay = project.flowbudget(*arguments)
    assert (program, replay.status) == ("flowbudget", 1), replay.output
    assert failure["text"] in replay.stderr


@needs_posix
@pytest.mark.long
def test_the_daemon_with_its_day_in_memory_breaks_durability(project):
    ran = project.kit(DAEMON.with_name("faulty_adapter.py"), "-k", "survives_a_restart")

    assert (ran.status, ran.verdicts) == (1, {"flow": "fails"})
    assert broken(ran) == ["window.durable"]
