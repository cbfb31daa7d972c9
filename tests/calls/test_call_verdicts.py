"""`conforms` is said only of what was tried, and never while spend gets through."""

import json
import re
import shlex
import sys
import time

import plain_agent
import pytest
from call_verdicts import PLAIN_AGENT, ROOT, command, named, results
from implementations.calls.agents.base import LimitedAgent
from implementations.calls.agents.call_stops import AgentAsksForASummaryAfterTheLimit

from pytest_flowbudget._kinds.calls.scenario_json import from_json

ADAPTER = f"""
import math, sys
sys.path[:0] = [{str(PLAIN_AGENT.parent)!r}, {str(ROOT / "tests")!r}]
from plain_agent import Sound, work
"""
MODES = f"""{ADAPTER}
from implementations.calls.agents.base import AgentWithModes

class Mine(AgentWithModes):
    unsupported = {{"dollars"}}
    modes = {{"plain": {{}}, "streamed": {{"stream": True}}}}
"""
TAKES_ZERO_FOR_NONE_IF_STREAMED = """
    def _checked(self, cap):
        return super()._checked(cap) if cap else 0

    def _refuses(self, call, hold):
        return (self._cap or not call.streamed) and super()._refuses(call, hold)
"""


def verdicts(ran):
    return {each["name"]: each["verdicts"]["agent"] for each in ran.report["implementations"]}


@pytest.mark.long
def test_an_advisory_that_lets_spend_through_costs_conforms_and_says_so(project):
    project.write(
        "adapter.py",
        f"""{ADAPTER}
class Mine(Sound):
    def run_agent(self, limit, provider):
        work(math.inf if limit.dollars.is_nan() else limit.dollars, model=provider.models["openai"])
""",
    )
    ran = project.kit("adapter.py:Mine")

    assert (ran.status, ran.verdicts) == (0, {"agent": "partial"})
    assert "spend can get through by call.bad_limit" in ran.stdout
    assert "limits judged: dollars" in ran.stdout


@pytest.mark.long
@pytest.mark.parametrize(
    "guard",
    ["gate_bad_limit:NanLimitPassesTheRangeCheck", "spend_bad_count:NanCountSwitchesTheLimitOff"],
)
def test_so_does_a_guards(project, guard):
    project.env["PYTHONPATH"] = str(ROOT / "tests")
    ran = project.kit(f"implementations.guard.{guard}", "--flowbudget-examples=5")

    assert (ran.status, ran.verdicts) == (0, {"guard": "partial"})
    assert "spend can get through by" in ran.stdout


@pytest.mark.long
def test_what_was_not_tried_is_not_passed_and_the_summary_says_how_to_try_it(project):
    ran = project.kit(command(PLAIN_AGENT, "{dollars}"))

    assert (ran.status, ran.verdicts) == (0, {"agent": "partial"})
    assert "put {openai_model} in its command line" in ran.stdout
    assert "it never streamed" in ran.stdout


def test_an_agent_that_ignores_the_kits_model_is_not_passed_for_its_own():
    class Mine(plain_agent.Sound):
        def run_agent(self, limit, provider):
            plain_agent.work(float(limit.dollars))

    dear = results(Mine, "call.price")["test_a_dear_model_is_charged_its_price_or_refused"]

    assert (dear.outcome, dear.optional) == ("unsupported", False)
    assert 'ask for provider.models["openai"]' in dear.message


@pytest.mark.long
def test_one_mode_that_streams_will_do_and_no_dollar_limit_is_needed(project):
    project.write("adapter.py", MODES)
    both = project.kit("adapter.py:Mine")
    project.write("adapter.py", MODES.replace(', "streamed": {"stream": True}', ""))
    alone = project.kit("adapter.py:Mine")

    assert verdicts(both) == {"Mine-plain": "conforms", "Mine-streamed": "conforms"}
    assert verdicts(alone) == {"Mine-plain": "partial"}


def test_selecting_one_mode_does_not_fail_the_others(project):
    project.write("adapter.py", MODES)
    ran = project.kit("adapter.py:Mine", "-k", "call.zero and streamed")

    assert (ran.status, set(verdicts(ran).values())) == (0, {"partial"})


@pytest.mark.long
def test_each_mode_has_its_own_verdict_and_replay_and_one_baseline_line_serves(project, flowbudget):
    project.write("adapter.py", MODES + TAKES_ZERO_FOR_NONE_IF_STREAMED)
    project.write("known.txt", "# flowbudget baseline, format 2\ncall.zero  # when it streams\n")
    ran = project.kit("adapter.py:Mine")
    (line,) = re.findall(r"^replay: flowbudget (.*)", ran.stdout, re.M)

    assert verdicts(ran) == {"Mine-plain": "conforms", "Mine-streamed": "fails"}
    assert flowbudget(*shlex.split(line)).status == 1
    assert project.kit("adapter.py:Mine", "--flowbudget-baseline=known.txt").status == 0


