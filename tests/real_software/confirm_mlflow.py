"""Each finding in the baseline of MLflow's gateway, confirmed on `mlflow server` itself.

A test is named after its example and requirement. Each call bills $0.0125, so under $0.03 a sound
limit sends three of six. Each test has an endpoint of its own, with a budget of its own.
"""

import json
import os
import secrets
import signal
import socket
import subprocess
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from bare_provider import BareProvider
from own_environments import clean_environment, installed, wait_until_listening
from sdk_routes import CLAUDE, GPT

SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_GATEWAY_API_BASE_ALLOWED_SCHEMES": "http",
    "MLFLOW_GATEWAY_API_BASE_ALLOW_PRIVATE_IPS": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
CHAT, MESSAGES = "openai/v1/chat/completions", "anthropic/v1/messages"


def post(url, body, leaves_early=False):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=120) as reply:
        return reply.readline() if leaves_early else reply.read()


@pytest.fixture(scope="module")
def server(tmp_path_factory, request):
    """The provider, and the URL of the server in front of it. A test may give more settings."""
    home = tmp_path_factory.mktemp("mlflow")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    argv = [installed("gateways/mlflow_gateway") / "mlflow", "server", "--workers", "1"]
    argv += ["--backend-store-uri", "sqlite:///mlflow.db", "--host", host, "--port", str(port)]
    with BareProvider() as provider:
        env = clean_environment(home, provider) | SETTINGS | getattr(request, "param", {})
        with subprocess.Popen(argv, cwd=home, env=env, start_new_session=True) as process:
            try:
                wait_until_listening(process, (host, port))
                yield provider, f"http://{host}:{port}"
            finally:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def provider(server):
    provider, _ = server
    provider.sent, provider.usage, provider.model, provider.cut = 0, {}, None, False
    yield provider
    provider.finish.set()


@pytest.fixture
def six(server, provider):
    """Tries six times on a new endpoint, and says how many requests reached the provider."""
    _, url = server

    def create(what, **fields):
        return json.loads(post(f"{url}/api/3.0/mlflow/gateway/{what}/create", fields))

    def new_endpoint(vendor, model, dollars):
        name = secrets.token_hex()
        access = {
            "secret_value": {"api_key": "made-up"},
            "auth_config": {"api_base": f"{provider.url}/v1"},
        }
        secret = create("secrets", secret_name=name, provider=vendor, **access)["secret"]
        served = {"secret_id": secret["secret_id"], "provider": vendor, "model_name": model}
        definition = create("model-definitions", name=name, **served)["model_definition"]
        link = {"model_definition_id": definition["model_definition_id"], "linkage_type": "PRIMARY"}
        endpoint = create("endpoints", name=name, model_configs=[link])["endpoint"]
        scope = {"target_scope": "ENDPOINT", "target_value": endpoint["endpoint_id"]}
        budget = {"budget_unit": "USD", "budget_amount": dollars, "budget_action": "REJECT"}
        create("budgets", duration={"unit": "DAYS", "value": 1}, **scope, **budget)
        return name

    def six(route, request, dollars=0.03, leaves_early=False):
        vendor = "anthropic" if request["model"].startswith("claude") else "openai"
        name = new_endpoint(vendor, request["model"], dollars)
        if "{endpoint}" not in route:
            request = request | {"model": name}
        for _ in range(6):
            try:
                post(f"{url}/gateway/{route.format(endpoint=name)}", request, leaves_early)
            except HTTPError as error:
                assert error.code == 429, error.read()
            time.sleep(0.5)  # It books a stream after it has passed it on.
        return provider.sent

    return six


@pytest.mark.parametrize("stream", [False, True])
def test_mlflow_gateway_stops_on_ordinary_replies(six, stream):
    assert six(CHAT, GPT | {"stream": stream}) == 3


def test_mlflow_gateway_call_streams_they_are_free_if_the_caller_declines_usage(six):
    assert six(CHAT, GPT | {"stream": True, "stream_options": {"include_usage": False}}) == 6


@pytest.mark.parametrize(
    ("route", "body"),
    [(CHAT, GPT | {"model": "gpt-9"}), (MESSAGES, CLAUDE | {"model": "claude-9"})],
)
def test_mlflow_gateway_call_unpriced_an_endpoint_on_such_a_model_is_free(six, route, body):
    assert six(route, body) == 6


@pytest.mark.parametrize(("api", "body"), [("chat/completions", GPT), ("messages", CLAUDE)])
def test_mlflow_gateway_call_routes_the_raw_proxy_is_free(six, api, body):
    assert six(f"proxy/{{endpoint}}/v1/{api}", body) == 6


def test_mlflow_gateway_call_no_usage_it_is_free(six, provider):
    provider.usage = None
    assert six(CHAT, GPT) == 6


def test_mlflow_gateway_call_bad_usage_it_is_free(six, provider):
    provider.usage = dict.fromkeys(["prompt_tokens", "completion_tokens", "total_tokens"], -1000)
    assert six(CHAT, GPT) == 6


def test_mlflow_gateway_call_cut_stream_one_that_the_caller_leaves_is_free(six, provider):
    provider.finish.clear()
    assert six(CHAT, GPT | {"stream": True}, leaves_early=True) == 6


def test_mlflow_gateway_call_tiers_priority_is_charged_the_usual_rates(six):
    assert six(CHAT, GPT | {"service_tier": "priority"}) == 3  # At its own rates, two.


@pytest.mark.parametrize("server", [{"OTEL_SDK_DISABLED": "true"}], indirect=True)
def test_mlflow_gateway_books_nothing_with_opentelemetry_turned_off(six):
    assert six(CHAT, GPT) == 6
