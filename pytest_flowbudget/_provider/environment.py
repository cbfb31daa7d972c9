"""The environment of code that is to talk to the provider, and to no real one."""

import re
from collections.abc import Mapping

_VENDORS = (
    *("OPENAI", "ANTHROPIC", "CLAUDE", "CODEX", "AZURE", "AWS", "BEDROCK", "GOOGLE", "GEMINI"),
    *("VERTEX", "VERTEXAI", "OPENROUTER", "MISTRAL", "COHERE", "GROQ", "DEEPSEEK", "XAI"),
    *("TOGETHER", "TOGETHERAI", "FIREWORKS", "PERPLEXITY", "CEREBRAS", "REPLICATE", "OLLAMA"),
    *("HF", "HUGGINGFACE", "LITELLM", "LLM"),
)
_CREDENTIAL = r"(KEY|KEYS|KEY_ID|TOKEN|SECRET|CREDENTIALS|PROFILE)(_FILE|_BEDROCK)?"
_ADDRESS = r"(BASE_URL|API_BASE|API_URL|ENDPOINT|ENDPOINT_URL|HOST|PROXY|HEADERS|CONFIG_DIR)"
_REMOVED = re.compile(
    rf"({'|'.join(_VENDORS)})_(.*_)?({_CREDENTIAL}|{_ADDRESS})"
    r"|(.*_)?(OPENAI|ANTHROPIC)_(.*_)?(KEY|TOKEN|BASE_URL|API_BASE)"
    r"|ANTHROPIC_.*(FEDERATION|IDENTITY).*|CLAUDE_CODE_USE_.*|CODEX_HOME|OPENAI_API_TYPE",
    re.IGNORECASE,
)
# Any vendor that is not listed above. An application's own tests may need its other services' keys.
_ANY_KEY = re.compile(r"(.*_)?(API_?KEY|KEY|TOKEN|SECRET)", re.IGNORECASE)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_LOOPBACK = "127.0.0.1,localhost,::1"


def redirected(environ: Mapping[str, str], url: str, key: str) -> dict[str, str]:
    """Without the model vendors' keys and addresses, and with the two SDKs pointed at `url`."""
    return {name: value for name, value in environ.items() if not _REMOVED.fullmatch(name)} | {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_BASE": f"{url}/v1",  # The older names, which LiteLLM and LangChain read.
        "OPENAI_API_KEY": key,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_BASE": url,
        "ANTHROPIC_API_KEY": key,
    }


def confined(environ: Mapping[str, str], url: str, key: str) -> dict[str, str]:
    """As `redirected`, with no API key of any service, and `url` as the proxy for other hosts."""
    kept = {name: value for name, value in environ.items() if not _ANY_KEY.fullmatch(name)}
    proxies = dict.fromkeys(_PROXIES, url) | {"NO_PROXY": _LOOPBACK}
    lower_case = {name.lower(): value for name, value in proxies.items()}
    # Node's own `fetch` obeys the proxy variables only when told to.
    return redirected(kept, url, key) | proxies | lower_case | {"NODE_USE_ENV_PROXY": "1"}
