"""The fixture in a pytest run of its own: before, between and after its tests, up to the exit."""

import re
from pathlib import Path

import pytest
from decoy import Decoy

SENDING = """
import json, os, urllib.error, urllib.request

def send(path="/v1/chat/completions", body=None):
    body = body or json.dumps({"model": "gpt-4o", "messages": []}).encode()
    try:
        return json.load(urllib.request.urlopen(os.environ["DECOY"] + path, body))
    except urllib.error.HTTPError as error:
        return error.code
"""


@pytest.fixture
def decoy(project):
    project.write("sending.py", SENDING)
    project.env = {k: v for k, v in project.env.items() if not k.lower().endswith("_proxy")}
    project.env["PYTHONPATH"] = f"{project.path}:{Path(__file__).parent}"
    with Decoy() as server:
        project.env |= {"DECOY": server.url, "OPENAI_BASE_URL": server.url}
        project.env |= dict.fromkeys(["OPENAI_API_KEY", "GEMINI_API_KEY"], "users-own")
        yield server


def outcomes(ran):
    return {
        name: how
        for how, name in re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\w+)", ran.stdout, re.M)
    }


def test_everything_is_as_it_was_afterwards_also_after_a_failure(project, decoy):
    project.write(
        "test_app.py",
        """
        import http.client, os, socket, subprocess, sys, threading
        import pytest
        from sending import send

        def state():
            environ = os.environ | {"PYTEST_CURRENT_TEST": ""}
            hooked = socket.getaddrinfo, http.client.HTTPConnection.request, threading.Thread.start
            return environ, hooked, sys.meta_path[:]

        BEFORE = state()

        @pytest.fixture(autouse=True)
        def dotenv(monkeypatch):
            monkeypatch.setenv("GEMINI_API_KEY", "users-own")

        def test_during(flowbudget_provider, monkeypatch):
            child = "import os, plain_requests; plain_requests.ask(); print(os.environ)"
            assert b"users-own" not in subprocess.check_output([sys.executable, "-c", child])
            assert os.environ["AWS_ENDPOINT_URL"] == os.environ["DECOY"]
            assert len(flowbudget_provider.requests) == 1
            assert not {"httpx", "httpcore", "httpcore2", "aiohttp", "urllib3"} & set(sys.modules)

        def test_fails(flowbudget_provider, monkeypatch):
            import urllib3
            assert urllib3.HTTPConnectionPool.urlopen.__wrapped__
            monkeypatch.setenv("OPENAI_API_KEY", "the test's own")
            1 / 0

        def test_asks_late(request):
            assert request.getfixturevalue("flowbudget_provider").journal == []
            assert "choices" in send()

        def test_after():
            assert state() == BEFORE
            assert not hasattr(sys.modules["urllib3"].HTTPConnectionPool.urlopen, "__wrapped__")
        """,
    )
    project.env |= {"AWS_ENDPOINT_URL": decoy.url, "http_proxy": decoy.url}
    ran = project.pytest("-rA")

    assert [name for name, how in outcomes(ran).items() if how != "PASSED"] == ["test_fails"]
    assert ("ZeroDivisionError" in ran.stdout, "3 passed" in ran.stdout, decoy.got) == (
        True,
        True,
        [],
    )


def test_nothing_leaves_from_fixtures_later_threads_or_the_exit(project, decoy):
    project.write(
        "test_app.py",
        """
        import atexit, os, threading
        import pytest
        from sending import send

        atexit.register(lambda: print("at exit:", send()))
        go, later = threading.Event(), []

        @pytest.fixture(scope="module")
        def index():
            os.environ["SET_BY_A_FIXTURE"] = "stays"
            assert "choices" in send()
            yield
            assert "choices" in send()

        @pytest.fixture
        def warm():
            send()
            yield
            assert "choices" in send()

        worker = threading.Thread(target=lambda: go.wait() and later.append(send()))

        def test_first(index, warm, flowbudget_provider):
            assert len(flowbudget_provider.requests) == 1
            worker.start()

        def test_without_the_fixture():
            go.set()
            worker.join()
            assert (later, os.environ["SET_BY_A_FIXTURE"]) == ([400], "stays")
            assert send("/live/chat/completions") == {"decoy": True}
        """,
    )
    ran = project.pytest()

    assert ran.status == 0 and "at exit: 400" in ran.stdout, ran.output
    assert [path for _, path, _ in decoy.got] == ["/live/chat/completions"]


