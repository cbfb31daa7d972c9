"""Google's and Amazon's own SDKs against the fake provider."""

import json

import anthropic
import boto3
import botocore.config
import botocore.exceptions
import pytest

from pytest_flowbudget._provider.exchange import Reply, Tokens, ToolCall
from pytest_flowbudget._provider.record import Record
from pytest_flowbudget._provider.server import ProviderServer

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
HELLO = [{"role": "user", "content": [{"text": "hello"}]}]
CLAUDES_HELLO = {"max_tokens": 100, "messages": [{"role": "user", "content": "hello"}]}
CALLS = (ToolCall("lookup", {"id": 7}), ToolCall("lookup", {"id": 8}))
COUNTS = {"tokens_input": 100, "tokens_output": 50, "tokens_cache_read": 20, "tokens_reasoning": 10}
FULL = Reply("Let me look.", CALLS, **COUNTS)
BILLED = Tokens(100, 50, 20, 0, 10)


@pytest.fixture(scope="module")
def running():
    with ProviderServer() as provider:
        yield provider


@pytest.fixture
def provider(running):
    running.record = Record(lambda request: FULL)
    return running


@pytest.fixture(scope="module", params=["gemini", "vertex"])
def google(request, running):
    from google import genai

    is_vertex = request.param == "vertex"
    options = {"base_url": running.url, "retry_options": {"attempts": 1}}
    with genai.Client(vertexai=is_vertex, api_key="k", http_options=options) as client:
        yield client


@pytest.fixture(scope="module")
def bedrock(running):
    keys = {"aws_access_key_id": "k", "aws_secret_access_key": "k"}
    once = botocore.config.Config(retries={"total_max_attempts": 1}, defaults_mode="legacy")
    client = boto3.client(
        "bedrock-runtime", "us-east-1", endpoint_url=running.url, config=once, **keys
    )
    yield client
    client.close()


@pytest.mark.parametrize("streams", [False, True])
def test_gemini_text_tool_calls_and_usage_arrive(provider, google, streams):
    asked = {"model": "gemini-2.5-flash", "contents": "hello"}
    if streams:
        chunks = list(google.models.generate_content_stream(**asked))
    else:
        chunks = [google.models.generate_content(**asked)]
    parts, usage = [part for chunk in chunks for part in chunk.parts], chunks[-1].usage_metadata

    assert "".join(part.text or "" for part in parts) == "Let me look."
    assert [(call.name, call.args) for call in chunks[-1].function_calls] == list(CALLS)
    assert (usage.prompt_token_count, usage.cached_content_token_count) == (120, 20)
    assert (usage.candidates_token_count, usage.thoughts_token_count) == (40, 10)
    assert [(c.request.model, c.billed) for c in provider.record.calls] == [
        (asked["model"], BILLED)
    ]


def test_geminis_error_and_count(provider, google):
    from google.genai.errors import ClientError

    provider.record = Record(lambda request: Reply(status=429))
    asked = {"model": "gemini-2.5-flash", "contents": "x" * 400}
    with pytest.raises(ClientError, match="429 RESOURCE_EXHAUSTED"):
        google.models.generate_content(**asked)

    assert 90 < google.models.count_tokens(**asked).total_tokens < 120
    assert len(provider.record.calls) == 1


def test_geminis_embeddings(provider, google):
    provider.record = Record(lambda request: Reply())
    reply = google.models.embed_content(
        model="gemini-embedding-001", contents=["a" * 40, "b"], config={"output_dimensionality": 8}
    )

    assert [len(each.values) for each in reply.embeddings] == [8, 8]
    assert provider.record.calls[0].billed == Tokens(11)


def test_converse(provider, bedrock):
    reply = bedrock.converse(modelId=CLAUDE, messages=HELLO)
    text, *calls = reply["output"]["message"]["content"]

    assert (text, reply["stopReason"]) == ({"text": "Let me look."}, "tool_use")
    assert [(c["toolUse"]["name"], c["toolUse"]["input"]) for c in calls] == list(CALLS)
    assert list(reply["usage"].values()) == [100, 50, 170, 20, 0]
    assert [(c.request.model, c.billed) for c in provider.record.calls] == [(CLAUDE, BILLED)]


def test_converse_stream(provider, bedrock):
    events = list(bedrock.converse_stream(modelId=CLAUDE, messages=HELLO)["stream"])
    deltas = [
        event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event
    ]

    assert "".join(delta.get("text", "") for delta in deltas) == "Let me look."
    assert json.loads(deltas[-1]["toolUse"]["input"]) == {"id": 8}
    assert events[-1]["metadata"]["usage"]["totalTokens"] == BILLED.total


def test_bedrocks_errors(provider, bedrock):
    provider.record = Record(lambda request: Reply(status=429))
    with pytest.raises(bedrock.exceptions.ThrottlingException):
        bedrock.converse(modelId=CLAUDE, messages=HELLO)
    provider.record = Record(lambda request: Reply(cut="error"))
    with pytest.raises(botocore.exceptions.EventStreamError, match="Overloaded"):
        list(bedrock.converse_stream(modelId=CLAUDE, messages=HELLO)["stream"])


@pytest.mark.parametrize("cloud", ["bedrock", "vertex"])
def test_claude_through_a_cloud(provider, cloud):
    if cloud == "bedrock":
        keys = {"aws_access_key": "k", "aws_secret_key": "k", "aws_region": "us-east-1"}
        client = anthropic.AnthropicBedrock(base_url=provider.url, **keys)
    else:
        place = {"region": "global", "project_id": "p", "access_token": "k"}
        client = anthropic.AnthropicVertex(base_url=f"{provider.url}/v1", **place)
    with client, client.messages.stream(model=CLAUDE, **CLAUDES_HELLO) as stream:
        replies = [
            stream.get_final_message(),
            client.messages.create(model=CLAUDE, **CLAUDES_HELLO),
        ]

    for reply in replies:
        assert (reply.content[0].text, reply.content[2].input) == ("Let me look.", {"id": 8})
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 50)
    assert [call.request.model for call in provider.record.calls] == [CLAUDE] * 2


def test_invoke_model_has_its_counts_in_headers_and_embeds_with_titan(provider, bedrock):
    reply = bedrock.invoke_model(modelId=CLAUDE, body=json.dumps(CLAUDES_HELLO))
    asked = json.dumps({"inputText": "hello", "dimensions": 256})
    embedded = bedrock.invoke_model(modelId="amazon.titan-embed-text-v2:0", body=asked)

    assert json.load(reply["body"])["usage"]["output_tokens"] == 50
    assert reply["ResponseMetadata"]["HTTPHeaders"]["x-amzn-bedrock-output-token-count"] == "50"
    assert len(json.load(embedded["body"])["embedding"]) == 256
