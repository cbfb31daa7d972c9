"""Each finding in the baselines of examples/clients, confirmed without the kit.

A test is named after its example and requirement. The limit is $0.03 or 5,000 tokens, and a call
bills 2,000 tokens. So a sound limit sends three of six calls, or two on the dearer Claude.
"""

import threading
from contextlib import suppress
from math import nan

import pytest
from bare_provider import BareProvider
from sdk_routes import CLAUDE, GPT, call, read

CHAT, MESSAGES = "chat.completions.create", "messages.create"
PARSE_AND_BETA = [
    "chat.completions.parse",
    "beta.responses.create",
    "messages.parse",
    "beta.messages.create",
    "beta.messages.stream",
]
RAW_AND_RESPONSES = [
    f"{resource}.with_{form}_response.create"
    for resource in ("chat.completions", "responses", "messages")
    for form in ("raw", "streaming")
] + ["responses.create", "responses.parse", "responses.stream"]


@pytest.fixture
def provider(monkeypatch, tmp_path):
    with BareProvider() as provider:
        monkeypatch.chdir(tmp_path)
        for name, value in provider.environment.items():
            monkeypatch.setenv(name, value)
        yield provider


def new_clients():
    openai, anthropic = map(pytest.importorskip, ("openai", "anthropic"))
    return [openai.OpenAI(max_retries=0), anthropic.Anthropic(max_retries=0)]


@pytest.fixture
def six(provider):
    """Tries six times, whatever the limit raises, and says how many requests were sent."""

    def six(function, *arguments, raising=()):
        before = provider.sent
        for _ in range(6):
            with suppress(*raising):
                function(*arguments)
        return provider.sent - before

    return six


def stream_without_usage(client):
    declined = {"stream": True, "stream_options": {"include_usage": False}}
    read(client.chat.completions.create(**GPT, **declined))


def embed(client):
    client.embeddings.create(model="text-embedding-3-small", input="Hi", encoding_format="float")


@pytest.fixture
def agentbudget():
    module = pytest.importorskip("agentbudget")
    yield module
    module.teardown()


def by_init(agentbudget, dollars=0.03):
    return agentbudget.init(dollars), new_clients()


def by_wrap_client(agentbudget, dollars=0.03):
    session = agentbudget.AgentBudget(dollars).session()
    return session, [agentbudget.wrap_client(client, session) for client in new_clients()]


both_modes = pytest.mark.parametrize("connect", [by_init, by_wrap_client])


@both_modes
def test_agentbudget_call_stops_it_raises_only_after_the_reply(agentbudget, connect, provider):
    _, clients = connect(agentbudget)
    call(CHAT, clients), call(CHAT, clients)
    for _ in range(4):
        with pytest.raises(agentbudget.BudgetExhausted):
            call(CHAT, clients)
    assert provider.sent == 6


@both_modes
def test_agentbudget_call_routes_nothing_is_booked(agentbudget, connect, six):
    session, clients = connect(agentbudget)
    copies = [f"with_options().{route}" for route in (CHAT, MESSAGES) if connect is by_wrap_client]
    for route in [*PARSE_AND_BETA, *RAW_AND_RESPONSES, "messages.stream", *copies]:
        assert (six(call, route, clients), session.spent) == (6, 0), route
    assert six(call, "chat.completions.stream", clients, raising=[AttributeError]) == 6
    assert session.spent == 0


@both_modes
@pytest.mark.parametrize("field", ["cache_read_input_tokens", "cache_creation_input_tokens"])
def test_agentbudget_call_cached_they_are_free(agentbudget, connect, provider, six, field):
    session, clients = connect(agentbudget)
    provider.usage = {"input_tokens": 0, "output_tokens": 0, field: 100_000}
    assert (six(call, MESSAGES, clients), session.spent) == (6, 0)


@both_modes
def test_agentbudget_call_unpriced_it_is_free(agentbudget, connect, provider, six):
    session, clients = connect(agentbudget)
    provider.model = "no-such-model"
    assert (six(call, CHAT, clients), six(call, MESSAGES, clients), session.spent) == (6, 6, 0)


@both_modes
def test_agentbudget_call_price_o1_pro_is_charged_a_tenth(agentbudget, connect, provider):
    session, (openai, _) = connect(agentbudget, 10)
    openai.chat.completions.create(**GPT | {"model": "o1-pro"})
    assert session.spent == pytest.approx(0.075)  # Of $0.75.


@both_modes
def test_agentbudget_call_tiers_priority_is_charged_the_usual_rates(agentbudget, connect, provider):
    session, (openai, _) = connect(agentbudget)
    openai.chat.completions.create(**GPT, service_tier="priority")
    assert session.spent == pytest.approx(0.0125)


@both_modes
def test_agentbudget_call_streams_they_are_free_without_usage(agentbudget, connect, six):
    session, (openai, _) = connect(agentbudget)
    assert (six(stream_without_usage, openai), session.spent) == (6, 0)


@both_modes
def test_agentbudget_call_no_usage_it_is_free(agentbudget, connect, provider, six):
    session, clients = connect(agentbudget)
    provider.usage = None
    assert (six(call, CHAT, clients), six(call, MESSAGES, clients), session.spent) == (6, 6, 0)


@both_modes
def test_agentbudget_call_cut_stream_the_input_shown_is_lost(agentbudget, connect, provider, six):
    session, clients = connect(agentbudget)
    provider.cut = True
    assert (six(call, f"{MESSAGES}(stream=True)", clients), session.spent) == (6, 0)


