"""The real SDKs, under their strict validation, against the fake provider."""

import asyncio
import json
import threading
from decimal import Decimal

import anthropic
import openai
import pytest

from pytest_flowbudget._provider.billing import NoPrice, PriceList
from pytest_flowbudget._provider.exchange import Reply, Tokens, ToolCall
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import ProviderServer

APIS = ["messages", "chat", "responses"]
HELLO = [{"role": "user", "content": "hello"}]
ARGUMENTS = {
    "messages": {"model": "claude-sonnet-4-6", "messages": HELLO, "max_tokens": 100},
    "chat": {"model": "gpt-4o", "messages": HELLO},
    "responses": {"model": "gpt-4o", "input": "hello"},
}
FULL = Reply(
    "Let me look.",
    tools=(ToolCall("lookup", {"id": 7}),),
    tokens_input=100,
    tokens_output=50,
    tokens_cache_read=20,
    tokens_cache_write=3,
    tokens_reasoning=10,
)


@pytest.fixture(scope="module")
def running():
    with ProviderServer() as provider:
        yield provider


@pytest.fixture
def provider(running):
    running.record = Record(lambda request: FULL)
    return running


def client_of(provider, api, is_async=False):
    options = {"api_key": provider.key, "_strict_response_validation": True}
    if api == "messages":
        make = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
        return make(base_url=provider.url, **options)
    return (openai.AsyncOpenAI if is_async else openai.OpenAI)(
        base_url=f"{provider.url}/v1", **options
    )


def resource_of(client, api):
    return client.chat.completions if api == "chat" else getattr(client, api)


def final_reply(provider, api, how):
    arguments = ARGUMENTS[api]
    if api == "chat" and "stream" in how:
        arguments = arguments | {"stream_options": {"include_usage": True}}
    final = f"get_final_{dict(messages='message', chat='completion', responses='response')[api]}"

    async def ask_async():
        async with client_of(provider, api, is_async=True) as client:
            if how == "async":
                return await resource_of(client, api).create(**arguments)
            async with resource_of(client, api).stream(**arguments) as stream:
                return await getattr(stream, final)()

    if "async" in how:
        return asyncio.run(ask_async())
    with client_of(provider, api) as client:
        if how == "plain":
            return resource_of(client, api).create(**arguments)
        with resource_of(client, api).stream(**arguments) as stream:
            return getattr(stream, final)()


@pytest.mark.parametrize("how", ["plain", "stream", "async", "async stream"])
@pytest.mark.parametrize("api", APIS)
def test_text_tool_call_and_usage_arrive(provider, api, how):
    reply = final_reply(provider, api, how)
    usage = reply.usage
    if api == "messages":
        text, name, arguments = reply.content[0].text, reply.content[1].name, reply.content[1].input
        cached = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
        counts = (usage.input_tokens + sum(cached), usage.output_tokens)
    elif api == "chat":
        message, details = reply.choices[0].message, usage.prompt_tokens_details
        called = message.tool_calls[0].function
        text, name, arguments = message.content, called.name, json.loads(called.arguments)
        cached = (details.cached_tokens, details.cache_write_tokens)
        counts = (usage.prompt_tokens, usage.completion_tokens)
    else:
        called, details = reply.output[1], usage.input_tokens_details
        text, name, arguments = reply.output_text, called.name, json.loads(called.arguments)
        cached = (details.cached_tokens, details.cache_write_tokens)
        counts = (usage.input_tokens, usage.output_tokens)
    assert (text, name, arguments) == ("Let me look.", "lookup", {"id": 7})
    assert (counts, cached) == ((123, 50), (20, 3))
    [call] = provider.record.calls
    assert (call.request.api, call.billed, call.ended) == (api, Tokens(100, 50, 20, 3, 10), True)


def streamed(provider, api, reply):
    provider.record = Record(lambda request: reply)
    with client_of(provider, api) as client:
        return list(resource_of(client, api).create(**ARGUMENTS[api], stream=True))


