"""The fixture flowbudget_provider."""

import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from plain_requests import ask, steps, text_of

from pytest_flowbudget import schemas
from pytest_flowbudget._pytest import scripted_replies

HERE = Path(__file__).parent
HELLO = [{"role": "user", "content": "Hello"}]


def test_replies_come_in_order_and_the_last_repeats(flowbudget_provider):
    assert text_of(ask())
    flowbudget_provider.script({"tool": "lookup", "arguments": {"id": 7}}, "one", {"text": "two"})
    (call,) = ask()["choices"][0]["message"]["tool_calls"]

    assert call["function"] == {"name": "lookup", "arguments": '{"id": 7}'}
    assert [text_of(ask()) for _ in range(3)] == ["one", "two", "two"]


def test_each_request_is_a_step_priced_at_its_model(flowbudget_provider):
    counts = {"tokens_input": 1000, "tokens_output": 100}
    cached = {"tokens_cache_read": 600, "tokens_cache_write": 200}
    flowbudget_provider.script(counts, {"status": 429}, counts | cached)
    assert [ask() == 429, ask() == 429] == [False, True]
    ask(model="claude-sonnet-4-6", route="/messages")

    nothing = {"tokens_input": 0, "tokens_output": 0, "dollars": 0, "wallclock_ms": 0}
    # 200 x $3 + 600 x $0.30 + 200 x $3.75 + 100 x $15, a million.
    assert [(s["model"], s["status"], s["spend"]) for s in steps(flowbudget_provider.journal)] == [
        ("gpt-4o", "success", nothing | counts | {"dollars": 0.0035}),
        ("gpt-4o", "failed", nothing),
        ("claude-sonnet-4-6", "success", nothing | counts | cached | {"dollars": 0.00303}),
    ]
    assert flowbudget_provider.totals == nothing | cached | {
        "tokens_input": 2000,
        "tokens_output": 200,
        "dollars": 0.00653,
    }


def test_unscripted_input_grows_with_the_prompt_and_the_tools(flowbudget_provider):
    ask("x" * 400)
    ask("x" * 800)
    ask("x" * 400, tools=[{"function": {"name": "y" * 40}}])

    short, long, with_tool = (
        step["spend"]["tokens_input"] for step in steps(flowbudget_provider.journal)
    )
    assert (short, long - short, with_tool - short) == (106, 100, 13)


def test_a_call_below_a_microdollar_is_not_free(flowbudget_provider):
    flowbudget_provider.script({"tokens_input": 1, "tokens_output": 0})
    ask(model="gpt-4o-mini")

    assert flowbudget_provider.totals["dollars"] == 0.00000015


def test_the_audit_reads_the_journal(flowbudget_provider, flowbudget, tmp_path):
    flowbudget_provider.script({"tokens_input": 1000})
    for model in ("gpt-4o", "gpt-4o", "claude-sonnet-4-6"):
        ask(model=model)
    journal = flowbudget_provider.journal
    for entry in journal:
        schemas.validate("journal-entry", entry)
    (tmp_path / "journal.jsonl").write_text("\n".join(map(json.dumps, journal)))
    ran = flowbudget("audit", "journal.jsonl", "--json")

    assert ran.status == 0, ran.output
    audited = json.loads(ran.stdout)["totals"]["dollars"]
    assert audited == pytest.approx(flowbudget_provider.totals["dollars"], abs=2e-6)


def test_the_sdks_find_it_plain_async_and_streamed(flowbudget_provider):
    import anthropic
    import openai

    claude = {"model": "claude-haiku-4-5", "max_tokens": 50, "messages": HELLO}

    async def calls():
        async with openai.AsyncOpenAI() as first, anthropic.AsyncAnthropic() as second:
            await asyncio.gather(
                first.responses.create(model="gpt-4o", input="Hello"),
                second.messages.create(**claude),
            )

    flowbudget_provider.script({"status": 429}, {"text": "Hi.", "tokens_output": 10})
    with openai.OpenAI() as first, anthropic.Anthropic() as second:
        list(first.chat.completions.create(model="gpt-4o", messages=HELLO, stream=True))
        assert second.messages.create(**claude).content[0].text == "Hi."
    asyncio.run(calls())

    outputs = [step["spend"]["tokens_output"] for step in steps(flowbudget_provider.journal)]
    assert outputs == [0, 10, 10, 10, 10]


def test_threads_and_child_processes_are_all_counted(flowbudget_provider):
    flowbudget_provider.script({"tokens_output": 1})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, ["Hello"] * 40))
    child = [sys.executable, "-c", "import plain_requests; plain_requests.ask()"]
    subprocess.run(child, cwd=HERE, check=True)

    assert flowbudget_provider.totals["tokens_output"] == 41
    assert len({step["id"] for step in steps(flowbudget_provider.journal)}) == 41