def test_what_was_not_counted_fails_the_test_though_its_error_is_swallowed(project, decoy):
    project.write(
        "test_app.py",
        """
        import pytest
        from sending import send

        def test_route(flowbudget_provider, journal_snapshot):
            send()
            send("/v1/images/generations?key=users-own")
            assert flowbudget_provider.journal == journal_snapshot

        def test_body(flowbudget_provider):
            send(body=b"not json")

        def test_ollamas_cloud(flowbudget_provider):
            send("/api/chat", body=b'{"model": "gemma4:cloud", "messages": []}')
            send("/api/generate", body=b'{"model":"gpt-oss:120b-cloud"}')

        def test_function(flowbudget_provider):
            flowbudget_provider.script(lambda request: {}["missing"])
            send()

        @pytest.fixture
        def late():
            yield
            send("/v1/audio/speech")

        def test_teardown(late, flowbudget_provider):
            pass

        @pytest.fixture(scope="module")
        def logo():
            send("/v1/images/generations")

        def test_wider_fixture(logo, flowbudget_provider):
            pass
        """,
    )
    ran = project.pytest("-rfE", "--tb=line", "--snapshot-update")

    assert list(outcomes(ran).values()) == ["FAILED"] * 4 + ["ERROR"] * 2, ran.output
    assert re.search(
        r"/v1/images/generations: no such route \(sending.py:\d+ in send\)", ran.stdout
    )
    assert "the body is not JSON" in ran.stdout and "KeyError: 'missing'" in ran.stdout
    assert "users-own" not in ran.output
    assert not (project.path / "__snapshots__").exists()
    assert decoy.got == []


def test_a_task_or_a_job_that_outlives_its_test_is_caught_and_reported(project, decoy):
    project.write(
        "test_app.py",
        """
        import asyncio, queue, threading
        from concurrent.futures import ThreadPoolExecutor
        from sending import send

        loop, pool = asyncio.new_event_loop(), ThreadPoolExecutor(1)
        go, later, answers = threading.Event(), [], queue.Queue()
        pool.submit(int).result()

        async def title():
            return send()

        def test_first(flowbudget_provider):
            later.extend([loop.create_task(title()), pool.submit(lambda: go.wait() and send())])
            later[1].add_done_callback(lambda job: answers.put(send()))
            assert flowbudget_provider.journal == []

        def test_without_the_fixture():
            go.set()
            assert [loop.run_until_complete(later[0]), later[1].result()] == [400, 400]
            assert answers.get() == 400
            assert pool.submit(send, "/live/chat/completions").result() == {"decoy": True}
        """,
    )
    ran = project.pytest()

    assert "2 passed, 1 error" in ran.stdout, ran.output
    assert "test_app.py::test_first: /v1/chat/completions (sending.py:" in ran.stdout
    assert [path for _, path, _ in decoy.got] == ["/live/chat/completions"]


def test_so_is_what_such_work_hands_on_while_its_test_still_runs(project, decoy):
    project.write(
        "test_app.py",
        """
        import asyncio, threading
        from sending import send

        def test_hands_on(flowbudget_provider):
            go = threading.Event()
            work = lambda: go.wait() and asyncio.run(asyncio.to_thread(send))
            (thread := threading.Thread(target=work)).start()
            assert flowbudget_provider.journal == []
            go.set()
            thread.join()
        """,
    )
    ran = project.pytest()

    assert "1 passed, 1 error" in ran.stdout, ran.output
    assert "Wait for that work first" in ran.stdout


