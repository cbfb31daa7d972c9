"""The fixture flowbudget_provider."""

import asyncio
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from plain_requests import ask, steps, text_of

from pytest_flowbudget import schemas
from pytest_flowbudget._application import script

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
    monkeypatch.setattr(script, "_GATHERING_S", 1)  # The machine may be busy.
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
        ({"tools": [{"name": "t"}]}, 'must be a list of {"tool"'),
        ({"tools": [{"tool": "t", "args": {}}]}, "has the key 'args'"),
        ({"tokens_output": 1, "tokens_reasoning": 2}, "more tokens_reasoning than"),
        ({"when": 5}, "when 5, which must be a string"),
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


def test_a_deployment_is_billed_like_a_listed_model(flowbudget_provider):
    flowbudget_provider.set_price("prod-chat", like="gpt-4o")
    for model in ("prod-chat", "prod-chat", "gpt-4o", "gpt-4o"):
        ask("x" * 8000, model=model)
    spends = [request.spend for request in flowbudget_provider.requests]

    assert spends[:2] == spends[2:] and spends[1]["tokens_cache_read"] == 1920


def test_replies_are_chosen_by_content(flowbudget_provider):
    flowbudget_provider.script(
        {"when": "refund", "text": "first"},
        "other",
        {"when": "late", "text": "sorry"},
        {"when": "refund", "text": "second"},
    )
    prompts = ["late", "hi", "a late refund", "refund", "refund"]

    assert [text_of(ask(p)) for p in prompts] == ["sorry", "other", "first", "second", "second"]


def test_a_function_gets_the_request_and_may_read_the_totals(flowbudget_provider):
    def reply(request):
        return f"{request.model} {request.text} {flowbudget_provider.totals['tokens_input'] > 0}"

    flowbudget_provider.script(reply)

    assert [text_of(ask(prompt)) for prompt in "ab"] == ["gpt-4o a False", "gpt-4o b True"]


def test_several_tools_at_once_and_reasoning(flowbudget_provider):
    calls = [{"tool": "a", "arguments": {"n": 1}}, {"tool": "b"}]
    flowbudget_provider.script({"tools": calls, "tokens_output": 90, "tokens_reasoning": 70})
    reply = ask()
    first, second = reply["choices"][0]["message"]["tool_calls"]

    assert (first["function"]["arguments"], second["function"]["name"]) == ('{"n": 1}', "b")
    assert first["id"] != second["id"]
    assert reply["usage"]["completion_tokens_details"] == {"reasoning_tokens": 70}


def test_an_embedding_uses_up_no_reply(flowbudget_provider):
    flowbudget_provider.script("one", "two")
    ask(route="/embeddings", model="text-embedding-3-small", input="x" * 4000)

    assert text_of(ask()) == "one"
    assert flowbudget_provider.requests[0].spend["dollars"] == 0.00002


def test_requests_say_what_arrived_and_from_where_but_keep_no_key(flowbudget_provider):
    ask("Where is it?", temperature=0, api_key="sk-secret")
    child = [sys.executable, "-c", "import plain_requests; plain_requests.ask()"]
    subprocess.run(child, cwd=HERE, check=True)
    ours, childs = flowbudget_provider.requests

    assert (ours.model, ours.text, ours.body["temperature"]) == ("gpt-4o", "Where is it?", 0)
    assert re.fullmatch(r"tests/apps/plain_requests.py:\d+ in ask", ours.call_site)
    assert childs.call_site is None
    assert "sk-secret" not in repr([ours.body, flowbudget_provider.journal])
