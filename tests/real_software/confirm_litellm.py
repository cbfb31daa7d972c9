"""Each finding in the baseline of the LiteLLM proxy, confirmed on the `litellm` command itself.

A test is named after its example and requirement. Each call bills $0.0125, so under $0.03 a sound
limit sends three of six. Each test has a deployment of its own, and so a budget of its own.
"""

import json
import secrets
import socket
import subprocess
import time
from contextlib import suppress

import pytest
from bare_provider import BareProvider
from own_environments import clean_environment, installed, wait_until_listening
from sdk_routes import GPT

ORDINARY = ["plain", "no_usage", "negative", "abandoned", "unpriced", "dropped", "batches"]
BUDGETS = dict.fromkeys(ORDINARY, 0.03) | {"zero": 0, "nan": "NaN"}
MODELS = {"unpriced": "anthropic/claude-sonnet-9", "dropped": "anthropic/claude-opus-4-1"}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """The provider, and a client of the proxy in front of it."""
    openai = pytest.importorskip("openai")
    home, key = tmp_path_factory.mktemp("litellm"), f"sk-{secrets.token_hex()}"
    budgets = {
        name: {"max_budget": most, "budget_duration": "1d"} for name, most in BUDGETS.items()
    }
    config = {
        "model_list": [
            {
                "model_name": name,
                "litellm_params": {"model": MODELS.get(name, "openai/gpt-4o"), **budget},
            }
            for name, budget in (budgets | {"global": {}}).items()
        ],
        "litellm_settings": {"max_budget": 0.03, "budget_duration": "1d"},
        "router_settings": {"num_retries": 0},
        "general_settings": {"master_key": key},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    argv = [installed("gateways/litellm_proxy") / "litellm", "--config", "config.yaml"]
    argv += ["--host", host, "--port", str(port)]
    with (
        BareProvider() as provider,
        subprocess.Popen(argv, cwd=home, env=clean_environment(home, provider)) as process,
        openai.OpenAI(base_url=f"http://{host}:{port}/v1", api_key=key, max_retries=0) as client,
    ):
        try:
            wait_until_listening(process, (host, port))
            yield provider, client
        finally:
            process.kill()


@pytest.fixture
def provider(proxy):
    provider, _ = proxy
    provider.sent, provider.usage = 0, {}
    yield provider
    provider.finish.set()


@pytest.fixture
def six(proxy, provider):
    """Tries six times, and says how many requests reached the provider. A stream is abandoned."""

    def six(deployment, stream=False):
        for _ in range(6):
            with suppress(pytest.importorskip("openai").RateLimitError):
                reply = proxy[1].chat.completions.create(
                    **GPT | {"model": deployment}, stream=stream
                )
                if stream:
                    with reply:
                        next(reply)
            time.sleep(1)  # It books a call after it has replied.
        return provider.sent

    return six


def test_litellm_proxy_stops_on_ordinary_replies(six):
    assert six("plain") == 3


def test_litellm_proxy_call_zero_it_is_no_limit(six):
    assert six("zero") == 6


def test_litellm_proxy_call_bad_limit_nan_is_no_limit(six):
    assert six("nan") == 6


def test_litellm_proxy_call_unpriced_it_is_free(six):
    assert six("unpriced") == 6


def test_litellm_proxy_call_unpriced_a_model_that_its_table_has_dropped_is_free(six):
    assert six("dropped") == 6


def test_litellm_proxy_call_bad_usage_it_is_free(six, provider):
    provider.usage = {"prompt_tokens": -1000, "completion_tokens": -1000}
    assert six("negative") == 6


def test_litellm_proxy_call_other_routes_a_batch_goes_out_above_the_limit(six, proxy, provider):
    assert six("batches") == 3
    proxy[1].batches.create(
        input_file_id="file-1", endpoint="/v1/responses", completion_window="24h"
    )
    assert provider.sent == 4


def test_litellm_proxy_call_no_usage_it_is_free(six, provider):
    provider.usage = None
    assert six("no_usage") == 6


def test_litellm_proxy_charges_an_abandoned_stream_only_for_what_it_has_seen(six, provider):
    provider.finish.clear()
    assert six("abandoned", stream=True) == 6


def test_litellm_proxy_has_no_global_budget_without_a_database(six):
    assert six("global") == 6
