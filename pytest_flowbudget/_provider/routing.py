"""Which API a request is for, and whether it is for a model's vendor at all."""

import re
from functools import lru_cache

from pytest_flowbudget._provider.apis import APIS
from pytest_flowbudget._provider.apis.base import Api
from pytest_flowbudget._provider.incoming import Incoming, Rejected

# Vendors that have no API of their own here. Most of them speak OpenAI's.
_OTHER_HOSTS = (
    r"(.*\.)?openrouter\.ai|ai-gateway\.vercel\.sh|gateway\.ai\.cloudflare\.com|api\.portkey\.ai",
    r"(oai|anthropic|gateway|ai-gateway)\.helicone\.ai|models\.github\.ai|api\.githubcopilot\.com",
    r"ollama\.com|(api|codestral)\.mistral\.ai|api\.(cohere|together)\.(ai|com|xyz)|(.*\.)?api\.x\.ai",
    r"api\.(groq|deepseek|voyageai|replicate|deepinfra|ai21)\.com|api\.moonshot\.(ai|cn)",
    r"api\.(fireworks|perplexity|cerebras|sambanova|novita|jina|z|meta)\.ai|api\.minimaxi?\.(io|com)",
    r"(router|api-inference)\.huggingface\.co|integrate\.api\.nvidia\.com|inference\.baseten\.co",
    r"dashscope(-\w+)?\.aliyuncs\.com|open\.bigmodel\.cn|api\.(studio|tokenfactory)\.nebius\.\w+",
)
_HOSTS = re.compile("|".join(dict.fromkeys([*(api.hosts for api in APIS), *_OTHER_HOSTS])))
_USER_AGENTS = re.compile(
    "|".join(dict.fromkeys([*(api.user_agent for api in APIS), "mistral-client|^cohere/"]))
)
_SDK_HEADERS = frozenset(api.sdk_header for api in APIS)
_ROUTES = [(api, re.compile(f"(?:{api.route})$")) for api in APIS]
# Billed routes that are not served. On an unknown host, a body that names a model shows them.
_OTHER_BILLED = re.compile(
    r"(/v\d\w*|/deployments/[^/]+)/(completions?|chat|embed|rerank|ocr|videos|interactions"
    r"|(images|audio|fim|responses|fine_tuning)/\w+|messages/batches)$"
)
_OTHER_CLOUD = re.compile(
    r"/model/.+/(invoke(-with-\w+-stream)?)$|/models/[^/]+:(batchGenerateContent|predictLongRunning)$"
    r"|^/(agents/.+/text|retrieveAndGenerate(Stream)?)$"
)
# A local Ollama is free, but hands a model with such a name on to its cloud, under its own sign-in.
_OLLAMA = re.compile(r"/api/(chat|generate|embed|embeddings)$")
_OLLAMA_CLOUD_MODEL = re.compile(rb'"model"\s*:\s*"[^":]*:([^"]*-)?cloud"', re.IGNORECASE)
_NOT_SERVED = (_OTHER_BILLED, _OTHER_CLOUD, _OLLAMA)
_ANY_ROUTE = re.compile("|".join(each.pattern for each in (*(r for _, r in _ROUTES), *_NOT_SERVED)))


def find_api(incoming: Incoming) -> tuple[Api, re.Match[str]] | None:
    if incoming.method == "POST":
        for api, route in _ROUTES:
            if found := route.search(incoming.path):
                return api, found
    return None


def api_for_errors(incoming: Incoming) -> Api:
    """The one whose form of error the caller is likeliest to read."""
    if found := find_api(incoming):
        return found[0]
    knowing = (
        a for a in APIS if a.is_from_its_sdk(incoming) or re.fullmatch(a.hosts, incoming.host)
    )
    return next(knowing, APIS[-1])


@lru_cache(maxsize=256)
def is_vendors_host(host: str) -> bool:
    return bool(_HOSTS.fullmatch(host.lower().rstrip(".")))


def is_plainly_for_a_vendor(incoming: Incoming) -> bool:
    """By its host or its SDK, whatever it asks for."""
    return (
        is_vendors_host(incoming.host)
        or _is_an_sdk(incoming.headers.get("user-agent", ""))
        or not _SDK_HEADERS.isdisjoint(incoming.headers)
    )


def may_be_for_a_model(incoming: Incoming) -> bool:
    """By its path. Only then is its body worth reading."""
    return incoming.method == "POST" and bool(_ANY_ROUTE.search(incoming.path))


def is_for_a_model(incoming: Incoming) -> bool:
    """By its path and its body."""
    found = find_api(incoming)
    if not found and _OLLAMA.search(incoming.path):
        return bool(_OLLAMA_CLOUD_MODEL.search(incoming.content))
    if not found:
        return bool(_OTHER_CLOUD.search(incoming.path)) or b'"model"' in incoming.content
    known_by = found[0].known_by
    if not known_by or "/openai/" in incoming.path:
        return True
    try:
        return all(member in incoming.body for member in known_by)
    except Rejected:
        return b'"model"' in incoming.content


@lru_cache(maxsize=256)
def _is_an_sdk(user_agent: str) -> bool:
    return bool(_USER_AGENTS.search(user_agent))
