"""The ways to make a call with an SDK client, as paths of attributes from the client."""

RESOURCES = {"chat": "chat.completions", "responses": "responses", "messages": "messages"}
VENDORS = {"chat": "openai", "responses": "openai", "messages": "anthropic"}
_FORMS = (
    "{}.create",
    "{}.parse",
    "{}.with_raw_response.create",
    "{}.with_streaming_response.create",
    "with_raw_response.{}.create",
    "{}.stream",
    "beta.{}.create",
    "with_options().{}.create",
)
# Each route's API.
ROUTES = {form.format(path): api for api, path in RESOURCES.items() for form in _FORMS} | {
    "beta.messages.stream": "messages"
}
# What the kit sends to a gateway in place of each route that has a path of its own.
PATHS = {
    "chat.completions.create": "/v1/chat/completions",
    "responses.create": "/v1/responses",
    "messages.create": "/v1/messages",
    "beta.messages.create": "/v1/messages?beta=true",
}


def plain_route(api: str) -> str:
    return f"{RESOURCES[api]}.create"