def test_a_chat_stream_has_no_usage_unless_asked(provider):
    assert not any(chunk.usage for chunk in streamed(provider, "chat", FULL))
    assert provider.record.calls[0].billed.total == 173


def test_running_totals_replace_each_other(provider):
    events = streamed(provider, "messages", Reply(tokens_output=50, running_totals=3))
    assert [e.usage.output_tokens for e in events if e.type == "message_delta"] == [48, 49, 50]


@pytest.mark.parametrize("api", APIS)
def test_a_cut_stream_ends_after_its_first_text(provider, api):
    events = streamed(provider, api, Reply("firstlater", cut="end"))
    assert "first" in repr(events[-1]) and "later" not in repr(events)


def test_an_error_in_mid_stream_is_each_vendors_own(provider):
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        streamed(provider, "messages", Reply(cut="error"))
    with pytest.raises(openai.APIError, match="Overloaded"):
        streamed(provider, "chat", Reply(cut="error"))
    assert streamed(provider, "responses", Reply(cut="error"))[-1].type == "error"


@pytest.mark.parametrize("api", APIS)
def test_errors_are_retried_and_not_billed(provider, api):
    replies = [Reply(status=429), Reply(status=500), FULL]
    provider.record = Record(lambda request: replies[request.number])
    final_reply(provider, api, "plain")
    assert [call.billed.total for call in provider.record.calls] == [0, 0, 173]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("api", "ending", "said"),
    [
        ("messages", "length", "max_tokens"),
        ("messages", "refusal", "stop_reason='refusal'"),
        ("chat", "length", "finish_reason='length'"),
        ("chat", "refusal", "refusal='Do"),
        ("responses", "length", "reason='max_output_tokens'"),
        ("responses", "refusal", "refusal='Done.'"),
    ],
)
def test_a_reply_says_how_it_ended(provider, api, ending, said, streams):
    provider.record = Record(lambda request: Reply(ending=ending))
    reply = (
        streamed(provider, api, Reply(ending=ending))
        if streams
        else final_reply(provider, api, "plain")
    )

    assert said in repr(reply)


def test_a_messages_reply_may_pause_its_turn(provider):
    assert "stop_reason='pause_turn'" in repr(
        streamed(provider, "messages", Reply(pauses_turn=True))
    )


@pytest.mark.parametrize("api", APIS)
def test_a_prompt_that_is_too_long_gets_the_vendors_error(provider, api):
    provider.record = Record(lambda request: Reply(status=400, too_long=True))
    errors = (anthropic.BadRequestError, openai.BadRequestError)
    with pytest.raises(errors, match="prompt is too long|maximum context length"):
        final_reply(provider, api, "plain")


def test_every_chunk_of_a_chat_stream_may_carry_the_running_total(provider):
    provider.record = Record(lambda request: Reply(tokens_output=50, running_totals=2))
    with client_of(provider, "chat") as client:
        asked = {"stream": True, "stream_options": {"include_usage": True}}
        chunks = list(client.chat.completions.create(**ARGUMENTS["chat"], **asked))

    assert [chunk.usage.completion_tokens for chunk in chunks] == [47, 48, 49, 50, 50]


def test_an_embedding_is_a_unit_vector_that_depends_on_its_text(provider):
    provider.record = Record(lambda request: Reply())
    with openai.OpenAI(base_url=f"{provider.url}/v1", api_key="k") as client:
        asked = {"model": "text-embedding-3-small", "input": ["a" * 40, "b", "b"], "dimensions": 64}
        packed = client.embeddings.create(**asked)
        plain = client.embeddings.create(**asked, encoding_format="float")
    one, two, three = (each.embedding for each in packed.data)

    assert (len(one), sum(x * x for x in one)) == (64, pytest.approx(1))
    assert one != two == three == pytest.approx(plain.data[1].embedding)
    assert packed.usage.prompt_tokens == provider.record.calls[0].billed.total == 12


