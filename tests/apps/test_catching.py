"""Which requests the hooks catch, in each HTTP library, and which they leave alone."""

import asyncio
import json
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from decoy import Decoy

from pytest_flowbudget._application.hooks import stdlib
from pytest_flowbudget._provider.routing import is_vendors_host

CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture(scope="module")
def running():
    with Decoy() as server:
        yield server


@pytest.fixture
def decoy(running):
    running.got.clear()
    return running


def pieces(body):
    text = json.dumps(body).encode()
    return iter([text[:5], text[5:]])


def with_httpx(name):
    def post(url, body, proxy=None):
        with __import__(name).Client(proxy=proxy, verify=False, trust_env=False) as client:
            return client.post(url, content=pieces(body)).json()

    return post


def with_async_httpx(name):
    async def post(url, body, proxy=None):
        options = {"proxy": proxy, "verify": False, "trust_env": False}
        async with __import__(name).AsyncClient(**options) as client:
            return (await client.post(url, json=body)).json()

    return lambda *arguments: asyncio.run(post(*arguments))


def with_aiohttp(url, body, proxy=None):
    import aiohttp

    async def streamed():
        for piece in pieces(body):
            yield piece

    async def post():
        async with aiohttp.ClientSession() as s, s.post(url, data=streamed(), proxy=proxy) as reply:
            return json.loads(await reply.read())

    return asyncio.run(post())


def with_urllib3(url, body, proxy=None):
    import urllib3

    with urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager() as pools:
        return pools.request("POST", url, body=pieces(body), retries=False).json()


def with_requests(url, body, proxy=None):
    import requests

    with requests.Session() as session:
        session.trust_env = False
        return session.post(url, json=body, proxies={"all": proxy} if proxy else {}).json()


def with_urllib(url, body, proxy=None):
    proxies = urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {})
    with urllib.request.build_opener(proxies).open(url, pieces(body), 30) as reply:
        return json.load(reply)


LIBRARIES = {
    **{name: with_httpx(name) for name in ("httpx", "httpx2")},
    **{f"async {name}": with_async_httpx(name) for name in ("httpx", "httpx2")},
    **{"aiohttp": with_aiohttp, "urllib3": with_urllib3},
    **{"requests": with_requests, "urllib": with_urllib},
}


@pytest.fixture(params=LIBRARIES)
def post(request):
    return LIBRARIES[request.param]


def test_a_model_request_is_caught_on_any_host_and_before_any_proxy(
    flowbudget_provider, decoy, post
):
    flowbudget_provider.script("caught")
    replies = [
        post(f"{decoy.url}/v1/chat/completions", CHAT),
        post("https://gateway.invalid/llm/chat/completions?v=1", CHAT),
        post("https://gateway.invalid/v1/chat/completions", CHAT, decoy.url),
        post("http://gateway.invalid/v1/chat/completions", CHAT, decoy.url),
        post(f"{flowbudget_provider.url}/v1/chat/completions", CHAT, decoy.url),
    ]

    assert [reply["choices"][0]["message"]["content"] for reply in replies] == ["caught"] * 5
    assert all("test_catching.py" in request.call_site for request in flowbudget_provider.requests)
    assert decoy.got == []


def test_other_services_are_left_alone_whatever_their_paths(flowbudget_provider, decoy, post):
    paths, body = ["/channels/1/messages", "/v1/responses", "/orders"], {"content": "Hi"}

    assert [post(decoy.url + path, body) for path in paths] == [{"decoy": True}] * 3
    assert decoy.got == [("POST", path, decoy.got[0][2]) for path in paths]
    assert json.loads(decoy.got[0][2]) == body
    assert flowbudget_provider.requests == []


def test_a_local_ollamas_own_models_are_left_alone(flowbudget_provider, decoy, post):
    for model in ("llama3:8b", "word-cloud", "cloud:latest"):
        assert post(f"{decoy.url}/api/chat", CHAT | {"model": model}) == {"decoy": True}