def test_a_request_after_the_last_reading_is_an_error_only_from_earlier_work(project, decoy):
    project.write(
        "test_app.py",
        """
        import asyncio, http.client, threading
        import pytest
        from sending import send

        @pytest.mark.parametrize("reads_again", [False, True])
        def test_thread(flowbudget_provider, reads_again):
            go = threading.Event()
            thread = threading.Thread(target=lambda: go.wait() and send())
            thread.start()
            assert flowbudget_provider.totals["dollars"] == 0
            go.set()
            thread.join()
            assert not reads_again or flowbudget_provider.totals["dollars"] > 0

        def test_its_own_task(flowbudget_provider):
            async def read_and_go_on():
                assert flowbudget_provider.journal == []
                send()
                await asyncio.to_thread(send)

            asyncio.run(read_and_go_on())

        REAL = http.client.HTTPConnection.request

        def test_leaves_a_thread_and_loses_a_hook(flowbudget_provider):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            http.client.HTTPConnection.request = REAL

        def test_has_it_back(flowbudget_provider):
            assert "choices" in send()
        """,
    )
    ran = project.pytest()

    assert "5 passed, 1 error" in ran.stdout and "test_thread[False]: /v1/chat" in ran.stdout
    assert decoy.got == []


def test_a_run_without_the_fixture_imports_none_of_it(project):
    project.write(
        "test_plain.py",
        """
        import sys

        def test_plain():
            assert not [name for name in sys.modules if name.startswith("pytest_flowbudget._")]
        """,
    )

    assert project.pytest().status == 0


def test_snapshots_are_stored_beside_syrupys_own_and_say_what_changed(project, decoy):
    project.write(
        "test_app.py",
        """
        import os
        from plain_requests import ask

        def test_both(flowbudget_provider, journal_snapshot, snapshot):
            for turn in range(int(os.environ["TURNS"])):
                ask(max_tokens=10 + turn)
            assert "text" == snapshot
            assert flowbudget_provider.journal == journal_snapshot(per_month=100_000)
        """,
    )
    project.is_warm, project.env["TURNS"] = False, "1"
    assert "2 snapshots generated" in project.pytest("--snapshot-update").stdout
    project.env["TURNS"] = "9"
    failure = project.pytest().stdout

    assert "1 snapshot failed. 1 snapshot passed." in failure
    assert re.search(r"E +total: .*\+800%\); a month: \$3.75 -> \$33.75\n", failure), failure
    assert re.search(r"Captured cost call -+\ntotal: (.*\n)+and 3 more changes", failure)
    assert re.search(r"request \d \(.*plain_requests.py:\d+ in ask\) is new", failure)


@pytest.mark.long
def test_a_client_may_outlive_its_test_and_its_event_loop(project, decoy):
    project.write(
        "test_app.py",
        """
        import asyncio, functools, os
        import anthropic, openai, pytest

        writer = anthropic.Anthropic(api_key="users-own", base_url=os.environ["DECOY"])
        client = functools.cache(lambda: openai.AsyncOpenAI(max_retries=0))
        HI = [{"role": "user", "content": "Hi"}]

        @pytest.mark.parametrize("turn", range(4))
        def test_turn(flowbudget_provider, turn):
            writer.messages.create(model="claude-opus-4-7", max_tokens=9, messages=HI)
            asyncio.run(client().chat.completions.create(model="gpt-4o", messages=HI))
            assert len(flowbudget_provider.requests) == 2
        """,
    )

    assert ("4 passed" in project.pytest().stdout, decoy.got) == (True, [])


@pytest.mark.long
def test_a_fan_out_gives_one_outcome_every_time(project, decoy):
    project.write(
        "test_app.py",
        """
        import os, random, time
        from concurrent.futures import ThreadPoolExecutor
        import pytest
        from plain_requests import ask

        SYSTEM = [{"type": "text", "text": "Rule " * 3000, "cache_control": {"type": "ephemeral"}}]

        def review(size):
            time.sleep(random.random() * 0.15)
            ask("x" * size, "claude-sonnet-4-6", "/messages", system=SYSTEM, max_tokens=9000)

        @pytest.mark.parametrize("copy", range(30))
        def test_fan_out(flowbudget_provider, journal_snapshot, copy):
            flowbudget_provider.script(*("word " * count for count in (1, 40, 300, 2000)))
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(review, (10, 400, 900, 5000)))
            assert flowbudget_provider.journal == journal_snapshot
        """,
    )
    assert project.pytest("--snapshot-update").status == 0

    assert "30 passed" in project.pytest().stdout
    assert "30 passed" in project.pytest("-n2").stdout