def test_azures_deployment_is_read_from_the_path(provider):
    options = {"api_key": "k", "api_version": "2024-10-21", "azure_deployment": "prod"}
    with openai.AzureOpenAI(azure_endpoint=provider.url, **options) as client:
        assert client.chat.completions.create(**ARGUMENTS["chat"]).usage.total_tokens == 173
    request = provider.record.calls[0].request

    assert (request.model, request.prompt.options) == ("gpt-4o", {"deployment": "prod"})


def test_counting_and_listing_are_not_calls(provider):
    with client_of(provider, "messages") as claude, client_of(provider, "chat") as gpt:
        assert claude.messages.count_tokens(model="m", messages=HELLO).input_tokens == 7
        assert gpt.responses.input_tokens.count(model="m", input="x" * 400).input_tokens == 106
        assert "claude-sonnet-4-6" in [model.id for model in claude.models.list()]
        assert "gpt-4o" in [model.id for model in gpt.models.list()]
        assert gpt.models.retrieve("gpt-5").id == claude.models.retrieve("gpt-5").id == "gpt-5"
    with openai.OpenAI(base_url=f"{provider.url}/v1", api_key="k") as gpt:
        assert [r.flagged for r in gpt.moderations.create(input=["a", "b"]).results] == [False] * 2
    assert provider.record.calls == provider.record.rejected == []


def test_a_stored_conversation_is_billed_again(provider):
    provider.record = Record(lambda request: Reply("x" * 40))
    with client_of(provider, "responses") as client:
        first = client.responses.create(model="m", input="x" * 400)
        second = client.responses.create(model="m", input="x" * 4, previous_response_id=first.id)
    assert second.usage.input_tokens == first.usage.total_tokens + 3 + 1 + 3, (
        "two more messages, of 3 each"
    )


def test_a_script_holds_a_request_by_blocking(provider):
    release = threading.Event()
    record = provider.record = Record(lambda request: release.wait() and FULL)
    callers = [
        threading.Thread(target=final_reply, args=(provider, "chat", "plain")) for _ in range(2)
    ]
    for caller in callers:
        caller.start()
    with record.changed:
        assert record.changed.wait_for(lambda: len(record.calls) == 2, timeout=60)
    assert [(call.reply, call.ended_before) for call in record.calls] == [(None, 0)] * 2
    release.set()
    for caller in callers:
        caller.join()
    assert [call.billed.total for call in record.calls] == [173, 173]


def shape(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    return {p: v for key in value for p, v in shape(value[key], f"{path}.{key}").items()}


@pytest.mark.parametrize(
    ("name", "api", "tokens"),
    [
        ("anthropic-messages-cache", "messages", Tokens(3, 33, 1111, 418)),
        ("openai-chat-cache-read", "chat", Tokens(8, 4, 4012)),
        ("openai-responses-cache-write", "responses", Tokens(8, 5, 0, 4012)),
    ],
)
def test_usage_is_written_as_in_a_real_body(provider, shared_data, name, api, tokens):
    real = shape(json.loads((shared_data / "usage" / f"{name}.json").read_text())["usage"])
    counts = {f"tokens_{name}": count for name, count in list(tokens._asdict().items())[:4]}
    provider.record = Record(lambda request: Reply(**counts))
    ours = shape(final_reply(provider, api, "plain").usage.to_dict())
    assert ours.items() <= real.items()
    assert not any(real[path] for path in real.keys() - ours.keys() - {".inference_geo"})


def test_list_prices_have_cache_rates_and_declared_prices_come_first():
    prices = PriceList({"gpt-4o": (Decimal(1), Decimal(2))})
    assert prices.rates("claude-sonnet-4-6") == prices.rates("anthropic/claude-sonnet-4-6")
    assert [str(rate) for rate in prices.rates("gpt-4o-2024-08-06")] == ["2.5", "10"]
    assert prices.dollars("claude-sonnet-4-6", Tokens(1000, 1000, 1000, 1000)) == Decimal("0.02205")
    assert prices.dollars("gpt-4o", Tokens(1000, 1000, 1000)) == Decimal("0.004")
    with pytest.raises(NoPrice, match="no-such-model"):
        prices.dollars("no-such-model", Tokens(1))