def test_a_server_that_is_let_through_gets_its_model_requests(flowbudget_provider, decoy, post):
    flowbudget_provider.let_through(decoy.url.replace("127.0.0.1", "localhost") + "/own/")

    assert post(f"{decoy.url}/own/v1/chat/completions", CHAT) == {"decoy": True}
    assert "choices" in post(f"{decoy.url}/v1/chat/completions", CHAT)


def test_let_through_needs_a_url(flowbudget_provider):
    with pytest.raises(ValueError, match="takes a URL like"):
        flowbudget_provider.let_through("localhost:4000")


def test_the_applications_own_transport_and_retries_still_run(flowbudget_provider, decoy):
    import httpx
    import urllib3

    class Counting(httpx.HTTPTransport):
        seen = []

        def handle_request(self, request):
            self.seen.append(str(request.url))
            return super().handle_request(request)

    url = f"{decoy.url}/v1/chat/completions"
    flowbudget_provider.script({"status": 500}, "fine")
    retries = urllib3.Retry(1, allowed_methods=None, status_forcelist=[500])
    assert urllib3.request("POST", url, json=CHAT, retries=retries).status == 200
    with httpx.Client(transport=Counting(verify=False)) as client:
        assert client.post(url, json=CHAT).url == url

    assert (Counting.seen, len(flowbudget_provider.requests)) == ([url], 3)


def test_an_sdks_free_requests_are_answered_and_not_sent(flowbudget_provider, decoy):
    import openai

    with openai.OpenAI(base_url=decoy.url) as client:
        assert list(client.models.list())
        assert not client.moderations.create(input="Hi").results[0].flagged

    assert decoy.got == flowbudget_provider.requests == []


def test_a_request_from_a_pool_is_traced_to_the_code_that_waits_for_it(flowbudget_provider):
    import openai

    with openai.OpenAI() as client, ThreadPoolExecutor() as pool:
        pool.submit(client.chat.completions.create, **CHAT).result()

    assert "in test_a_request_from_a_pool" in flowbudget_provider.requests[0].call_site


def test_bedrocks_bearer_token_works(monkeypatch, flowbudget_provider):
    import boto3

    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    client = boto3.Session().client("bedrock-runtime", "us-east-1")
    client.converse(
        modelId="amazon.nova-lite-v1:0", messages=[{"role": "user", "content": [{"text": "Hi"}]}]
    )

    assert flowbudget_provider.totals["dollars"] > 0


def test_looking_up_a_vendors_host_fails_and_fails_the_test(flowbudget_provider, monkeypatch):
    monkeypatch.setattr(stdlib, "is_vendors_host", lambda host: host == "vendor.invalid")
    with pytest.raises(socket.gaierror, match="flowbudget_provider stopped this"):
        socket.create_connection(("vendor.invalid", 443))

    with pytest.raises(pytest.fail.Exception, match=r"vendor.invalid: .*test_catching.py:\d+"):
        flowbudget_provider.totals  # noqa: B018
    assert socket.gethostbyname("localhost")


@pytest.mark.parametrize(
    ("hosts", "are_vendors"),
    [
        ("api.openai.com eu.api.openai.com API.OPENAI.COM. shop.openai.azure.com", True),
        ("api.anthropic.com generativelanguage.googleapis.com aiplatform.googleapis.com", True),
        ("us-east5-aiplatform.googleapis.com bedrock-runtime.eu-west-1.amazonaws.com", True),
        ("openrouter.ai api.mistral.ai api.cohere.com api.groq.com api.x.ai", True),
        ("s3.us-east-1.amazonaws.com sts.amazonaws.com oauth2.googleapis.com", False),
        ("login.microsoftonline.com openaipublic.blob.core.windows.net huggingface.co", False),
        ("localhost api.openai.com.example.invalid notopenrouter.ai", False),
    ],
)
def test_the_list_of_vendors_hosts(hosts, are_vendors):
    assert {is_vendors_host(host) for host in hosts.split()} == {are_vendors}
