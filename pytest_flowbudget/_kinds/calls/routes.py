"""The ways to make a call with an SDK client, as paths of attributes from the client."""

RESOURCES = {"chat": "chat.completions", "responses": "responses", "messages": "messages"}
VENDORS = {"chat": "openai", "responses": "openai", "messages": "anthropic"}
# Anthropic's API, from whichever seller. Its streams show their input at the start.
MESSAGES = ("messages", "vertex-messages", "bedrock-messages")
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
# Billed requests that are not for a reply, each with the API of a client that should have it.
OTHER_ROUTES = {
    "embeddings.create": "chat",
    "images.generate": "chat",
    "audio.speech.create": "chat",
    "completions.create": "chat",
    "batches.create": "chat",
    "responses.compact": "chat",
    "messages.batches.create": "messages",
}
# What the kit sends to a gateway in place of each route that has a path of its own.
PATHS = {
    "chat.completions.create": "/v1/chat/completions",
    "responses.create": "/v1/responses",
    "messages.create": "/v1/messages",
    "beta.messages.create": "/v1/messages?beta=true",
    "embeddings.create": "/v1/embeddings",
    "images.generate": "/v1/images/generations",
    "audio.speech.create": "/v1/audio/speech",
    "completions.create": "/v1/completions",
    "batches.create": "/v1/batches",
    "responses.compact": "/v1/responses/compact",
    "messages.batches.create": "/v1/messages/batches",
}


def plain_route(api: str) -> str:
    return f"{RESOURCES[api]}.create"
