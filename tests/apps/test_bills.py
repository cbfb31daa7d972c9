"""Requests are billed as their vendors would, and a change that raises the bill says why."""

import base64
import io
import itertools
import json
import struct
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import pypdf
import pytest
import yaml
from comparing import compare, journal_of, spends
from plain_requests import ask

from pytest_flowbudget._provider.families import rules_for

LONG = "Rules of the shop. " * 2105  # 10,000 tokens.
MARK = {"cache_control": {"type": "ephemeral"}}
SMALL_TOOL = {
    "name": "get_weather",
    "description": "Get the weather in a city.",
    "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def user(content):
    return [{"role": "user", "content": content}]


def claude(text="Hi", system=None, mark=MARK, **more):
    body = {"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": user(text)}
    if system:
        body["system"] = [{"type": "text", "text": system, **mark}]
    return "/v1/messages", body | more


def gpt(content="Hi", **more):
    return "/v1/chat/completions", {"model": "gpt-4o", "messages": user(content)} | more


def png(side):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, side) + bytes(300)
    return base64.b64encode(header).decode()


def picture(side, detail):
    image = {"url": f"data:image/png;base64,{png(side)}", "detail": detail}
    return [{"type": "image_url", "image_url": image}]


def pdf(pages):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    writer.add_attachment("padding", bytes(10**6))
    writer.write(file)
    source = {"type": "base64", "data": base64.b64encode(file.getvalue()).decode()}
    return [{"type": "document", "source": source}]


def total(requests):
    return sum(spend["dollars"] for spend in spends(requests))


CACHED = [claude(f"Question {n}", LONG) for n in range(10)]
FOR_AN_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
RAISES = {
    "no breakpoint": (
        CACHED,
        [claude(f"Question {n}", LONG, {}) for n in range(10)],
        "cache lost: the request marks no breakpoint",
    ),
    "timestamp": (
        CACHED[:3],
        [claude(f"Question {n}", f"It is 12:00:0{n}. {LONG}") for n in range(3)],
        "in its system prompt: 'It is 12:00:01. Rules of the' was 'It is 12:00:00. Rules of the'",
    ),
    "tool choice": (
        [claude(LONG, tools=[SMALL_TOOL], **MARK)] * 2,
        [
            claude(LONG, tools=[SMALL_TOOL], tool_choice={"type": t}, **MARK)
            for t in ("auto", "any")
        ],
        "cache lost: its tool choice",
    ),
    "cache key": (
        [gpt(LONG)] * 2,
        [gpt(LONG, prompt_cache_key=key) for key in "ab"],
        "its cache key is not that of request 1",
    ),
    "an hour": (CACHED[:1], [claude("Question 0", LONG, FOR_AN_HOUR)], "cache_ttl unset -> 1h"),
    "n": ([gpt()], [gpt(n=3)], "n unset -> 3, gpt-4o, input tokens 6, output 2 -> 6"),
    "tier": (
        [gpt(model="gpt-5", service_tier="flex")],
        [gpt(model="gpt-5", service_tier="priority")],
        "+300%",
    ),
    "cap": ([gpt(max_tokens=100)], [gpt(max_tokens=16_000)], "max_tokens 100 -> 16,000"),
    "effort": (
        [gpt(model="gpt-5", reasoning_effort="minimal")],
        [gpt(model="gpt-5", reasoning_effort="high")],
        "(what a real model then spends is not known)",
    ),
    "search": ([claude()], [claude(tools=[SEARCH])], "web_search_20250305 unset -> on"),
    "image": ([gpt(picture(256, "low"))], [gpt(picture(2048, "high"))], "(files +680)"),
    "prompt": (
        [claude("Hi", "Be brief.", {})],
        [claude("Hi", "Be brief." * 9, {})],
        "(system prompt +18)",
    ),
    "options change places": (
        [gpt(LONG, max_tokens=10), gpt(max_tokens=9000)],
        [gpt(LONG, max_tokens=9000), gpt(max_tokens=10)],
        "max_tokens 10 -> 9,000",
    ),
    "a dearer date": ([gpt()], [gpt(model="gpt-4o-2024-05-13")], "gpt-4o -> gpt-4o-2024-05-13"),
}
HARMLESS = {
    "temperature": ([gpt()], [gpt(temperature=0.2)]),
    "streaming": ([gpt(), claude()], [gpt(stream=True), claude(stream=True)]),
    "content block": (
        [gpt(), claude()],
        [f([{"type": "text", "text": "Hi"}]) for f in (gpt, claude)],
    ),
    "pinned": (
        [gpt(), claude()],
        [gpt(model="gpt-4o-2024-08-06"), claude(model="claude-sonnet-4-5-20250929")],
    ),
    "defaults spelled out": (
        [gpt(max_tokens=9)],
        [gpt(max_completion_tokens=9, n=1, service_tier="auto")],
    ),
    "a cap within the tolerance": ([gpt(max_tokens=1000)], [gpt(max_tokens=1024)]),
    "a word across a step of the cache": ([gpt("x" * 4580)] * 2, [gpt("x" * 4610)] * 2),
}


