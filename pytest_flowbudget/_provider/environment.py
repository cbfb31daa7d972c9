"""The environment of code that is to talk to the provider, and to no real one."""

import re
from collections.abc import Mapping
from functools import cache

from pytest_flowbudget._provider.apis import APIS
from pytest_flowbudget._provider.incoming import by_way_of
from pytest_flowbudget._provider.routing import is_vendors_host

_VENDORS = "|".join(
    (
        *("OPEN_?AI", "OAI", "ANTHROPIC", "CLAUDE", "CODEX", "GEMINI", "GENAI", "GENERATIVE_AI"),
        *("VERTEX(AI)?", "BEDROCK", "AZURE_AI", "OPEN_?ROUTER", "MISTRAL(AI)?", "CODESTRAL"),
        *("COHERE", "GROQ", "GROK", "XAI", "DEEPSEEK", "TOGETHER(AI)?", "FIREWORKS", "CEREBRAS"),
        *("PERPLEXITY(AI)?", "PPLX", "REPLICATE", "VOYAGE(AI)?", "JINA", "MOONSHOT", "MINIMAX"),
        *("DASHSCOPE", "ZAI", "ZHIPUAI", "SAMBANOVA", "DEEPINFRA", "NEBIUS", "NOVITA", "BASETEN"),
        *("AI21", "AI_GATEWAY", "PORTKEY", "HELICONE", "LITELLM", "LLM"),
    )
)
_KEY = r"(API_?)?(KEYS?|TOKEN|SECRET)"
# As in OPENAI_API_KEY_2 and ANTHROPIC_KEY_PROD, but a key's file is no key.
_VARIATION = r"\d*(_(?!FILE|PATH|ENV|NAME|HEADER|URL|ENCODING|TYPE|PREFIX|LIMIT).*)?"
_MODEL_KEY = re.compile(
    rf"(.*_)?({_VENDORS}|OLLAMA|HF|HUGGING_?FACE(HUB)?)(_.*_|_)?{_KEY}{_VARIATION}"
    # These companies sell more than models, so only their SDKs' own names are taken.
    rf"|(CO|GOOGLE|AZURE|NVIDIA)_API_KEY{_VARIATION}|AZURE_AD_TOKEN|AWS_BEARER_TOKEN_BEDROCK",
    re.IGNORECASE,
)
_MODEL_ADDRESS = re.compile(
    rf"(.*_)?({_VENDORS})_(.*_)?(BASE_URL|API_BASE|API_URL|ENDPOINT){_VARIATION}"
    r"|AZURE_API_BASE|CO_API_URL|AWS_ENDPOINT_URL_BEDROCK_\w*RUNTIME",
    re.IGNORECASE,
)
# Headers may hold a key, and a proxy of the vendor's own would be asked for the provider.
_MODEL_DETOUR = re.compile(rf"({_VENDORS})_(.*_)?(HEADERS|PROXY)", re.IGNORECASE)
# LLM_CACHE_ENDPOINT is a service beside the model, but VECTOR_OPENAI_BASE_URL is a store's model.
_BESIDE_THE_MODEL = re.compile(
    rf"(.*_)?((CACHE|DB|DATABASE|VECTOR|REDIS)(?!.*_({_VENDORS})_)|OTEL|OTLP|TRACING|METRICS)_.*",
    re.IGNORECASE,
)
_ANY_CREDENTIAL = re.compile(
    rf"(.*_)?({_KEY}{_VARIATION}|CREDENTIALS(_.*)?|{_KEY}_(FILE|PATH))|.*(KEY|TOKEN|SECRET)",
    re.IGNORECASE,
)
_CLOUD_SETTING = re.compile(
    r"(AWS|ANTHROPIC)_(.*_)?(PROFILE|ENDPOINT_URL|CONFIG_DIR|CONFIG_FILE)(_.*)?"
    r"|ANTHROPIC_.*(FEDERATION|IDENTITY).*|CLAUDE_CODE_USE_.*|CLAUDE_CONFIG_DIR|CODEX_HOME"
    r"|OPENAI_API_TYPE|OAI_CONFIG_LIST|OLLAMA_HOST",
    re.IGNORECASE,
)
# TOKEN_LIMIT=4000 is a setting, whatever its name says.
_SETTING = re.compile(r"[\d_.,]{0,10}|true|false|yes|no|on|off", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://([^/]*@)?(?P<host>[\w.-]+)")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_LOOPBACK = "127.0.0.1,localhost,::1"


def redirected(environ: Mapping[str, str], url: str, key: str) -> dict[str, str]:
    """With a made-up key for each model vendor's, and their SDKs pointed at `url`.

    A key is not deleted, or a client could not be built, and a .env file would fill the gap.
    """
    usual = {name: url + path for api in APIS for name, path in api.addresses.items()}
    wanted = dict(environ) | usual | {"OPENAI_API_KEY": key, "ANTHROPIC_API_KEY": key}
    for name, value in environ.items():
        role = _role(name)
        if role == "key" and not _SETTING.fullmatch(value):
            wanted[name] = key
        elif role == "detour":
            del wanted[name]
        elif role == "address" and (address := _ADDRESS.match(value)):
            # A vendor that the user chose still decides the prices.
            keeps_its_host = is_vendors_host(address["host"]) or value.startswith(url)
            if keeps_its_host or name not in usual:
                wanted[name] = by_way_of(url, value)
    return wanted


def confined(environ: Mapping[str, str], url: str, key: str) -> dict[str, str]:
    """As `redirected`, with no service's credential, and `url` as the proxy for other hosts."""
    kept = {name: value for name, value in environ.items() if not _leads_out(name, value)}
    proxies = dict.fromkeys(_PROXIES, url) | {"NO_PROXY": _LOOPBACK}
    lower_case = {name.lower(): value for name, value in proxies.items()}
    # Node's own `fetch` obeys the proxy variables only when told to.
    return redirected(kept, url, key) | proxies | lower_case | {"NODE_USE_ENV_PROXY": "1"}


def _leads_out(name: str, value: str) -> bool:
    if _CLOUD_SETTING.fullmatch(name):
        return True
    return bool(_role(name) or _ANY_CREDENTIAL.fullmatch(name)) and not _SETTING.fullmatch(value)


@cache
def _role(name: str) -> str | None:
    if _MODEL_KEY.fullmatch(name) and not name.upper().endswith("_CACHE_KEY"):
        return "key"
    if _BESIDE_THE_MODEL.fullmatch(name):
        return None
    roles = {"address": _MODEL_ADDRESS, "detour": _MODEL_DETOUR}
    return next((role for role, pattern in roles.items() if pattern.fullmatch(name)), None)