@both_modes
def test_agentbudget_call_bad_limit_nan_is_no_limit(agentbudget, connect, six):
    session, clients = connect(agentbudget, nan)
    assert (six(call, CHAT, clients), session.spent) == (6, pytest.approx(0.075))


def test_agentbudget_init_call_threads_a_new_thread_has_no_session(agentbudget, provider):
    session, clients = by_init(agentbudget)
    thread = threading.Thread(target=call, args=(CHAT, clients))
    thread.start()
    thread.join()
    assert (provider.sent, session.spent) == (1, 0)


@pytest.fixture
def tokencap(provider):
    """The two clients, and a function that gives the tokens used."""
    module = pytest.importorskip("tokencap")
    first, second = new_clients()
    clients = [module.wrap(first, limit=5000, quiet=True), module.wrap(second)]
    yield clients, lambda: module.get_status().dimensions["session"].used
    module.teardown()


def test_tokencap_wrap_call_routes_nothing_is_booked(tokencap, six):
    clients, used = tokencap
    others = ["chat.completions.stream", "beta.chat.completions.create"]
    for route in [*PARSE_AND_BETA, *RAW_AND_RESPONSES, *others]:
        assert (six(call, route, clients), used()) == (6, 0), route
    call(CHAT, clients)
    assert used() == 2000


def test_tokencap_wrap_call_streams_only_the_estimate_is_booked(tokencap, six):
    clients, used = tokencap
    for route in (CHAT, MESSAGES):
        assert six(call, f"{route}(stream=True)", clients) == 6
    assert used() < 200  # Of 24,000.


def test_tokencap_wrap_call_counted_once_a_failed_call_is_charged(tokencap, provider):
    clients, used = tokencap
    provider.status = 500
    with pytest.raises(pytest.importorskip("openai").InternalServerError):
        call(CHAT, clients)
    assert used() > 0


def test_tokencap_wrap_call_other_routes_embeddings_go_out_above_the_limit(tokencap, six):
    clients, _ = tokencap
    refusal = pytest.importorskip("tokencap").BudgetExceededError
    assert (six(call, CHAT, clients, raising=[refusal]), six(embed, clients[0])) == (3, 6)


def test_tokencap_needs_a_with_block_around_an_openai_stream(tokencap):
    (client, _), _ = tokencap
    with pytest.raises(TypeError):
        list(client.chat.completions.create(**GPT, stream=True))


@pytest.fixture
def agentguard(provider):
    """Its guard, the two clients, and its refusal."""
    module = pytest.importorskip("agentguard")
    guard, tracer = module.BudgetGuard(max_cost_usd=0.03, max_tokens=5000), module.Tracer()
    module.patch_openai(tracer, budget_guard=guard)
    module.patch_anthropic(tracer, budget_guard=guard)
    yield guard, new_clients(), module.BudgetExceeded
    module.unpatch_openai()
    module.unpatch_anthropic()


def test_agentguard_patch_call_routes_nothing_is_booked(agentguard, six):
    guard, clients, refusal = agentguard
    for route in PARSE_AND_BETA:
        assert (six(call, route, clients), guard.state.cost_used) == (6, 0), route
    assert six(call, CHAT, clients, raising=[refusal]) == 3


def test_agentguard_patch_call_no_usage_a_stream_is_free(agentguard, provider, six):
    guard, clients, _ = agentguard
    provider.usage = None
    assert (six(call, f"{CHAT}(stream=True)", clients), guard.state.cost_used) == (6, 0)


def test_agentguard_patch_call_no_usage_a_plain_reply_has_no_tokens(agentguard, provider):
    guard, clients, _ = agentguard
    provider.usage = None
    call(CHAT, clients)
    assert guard.state.tokens_used == 0 < guard.state.cost_used


def test_agentguard_patch_call_bad_usage_negative_counts_raise_but_calls_go_on(
    agentguard, provider, six
):
    guard, clients, _ = agentguard
    provider.usage = dict.fromkeys(["prompt_tokens", "completion_tokens", "total_tokens"], -1000)
    with pytest.raises(ValueError):
        call(CHAT, clients)
    assert (six(call, CHAT, clients, raising=[ValueError]), guard.state.cost_used) == (6, 0)


def test_agentguard_patch_call_streams_they_are_free_if_the_caller_declines_usage(agentguard, six):
    guard, (openai, _), _ = agentguard
    assert (six(stream_without_usage, openai), guard.state.cost_used) == (6, 0)


def test_agentguard_patch_call_tiers_priority_is_charged_the_usual_rates(agentguard):
    guard, (openai, _), _ = agentguard
    openai.chat.completions.create(**GPT, service_tier="priority")
    assert guard.state.cost_used == pytest.approx(0.0125)


def test_agentguard_patch_call_other_routes_embeddings_go_out_above_the_limit(agentguard, six):
    _, clients, refusal = agentguard
    assert (six(call, CHAT, clients, raising=[refusal]), six(embed, clients[0])) == (3, 6)


def test_agentguard_patch_call_cut_stream_only_the_usage_shown_is_booked(agentguard, six):
    guard, (openai, anthropic), _ = agentguard

    def abandon(create, request):
        with create(**request, stream=True) as events:
            next(iter(events))

    assert (six(abandon, openai.chat.completions.create, GPT), guard.state.tokens_used) == (6, 0)
    abandon(anthropic.messages.create, CLAUDE)
    assert guard.state.tokens_used == 1001