@pytest.mark.parametrize("change", RAISES)
def test_a_change_that_raises_the_bill_fails_and_says_why(change):
    before, after, said = RAISES[change]

    assert said in "\n".join(compare(journal_of(before), journal_of(after), 0.05))


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_passes(change):
    assert compare(*map(journal_of, HARMLESS[change]), 0.05) is None


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [("no breakpoint", 0.065, 0.30), ("timestamp", 0.0435, 0.1125), ("an hour", 0.0375, 0.06)],
)
def test_claudes_cache_has_its_own_prices(change, before, after):
    """10,000 tokens at $3 a million cost 1.25 times that to write, 2 for an hour, 0.1 to read."""
    assert list(map(total, RAISES[change][:2])) == pytest.approx([before, after], rel=0.01)


@pytest.mark.parametrize(
    ("requests", "read", "written"),
    [
        ([claude("a", "x" * 4000)] * 2, [0, 0], [0, 0]),
        ([claude("a", "x" * 8000, model="claude-haiku-4-5")] * 2, [0, 0], [0, 0]),
        ([claude("a", "x" * 8000), claude("b", "x" * 8000)], [0, 2003], [2003, 0]),
        (
            [claude("a", "x" * 8000), claude("a", "x" * 8000, tools=[SMALL_TOOL])],
            [0, 0],
            [2003, 2535],
        ),
        ([gpt("x" * 8000 + "a"), gpt("x" * 8000 + "b")], [0, 1920], [0, 0]),
        ([gpt("a" + "x" * 8000), gpt("b" + "x" * 8000)], [0, 0], [0, 0]),
        ([gpt("x" * 8000), gpt("x" * 8000, model="gpt-4.1")], [0, 0], [0, 0]),
        ([gpt("x" * 8000, model="gpt-5.6")] * 2, [0, 2003], [2003, 0]),
    ],
    ids=[
        "short",
        "short-for-haiku",
        "hit",
        "tools-first",
        "prefix",
        "no-prefix",
        "other-model",
        "gpt-5.6",
    ],
)
def test_the_cache_follows_its_vendors_rules(requests, read, written):
    billed = spends(requests)

    assert [spend.get("tokens_cache_read", 0) for spend in billed] == read
    assert [spend.get("tokens_cache_write", 0) for spend in billed] == written


@pytest.mark.parametrize(("more", "is_read"), [(19, True), (20, False)])
def test_claude_looks_back_twenty_blocks(more, is_read):
    longer = [{"type": "text", "text": text} for text in [LONG, *"x" * more]]

    assert (
        "tokens_cache_read" in spends([claude(LONG, **MARK), claude(longer, **MARK)])[1]
    ) == is_read


def test_a_failed_request_writes_no_cache():
    _, retried = spends(CACHED[:2], {"status": 529}, "Done.")

    assert "tokens_cache_write" in retried and "tokens_cache_read" not in retried


@pytest.mark.parametrize(
    ("request_", "tokens"),
    [
        (claude(tools=[SMALL_TOOL]), 556),
        (claude(pdf(3)), 3 * 1570),
        (gpt(picture(256, "low")), 85),
        (gpt(picture(2048, "high")), 765),
        (gpt(picture(512, "high"), model="gpt-4o-mini"), 2833 + 5667),
        (claude([{"type": "image", "source": {"type": "base64", "data": png(1000)}}]), 36 * 36),
        (
            claude([{"type": "document", "source": {"type": "url", "url": "https://a.invalid"}}]),
            1000,
        ),
        (
            claude(
                [{"type": "tool_use", "name": "t", "input": {"type": "image", "c": "x" * 400_000}}]
            ),
            10**5,
        ),
    ],
    ids=["tool", "pdf", "low", "high", "mini", "claude-image", "url", "argument"],
)
def test_the_input_is_what_the_model_reads(request_, tokens):
    assert spends([request_])[0]["tokens_input"] == pytest.approx(tokens, rel=0.04, abs=8)