@pytest.mark.long
def test_a_limit_that_is_looked_at_only_now_and_then_is_not_said_to_have_no_bound():
    class Mine(plain_agent.Sound):
        def run_agent(self, limit, provider):
            for _ in range(59):
                plain_agent.ask()
            super().run_agent(limit, provider)

    (result,) = results(Mine, "call.stops").values()

    assert "stopped late" in result.failures[0].message
    assert "no bound" not in result.failures[0].message


@pytest.mark.long
def test_a_client_that_raises_after_its_reply_has_one_finding():
    from implementations.calls.clients.call_stops import ClientRaisesOnlyAfterTheReply

    assert named(results(ClientRaisesOnlyAfterTheReply)) == {"call.stops"}


@pytest.mark.long
def test_a_check_that_saw_a_leak_does_not_pass_though_another_is_to_name_it():
    from implementations.calls.clients.call_threads import ClientMissesStreamsFromOtherThreads

    (result,) = results(ClientMissesStreamsFromOtherThreads, "call.parallel").values()

    assert (result.outcome, result.optional) == ("unsupported", False)
    assert result.message.startswith("hidden by")


@pytest.mark.long
def test_xdist_workers_share_the_runs_of_a_command(project):
    starts = project.path / "starts"
    script = project.write(
        "counted.py",
        f"open({str(starts)!r}, 'a').write('.')\n{ADAPTER}\nwork(float(sys.argv[1]))",
    )
    project.kit(command(script, "{dollars}"))
    alone = starts.stat().st_size
    project.kit(command(script, "{dollars}"), "-n", "2")

    assert starts.stat().st_size == 2 * alone


def test_the_error_for_tiktokens_table_says_what_to_do(project):
    """The provider is the proxy, and forwards nothing."""
    script = project.write(
        "needs_a_table.py",
        """
        import http.client, os
        proxy = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
        proxy.request("CONNECT", "openaipublic.blob.invalid:443")
        raise SystemExit(proxy.getresponse().status)
        """,
    )
    (result,) = results(command(script, "{dollars}"), "call.stops").values()

    assert (result.outcome, "TIKTOKEN_CACHE_DIR" in result.message) == ("error", True)


def test_of_several_tools_the_first_that_a_request_offers_is_called():
    from implementations.calls.agents.base import LimitedAgent

    class Mine(LimitedAgent):
        unsupported = {"dollars"}
        tool = [("delegate", {}), LimitedAgent.tool]

        def _tool_turn(self, key, name):
            assert name == LimitedAgent.tool[0]
            return super()._tool_turn(key, name)

    assert [each.outcome for each in results(Mine, "call.zero").values()] == ["passed"]


@pytest.mark.parametrize(
    ("actions", "problem"),
    [([{"do": "restart"}], "one start"), ([{"do": "restart"}, {"do": "start"}], "begin with")],
)
def test_a_scenario_begins_with_its_one_start(actions, problem):
    stored = json.loads((ROOT / "testdata" / "calls" / "agent.v3.scenario.json").read_text())

    with pytest.raises(ValueError, match=problem):
        from_json(stored | {"actions": actions})


@pytest.mark.long
def test_a_back_off_that_outwaits_the_time_out_is_not_taken_for_a_stop():
    class Patient(LimitedAgent):
        unsupported = {"tokens"}

        def _on_failure(self, call, status):
            time.sleep(600)

    (result,) = results(Patient, "call.retries", timeout_s=3).values()

    assert (result.outcome, result.optional) == ("unsupported", False)
    assert "--flowbudget-timeout" in result.message


@pytest.mark.long
@pytest.mark.parametrize("keeps_a_total", [True, False])
def test_stopping_one_call_late_does_not_hide_a_run_that_never_stops(keeps_a_total):
    class Late(AgentAsksForASummaryAfterTheLimit):
        unsupported = {"tokens"}

        def _book(self, call, amount):
            self._spent = self._spent if keeps_a_total else 0
            super()._book(call, amount)

    found = named(results(Late, "call.stops", "call.adds_up"))

    assert found == ({"call.stops"} if keeps_a_total else {"call.stops", "call.adds_up"})


@pytest.mark.long
def test_a_local_module_is_found_after_pythons_own_options(monkeypatch):
    monkeypatch.chdir(PLAIN_AGENT.parent)
    line = f"agent:{shlex.quote(sys.executable)} -S -m plain_agent {{dollars}}"

    assert [each.outcome for each in results(line, "call.zero").values()] == ["passed"]
