"""The environment of an application's test, and that of an agent under test."""

import pytest

from pytest_flowbudget._provider.environment import confined, redirected

URL, KEY = "http://127.0.0.1:9", "made-up"
MODEL_KEYS = """
    OPENAI_API_KEY OPENAI_API_KEY_2 OPENAIKEY MY_OPENAI_KEY OPENAI_ADMIN_KEY ANTHROPIC_AUTH_TOKEN
    ANTHROPIC_API_KEY_PROD CO_API_KEY VOYAGE_API_KEY AI_GATEWAY_API_KEY GEMINI_API_KEY HF_TOKEN
    GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY AZURE_OPENAI_API_KEY AZURE_API_KEY
    AWS_BEARER_TOKEN_BEDROCK OPENROUTER_API_KEY CLAUDE_CODE_OAUTH_TOKEN openai_api_key2 OAI_API_KEY
""".split()  # noqa: SIM905
OTHER_SERVICES = """
    AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    AWS_PROFILE GOOGLE_APPLICATION_CREDENTIALS GOOGLE_MAPS_API_KEY AZURE_CLIENT_SECRET
    AZURE_STORAGE_KEY SHOP_API_KEY NGROK_AUTHTOKEN OPENAI_API_KEY_FILE OPENAI_PROMPT_CACHE_KEY
""".split()  # noqa: SIM905
SETTINGS = {
    "PATH": "/bin",
    "MAX_TOKENS": "9",
    "OPENAI_TOKEN_LIMIT": "4000",
    "TIKTOKEN_CACHE_DIR": "/cache",
    "TOKENIZERS_PARALLELISM": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LLM_TOKEN_ENCODING": "cl100k_base",
    "LLM_CACHE_ENDPOINT": "http://localhost:6333",
    "OTEL_LLM_ENDPOINT": "http://localhost:4318",
    "OPENAI_MODEL": "gpt-4o",
}


@pytest.mark.parametrize("name", [*MODEL_KEYS, "VECTOR_OPENAI_API_KEY", "OPENAI_DB_API_KEY"])
def test_a_model_vendors_key_is_made_up(name):
    assert redirected({name: "decoy"}, URL, KEY)[name] == KEY
    assert "decoy" not in confined({name: "decoy"}, URL, KEY).values()


@pytest.mark.parametrize("name", OTHER_SERVICES)
def test_another_services_setting_stays_for_an_application_but_not_for_an_agent(name):
    assert redirected({name: "decoy"}, URL, KEY)[name] == "decoy"
    assert "decoy" not in confined({name: "decoy"}, URL, KEY).values()


@pytest.mark.parametrize("change", [redirected, confined])
def test_plain_settings_stay(change):
    assert change(SETTINGS, URL, KEY).items() >= SETTINGS.items()


def test_only_two_keys_are_set_that_were_not():
    keys = {name for name, value in redirected({}, URL, KEY).items() if value == KEY}

    assert keys == {"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}


@pytest.mark.parametrize(
    "name", ["OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "LLM_API_BASE", "VECTOR_OPENAI_BASE_URL"]
)
def test_a_model_vendors_address_leads_to_the_provider(name):
    assert redirected({name: "https://gateway.invalid"}, URL, KEY)[name].startswith(URL)