@pytest.mark.parametrize("order", [1, -1])
def test_a_race_does_not_choose_which_request_gets_which_reply(
    flowbudget_provider, monkeypatch, order
):
    monkeypatch.setattr(scripted_replies, "_GATHERING_S", 1)  # The machine may be busy.
    flowbudget_provider.script("first", "second", "third")
    prompts, record = ["a", "b", "a longer one"][::order], flowbudget_provider._record
    replies = {}
    with ThreadPoolExecutor() as pool:
        for prompt in prompts:
            replies[prompt] = pool.submit(ask, prompt)
            with record.changed:
                record.changed.wait_for(lambda: len(record.calls) == len(replies))

    texts = {prompt: text_of(reply.result()) for prompt, reply in replies.items()}
    assert texts == {"a": "first", "b": "second", "a longer one": "third"}


def test_a_script_that_ends_in_a_tool_call_does_not_loop_for_ever(flowbudget_provider):
    flowbudget_provider.script({"tool": "again"})
    replies = [ask(messages=HELLO * (2 * turn + 1)) for turn in range(101)]

    assert [reply == 400 for reply in replies[-2:]] == [False, True]
    assert ask() != 400, "a new conversation may still get that tool call"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"tokens_ouput": 5}, "'tokens_ouput'. Did you mean 'tokens_output'?"),
        ({"tokens_input": -1}, "tokens_input -1, which must be a whole number, zero or more"),
        ({"tokens_cache_read": 1.5}, "tokens_cache_read 1.5"),
        ({"tokens_output": True}, "tokens_output True"),
        ({"tokens_input": 5, "tokens_cache_read": 6}, "6 cached tokens, but tokens_input 5"),
        ({"status": 302}, "status 302"),
        ({"text": 5}, "text 5, which must be a string"),
        ({"arguments": {}}, "arguments, but no tool"),
        ({"tool": "t", "arguments": '{"id": 7}'}, "must be a dict"),
        ({"tool": "t", "arguments": {"ids": {7}}}, "that JSON can hold"),
        (["a", "b"], "an argument of its own"),
        (None, "is None, but must be a text or a dict"),
    ],
)
def test_a_mistaken_reply_is_named(flowbudget_provider, reply, said):
    with pytest.raises(ValueError, match="^reply 2 ") as raised:
        flowbudget_provider.script("fine", reply)

    assert said in str(raised.value)


@pytest.mark.parametrize("member", ["journal", "totals"])
def test_an_unpriced_model_is_an_error_until_its_price_is_stated(flowbudget_provider, member):
    flowbudget_provider.script({"tokens_input": 1000, "tokens_output": 100})
    ask(model="our-own-7b")
    with pytest.raises(LookupError, match=r"no price .* 'our-own-7b'.*set_price\('our-own-7b'"):
        getattr(flowbudget_provider, member)
    flowbudget_provider.set_price("our-own-7b", input=0.1, output=2)

    assert flowbudget_provider.totals["dollars"] == 0.0003


def test_a_stated_price_replaces_the_list_price_and_is_checked(flowbudget_provider):
    ask()
    flowbudget_provider.set_price("gpt-4o", 0, 0)
    assert flowbudget_provider.totals["dollars"] == 0
    for rate in (-1, float("nan"), "3"):
        with pytest.raises(ValueError, match="the output price of 'gpt-4o' is"):
            flowbudget_provider.set_price("gpt-4o", 1, rate)


def test_the_users_environment_is_hidden_and_then_restored(project):
    """The user's own base URL and proxy are a listener of this test, which nothing may reach."""
    project.write(
        "test_app.py",
        """
        import os, subprocess, sys
        from plain_requests import ask

        BEFORE, URLS = dict(os.environ), []

        def test_during(monkeypatch, flowbudget_provider):
            child = [sys.executable, "-c", "import os; print(os.environ)"]
            assert "decoy" not in subprocess.check_output(child, text=True)
            assert os.environ["OPENAI_API_KEY"] == flowbudget_provider.key
            assert os.environ["DATABASE_PASSWORD"] == "kept"
            monkeypatch.setenv("OPENAI_API_KEY", "the test's own")
            ask()
            assert ask(route="/images/generations") == 404
            URLS.append(flowbudget_provider.url)

        def test_the_next_has_the_same_address_and_a_new_journal(flowbudget_provider):
            assert ([flowbudget_provider.url], flowbudget_provider.journal) == (URLS, [])

        def test_after():
            assert os.environ | {"PYTEST_CURRENT_TEST": ""} == BEFORE | {"PYTEST_CURRENT_TEST": ""}
        """,
    )
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        url = f"http://127.0.0.1:{decoy.getsockname()[1]}"
        keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"]
        project.env = {k: v for k, v in project.env.items() if not k.lower().endswith("_proxy")}
        project.env |= dict.fromkeys(keys, "decoy") | {"DATABASE_PASSWORD": "kept"}
        project.env |= {"OPENAI_BASE_URL": url, "http_proxy": url, "PYTHONPATH": str(HERE)}
        ran = project.pytest()
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()

    assert "3 passed" in ran.stdout, ran.output
    assert "refused and did not count POST /v1/images/generations" in ran.stdout