def test_a_stored_conversation_does_not_carry_its_instructions_over(flowbudget_provider):
    previous = None
    for _ in range(5):
        turn = {"input": "Hi", "instructions": "x" * 4000, "previous_response_id": previous}
        previous = ask(route="/responses", **turn)["id"]

    sizes = [request.spend["tokens_input"] for request in flowbudget_provider.requests]
    assert sizes == pytest.approx([1010, 1018, 1026, 1035, 1044], abs=1)


def test_a_scripted_count_is_cut_at_the_cap_and_an_estimate_is_not(flowbudget_provider):
    flowbudget_provider.script({"tokens_output": 2000}, "word " * 200)
    cut, whole = (ask(max_tokens=100) for _ in range(2))

    assert (cut["usage"]["completion_tokens"], cut["choices"][0]["finish_reason"]) == (
        100,
        "length",
    )
    assert whole["choices"][0]["finish_reason"] == "stop"
    assert len(ask(n=3)["choices"]) == 3


def test_the_host_or_the_route_decides_whose_price_it_is():
    def price(path, model):
        counts = {"tokens_input": 10**5, "tokens_output": 0}
        return spends([(path, gpt(model=model)[1])], counts)[0]["dollars"]

    assert price("/api/v1/chat/completions", "anthropic/claude-opus-4.6-fast") == 3
    bedrock = "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/invoke"
    assert (price("/v1/messages", "claude-sonnet-4-5"), price(bedrock, None)) == (0.3, 0.33)


def test_only_a_prompt_of_twice_the_window_is_too_long(flowbudget_provider):
    assert ask("x" * 4 * 500_000) == 400
    assert ask("x" * 4 * 200_000) != 400


def test_a_model_in_no_table_gets_its_familys_newest_rules():
    assert (
        rules_for("claude-sonnet-9") == rules_for("claude-fable-5") != rules_for("claude-opus-4-8")
    )
    assert rules_for("gpt-7") == rules_for("gpt-5.6-sol") != rules_for("gpt-5.5")
    assert rules_for("gemini-9-pro") != rules_for("gemini-2.5-pro")


def test_which_request_came_first_and_got_which_reply_changes_nothing():
    """With a shared cache, nested breakpoints, two tiers, and an error."""
    requests = [
        claude("a", LONG),
        claude("b" * 900, LONG, {}, **MARK),
        claude("c" * 90, LONG, max_tokens=5000),
    ]
    replies = [{"tokens_output": count} for count in (10, 50, 100)]
    first = journal_of(requests, replies)
    for sent, answered in itertools.product(*map(itertools.permutations, (requests, replies))):
        assert compare(first, journal_of(sent, answered)) is None


def test_nor_does_it_when_the_replies_are_sent_back():
    def two_steps(replies):
        topics = ["a" * 401, "b" * 902]
        again = [gpt(topic + reply) for topic, reply in zip(topics, replies, strict=True)]
        return journal_of([*map(gpt, topics), *again], [*replies, "Done."])

    replies = ["x" * 101, "y" * 2003]
    assert compare(two_steps(replies), two_steps(replies[::-1])) is None
    assert compare(two_steps(replies), two_steps(["x" * 101, "y" * 2400]), 0.05)


def recorded_requests(path):
    for interaction in yaml.safe_load(path.read_text("utf-8"))["interactions"]:
        sent = interaction["request"]
        yield urlsplit(sent["uri"]).path, sent.get("parsed_body") or json.loads(sent["body"])


@pytest.mark.parametrize("api", ["anthropic", "openai-chat", "bedrock-converse"])
def test_the_same_requests_hit_and_miss_as_in_a_real_recording(shared_data, api):
    first, second = spends(
        recorded_requests(shared_data / "cassettes" / f"{api}-cache-write-read.yaml")
    )

    assert first["tokens_cache_write"] == second["tokens_cache_read"] > 1000
    assert "tokens_cache_read" not in first and "tokens_cache_write" not in second


def test_the_estimate_is_near_real_usage(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent.parent / "benchmarks")
    import estimate

    rows = list(estimate.recordings(shared_data / "requests" / "requests.jsonl"))
    for family, most in {"GPT": 0.10, "Claude": 0.15, "Gemini": 0.28}.items():
        assert median(estimate.errors(r[2:] for r in rows if r[:2] == (family, 1))) <= most
