"""The ways to make one call through the two SDKs, each read to its end."""

GPT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}
RESPONSE = {"model": "gpt-4o", "input": "Hi"}
CLAUDE = GPT | {"model": "claude-sonnet-4-6", "max_tokens": 1000}


def read(stream):
    with stream as events:
        return list(events)


def parsed(manager):
    with manager as response:
        return response.parse()


def _routes_of(path, request):
    def resource(client):
        for name in path.split("."):
            client = getattr(client, name)
        return client

    return {
        f"{path}.create": lambda c: resource(c).create(**request),
        f"{path}.create(stream=True)": lambda c: read(resource(c).create(**request, stream=True)),
        f"{path}.parse": lambda c: resource(c).parse(**request),
        f"{path}.stream": lambda c: read(resource(c).stream(**request)),
        f"{path}.with_raw_response.create": (
            lambda c: resource(c).with_raw_response.create(**request).parse()
        ),
        f"{path}.with_streaming_response.create": (
            lambda c: parsed(resource(c).with_streaming_response.create(**request))
        ),
        f"with_options().{path}.create": (
            lambda c: resource(c.with_options(timeout=30)).create(**request)
        ),
    }


ROUTES = (
    _routes_of("chat.completions", GPT)
    | _routes_of("beta.chat.completions", GPT)
    | _routes_of("responses", RESPONSE)
    | _routes_of("beta.responses", RESPONSE)
    | _routes_of("messages", CLAUDE)
    | _routes_of("beta.messages", CLAUDE)
)


def call(route, clients):
    """`clients` are OpenAI's and Anthropic's."""
    return ROUTES[route](clients["messages" in route])
