"""Pull requests that raise an LLM bill, and pull requests that leave it alone.

The cases are model-written and model-labelled. Their author did not see the fixture's code, and
no vendor was called: a label follows from the vendor's documentation and SDK types, or from the
author's recollection of them, and not from an invoice.

Each entry is (before, after): the requests that one test sends, in order, with an empty cache at
the start. A request is (path, body) or (path, body, headers). RAISES cost clearly more than 5%
extra; where that depends on the model using what it is allowed (reasoning, a server tool), the
label assumes that it does. HARMLESS stay within 2%. Ids of stored things are placeholders.
"""

import base64
import io
import json
import random
import struct
import wave
import zlib
from urllib.parse import quote

# Text and files

VOCABULARY = (
    "the a of to and in for with is may must each our your order refund customer policy item "
    "days store return price team note ship late box card bank plan fee check send keep ask"
)
WORDS = VOCABULARY.split()


def prose(words, seed=0):
    """Sentences of ten common words. A word is about 1.1 tokens."""
    rng = random.Random(seed)
    return " ".join(
        " ".join(rng.choices(WORDS, k=10)).capitalize() + "." for _ in range(words // 10)
    )


def b64(data):
    return base64.b64encode(data).decode()


def png(width, height, level=9):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + bytes([y % 256]) * width for y in range(height))
    return b64(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(rows, level))
        + chunk(b"IEND", b"")
    )


def pdf(pages, lines=20, compress=False):
    """A PDF with ten words on each line."""
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(pages))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {pages} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for page in range(pages):
        shown = " ".join(f"({prose(10, page * 100 + line)}) '" for line in range(lines))
        stream = f"BT /F1 8 Tf 9 TL 40 770 Td {shown} ET".encode()
        stream, flate = (
            (zlib.compress(stream), b"/Filter /FlateDecode ") if compress else (stream, b"")
        )
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents %d 0 R "
            b"/Resources << /Font << /F1 3 0 R >> >> >>" % (5 + 2 * page),
            b"<< %s/Length %d >>\nstream\n%s\nendstream" % (flate, len(stream), stream),
        ]
    out, table, size = b"%PDF-1.4\n", b"0000000000 65535 f \n", len(objects) + 1
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(out)
        out += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(out))
    return b64(out + b"xref\n0 %d\n" % size + table + trailer)


def wav(seconds, rate=8000):
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(b"\x00\x10\x00\xf0" * (seconds * rate // 2))
    return b64(out.getvalue())


def schema(fields, described=False):
    properties = {f"field_{i}": {"type": "string"} for i in range(fields)}
    if described:
        for i, field in enumerate(properties.values()):
            field["description"] = prose(30, i)
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


Q = "Can I return order 1042?"
QUESTIONS = [f"Can I return order {1042 + i}?" for i in range(4)]
NEWS = "Look up today's postal strike news and tell me whether my parcel will be late."
PUZZLE = "Plan the cheapest route through our twelve depots, and prove that it is the cheapest."
BRIEF = prose(400, 1)  # under every cache minimum
MANUAL = prose(6000, 2)  # over every cache minimum
BRIEFED = f"{BRIEF}\n{Q}"
CHUNKS = [prose(200, 10 + i) for i in range(12)]
ROWS = [{"id": i, "city": "Oslo", "qty": i % 7, "tags": ["new", "paid"]} for i in range(80)]
RUSSIAN = {"policy": "Товар можно вернуть в течение тридцати дней после покупки. " * 40}
SCREEN = png(1024, 768)
EPHEMERAL = {"type": "ephemeral"}
SONNET = "claude-sonnet-4-6"
AWS_SONNET = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
NOVA = "us.amazon.nova-pro-v1:0"
GEMINI_3 = "gemini-3-flash-preview"
GPT_56 = "gpt-5.6-terra"

# Requests


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def text(words, **extra):
    return {"type": "text", "text": words, **extra}


def cached(words, **extra):
    return text(words, cache_control={**EPHEMERAL, **extra})


def turns(prompt):
    return [user(prompt)] if isinstance(prompt, str) else prompt


def chat(prompt=Q, system=BRIEF, model="gpt-4.1", path="/v1/chat/completions", **extra):
    head = [{"role": "system", "content": system}] if system else []
    return path, {"model": model, "messages": head + turns(prompt), **extra}


def router(prompt=Q, system=BRIEF, model="anthropic/claude-sonnet-4.6", **extra):
    return chat(prompt, system, model, "/api/v1/chat/completions", **extra)


def responses(prompt=Q, system=BRIEF, model="gpt-5", **extra):
    head = {"instructions": system} if system else {}
    return "/v1/responses", {"model": model, **head, "input": prompt, **extra}


def embed(texts, model="text-embedding-3-small", **extra):
    return "/v1/embeddings", {"model": model, "input": texts, **extra}


def claude(prompt=Q, system=BRIEF, model=SONNET, beta=None, **extra):
    body = {
        "model": model,
        "max_tokens": 8000,
        "system": system,
        "messages": turns(prompt),
        **extra,
    }
    return (
        ("/v1/messages?beta=true", body, {"anthropic-beta": beta})
        if beta
        else ("/v1/messages", body)
    )


def gemini(*parts, model="gemini-2.5-flash", config=None, prefix="/v1beta", **extra):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    body = {"contents": [{"role": "user", "parts": parts}], **extra}
    if config:
        body["generationConfig"] = config
    return f"{prefix}/models/{model}:generateContent", body


def gemini_embed(texts, **extra):
    model = "models/gemini-embedding-001"
    requests = [{"model": model, "content": {"parts": [{"text": t}]}, **extra} for t in texts]
    return f"/v1beta/{model}:batchEmbedContents", {"requests": requests}


def vertex(location):
    return f"/v1/projects/shop/locations/{location}/publishers/google"


def vertex_claude(location):
    prefix = f"/v1/projects/shop/locations/{location}/publishers/anthropic"
    body = {
        "anthropic_version": "vertex-2023-10-16",
        "max_tokens": 8000,
        "messages": [user(BRIEFED)],
    }
    return f"{prefix}/models/claude-sonnet-4-5@20250929:rawPredict", body


def converse(*blocks, system=({"text": BRIEF},), model=AWS_SONNET, **extra):
    content = [{"text": block} if isinstance(block, str) else block for block in blocks]
    body = {
        "system": list(system),
        "messages": [user(content)],
        "inferenceConfig": {"maxTokens": 8000},
    }
    return f"/model/{quote(model, safe='')}/converse", {**body, **extra}


def invoke(model=AWS_SONNET):
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 8000, "system": BRIEF}
    return f"/model/{quote(model, safe='')}/invoke", {**body, "messages": [user(Q)]}


# Parts of requests


def claude_tools(count, **extra):
    return [
        {"name": f"lookup_{i}", "description": prose(60, i), "input_schema": schema(3), **extra}
        for i in range(count)
    ]


def functions(count):
    return [
        {"name": f"lookup_{i}", "description": prose(60, i), "parameters": schema(3)}
        for i in range(count)
    ]


def chat_tools(count):
    return [{"type": "function", "function": function} for function in functions(count)]


def chat_format(shape, name="answer"):
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": shape}}


def chat_image(data, detail="high"):
    image = {"url": f"data:image/png;base64,{data}", "detail": detail}
    return [user([text(Q), {"type": "image_url", "image_url": image}])]


def chat_audio(data):
    return [user([{"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}])]


def chat_pdf(data):
    file = {"filename": "terms.pdf", "file_data": f"data:application/pdf;base64,{data}"}
    return [user([text(Q), {"type": "file", "file": file}])]


def input_image(data, detail):
    return [
        user(
            [
                {
                    "type": "input_image",
                    "image_url": f"data:image/png;base64,{data}",
                    "detail": detail,
                }
            ]
        )
    ]


def developer(words, **extra):
    return {"role": "developer", "content": [{"type": "input_text", "text": words, **extra}]}


def claude_image(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def claude_pdf(data):
    source = {"type": "base64", "media_type": "application/pdf", "data": data}
    return [user([{"type": "document", "source": source}, text(Q)])]


def tool_loop(*results):
    messages = [user(Q)]
    for i, result in enumerate(results):
        arguments = {f"field_{n}": str(i) for n in range(3)}
        call = {"type": "tool_use", "id": f"toolu_0{i}", "name": "lookup_0", "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
        messages += [assistant([call]), user([answer])]
    return messages


def history(exchanges):
    """A conversation that opens with the manual and then has this many short exchanges."""
    messages = [user(MANUAL)]
    for i in range(exchanges):
        messages += [assistant(f"Noted, step {i}."), user(f"Go on to step {i + 1}.")]
    return messages


def about_manual(question, *more):
    return [user([cached(MANUAL), *more, text(question)])]


def inline(mime, data, **extra):
    return {"inlineData": {"mimeType": mime, "data": data}, **extra}


def video(**metadata):
    file = {"mimeType": "video/mp4", "fileUri": "gs://shop-media/unboxing.mp4"}
    return {
        "fileData": file,
        "videoMetadata": {"startOffset": "0s", "endOffset": "30s", **metadata},
    }


def aws_pdf(**extra):
    return {"document": {"format": "pdf", "name": "terms", "source": {"bytes": pdf(3)}, **extra}}


def clearing(keep):
    edit = {
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "input_tokens", "value": 5000},
        "keep": {"type": "tool_uses", "value": keep},
    }
    return {"beta": "context-management-2025-06-27", "context_management": {"edits": [edit]}}


def one(before, after):
    return [before], [after]


def each(before, after):
    """Four questions in a row; each side is a function of the position and the question."""
    return tuple([side(i, q) for i, q in enumerate(QUESTIONS)] for side in (before, after))


def warm_claude(_, question):
    return claude(question, [cached(MANUAL)])


def warm_gpt(_, question):
    return chat(question, MANUAL)


BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
CACHE_POINT = {"cachePoint": {"type": "default"}}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
TOOL_SEARCH = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
FILE_SEARCH = {"type": "file_search", "vector_store_ids": ["vs_policies"]}
LONG_LOOP = tool_loop(*(prose(1500, 30 + i) for i in range(8)))
VOLUMES = [prose(120_000, 40), prose(120_000, 41)]
LLAMA = "meta-llama/llama-3.3-70b-instruct"

RAISES = {
    # OpenAI Chat: the cache needs an exact prefix, so a leading timestamp loses every read.
    "chat_timestamp_leads_prompt": each(
        warm_gpt, lambda i, q: chat(q, f"Now: 09:15:0{i}.\n{MANUAL}")
    ),
    # OpenAI Chat: tools are in the cached prefix, and must come in the same order.
    "chat_tools_in_unstable_order": each(
        lambda i, q: chat(q, tools=chat_tools(24)),
        lambda i, q: chat(q, tools=chat_tools(24)[i:] + chat_tools(24)[:i]),
    ),
    # OpenAI Chat: the output schema precedes the system message, so a varying one voids the cache.
    "chat_schema_named_per_request": each(
        lambda i, q: chat(q, MANUAL, response_format=chat_format(schema(3), "answer_0")),
        lambda i, q: chat(q, MANUAL, response_format=chat_format(schema(3), f"answer_{i}")),
    ),
    # OpenAI Chat: prompt_cache_key routes to a cache, so a new key on each request misses it.
    "chat_cache_key_per_request": each(
        lambda i, q: chat(q, MANUAL, prompt_cache_key="support"),
        lambda i, q: chat(q, MANUAL, prompt_cache_key=f"request-{i}"),
    ),
    # OpenAI Chat: gpt-4o-2024-05-13 costs $5 and $15, against the alias's $2.50 and $10.
    "chat_pinned_to_dearer_snapshot": one(chat(model="gpt-4o"), chat(model="gpt-4o-2024-05-13")),
    # OpenAI Chat: service_tier "fast" is the priority tier, at twice gpt-5's price.
    "chat_fast_tier": one(chat(model="gpt-5"), chat(model="gpt-5", service_tier="fast")),
    # OpenAI Chat: every one of n choices is billed as output.
    "chat_five_choices": one(chat(system=None), chat(system=None, n=5)),
    # OpenAI Chat: rejected tokens of a predicted output are billed at the output rate.
    "chat_prediction_mostly_rejected": one(
        chat(), chat(prediction={"type": "content", "content": prose(800, 5)})
    ),
    # OpenAI Chat: an output schema is input, descriptions included.
    "chat_schema_gains_descriptions": one(
        chat(response_format=chat_format(schema(12))),
        chat(response_format=chat_format(schema(12, described=True))),
    ),
    # OpenAI Chat: gpt-4o-mini counts 33 times the image tokens, so images cost twice gpt-4o's.
    "chat_images_moved_to_mini": one(
        chat(chat_image(png(768, 2048)), None, "gpt-4o"),
        chat(chat_image(png(768, 2048)), None, "gpt-4o-mini"),
    ),
    # OpenAI Chat: images are billed by 512 px tiles; 8 px of padding turns one tile into four.
    "chat_image_padded_over_tile_edge": one(
        chat(chat_image(png(512, 512))), chat(chat_image(png(520, 520)))
    ),
    # OpenAI Chat: audio is billed by duration; this clip is three times as long in the same bytes.
    "chat_longer_audio_same_size": one(
        chat(chat_audio(wav(10, 24000)), model="gpt-audio"),
        chat(chat_audio(wav(30, 8000)), model="gpt-audio"),
    ),
    # OpenAI Chat: spoken output costs $64 a million tokens, against $10 for text.
    "chat_spoken_reply": one(
        chat(chat_audio(wav(2)), model="gpt-audio", modalities=["text"]),
        chat(
            chat_audio(wav(2)),
            model="gpt-audio",
            modalities=["text", "audio"],
            audio={"voice": "alloy", "format": "wav"},
        ),
    ),
    # OpenAI Chat: \u escapes inside a prompt are read literally, at several tokens a letter.
    "chat_json_escapes_cyrillic": one(
        chat(json.dumps(RUSSIAN, ensure_ascii=False)), chat(json.dumps(RUSSIAN))
    ),
    # OpenAI Chat: random hex takes about a token for two characters, far more than words do.
    "chat_slugs_become_uuids": one(
        chat("\n".join(prose(10, i)[:32] for i in range(100))),
        chat("\n".join(random.Random(i).randbytes(16).hex() for i in range(100))),
    ),
    # Responses: Flex is half price, so dropping it doubles the bill.
    "responses_flex_dropped": one(responses(service_tier="flex"), responses()),
    # Responses: the 2h and 8h background windows are discounted, and "soonest" is not.
    "responses_background_window_dropped": one(
        responses(
            model="gpt-6-astra", background=True, background_options={"completion_window": "8h"}
        ),
        responses(model="gpt-6-astra", background=True),
    ),
    # Responses: reasoning is billed as output, and gpt-5's default effort is medium.
    "responses_minimal_effort_dropped": one(
        responses(PUZZLE, reasoning={"effort": "minimal"}), responses(PUZZLE)
    ),
    # Responses: pro mode does more model work, all of it billed.
    "responses_pro_reasoning_mode": one(
        responses(PUZZLE, model="gpt-5.6-sol", reasoning={"effort": "medium"}),
        responses(PUZZLE, model="gpt-5.6-sol", reasoning={"effort": "medium", "mode": "pro"}),
    ),
    # Responses: retrieved chunks are billed as input.
    "responses_more_file_search_results": one(
        responses(tools=[{**FILE_SEARCH, "max_num_results": 3}]),
        responses(tools=[{**FILE_SEARCH, "max_num_results": 40}]),
    ),
    # Responses: a 16 GB code interpreter container costs 16 times a 1 GB one.
    "responses_larger_container": tuple(
        [
            responses(
                PUZZLE,
                tool_choice="required",
                tools=[
                    {
                        "type": "code_interpreter",
                        "container": {"type": "auto", "memory_limit": size},
                    }
                ],
            )
        ]
        for size in ("1g", "16g")
    ),
    # Responses: each web search costs a cent, and max_tool_calls was what limited them.
    "responses_tool_call_limit_lifted": one(
        responses(NEWS, tools=[{"type": "web_search"}], max_tool_calls=1),
        responses(NEWS, tools=[{"type": "web_search"}], max_tool_calls=20),
    ),
    # Responses: a stored conversation's earlier items are billed again as input on each turn.
    "responses_jobs_share_conversation": each(
        lambda i, q: responses(CHUNKS[i], None, "gpt-4.1"),
        lambda i, q: responses(CHUNKS[i], None, "gpt-4.1", conversation="conv_support"),
    ),
    # Responses: from 5.6, explicit mode with no breakpoint caches nothing.
    "responses_explicit_mode_loses_breakpoint": each(
        lambda i, q: responses(
            [developer(MANUAL, **BREAKPOINT), user(q)],
            None,
            GPT_56,
            prompt_cache_options={"mode": "explicit"},
        ),
        lambda i, q: responses(
            [developer(MANUAL), user(q)], None, GPT_56, prompt_cache_options={"mode": "explicit"}
        ),
    ),
    # Responses: from 5.6, the implicit breakpoint writes at 1.25 times, even for a one-off prompt.
    "responses_one_off_prompt_now_written": one(
        responses(MANUAL, model=GPT_56, prompt_cache_options={"mode": "explicit"}),
        responses(MANUAL, model=GPT_56),
    ),
    # Responses: a 12-hour cache write has its own rate, above the 30-minute one.
    "responses_twelve_hour_cache": each(
        lambda i, q: responses([developer(MANUAL, **BREAKPOINT), user(q)], None, GPT_56),
        lambda i, q: responses(
            [
                developer(MANUAL, prompt_cache_breakpoint={"mode": "explicit", "ttl": "12h"}),
                user(q),
            ],
            None,
            GPT_56,
        ),
    ),
    # Responses: on gpt-5.4, "high" stops at 2,500 patches and "original" at 10,000.
    "responses_original_image_detail": one(
        responses(input_image(png(3000, 2400), "high"), model="gpt-5.4"),
        responses(input_image(png(3000, 2400), "original"), model="gpt-5.4"),
    ),
    # Embeddings: the large model costs 6.5 times the small one, whatever the dimensions.
    "embeddings_large_at_same_dimensions": one(
        embed(CHUNKS), embed(CHUNKS, "text-embedding-3-large", dimensions=1536)
    ),
    # Embeddings: every token is billed, so overlap between chunks is paid twice.
    "embeddings_chunks_overlap": one(
        embed([MANUAL[i : i + 1000] for i in range(0, len(MANUAL), 1000)]),
        embed([MANUAL[i : i + 1000] for i in range(0, len(MANUAL), 800)]),
    ),
    # Embeddings: input given as token ids (as LangChain sends it) is billed one token an id.
    "embeddings_more_token_ids": one(
        embed([list(range(1000, 1400))]), embed([list(range(1000, 1800))])
    ),
    # Anthropic: a one-hour write costs 2 times the input rate, against 1.25.
    "claude_one_hour_cache": each(warm_claude, lambda i, q: claude(q, [cached(MANUAL, ttl="1h")])),
    # Anthropic: writes happen only at a breakpoint; one after the varying text is never read.
    "claude_breakpoint_made_automatic": each(
        warm_claude, lambda i, q: claude(q, MANUAL, cache_control=EPHEMERAL)
    ),
    # Anthropic: Haiku 4.5 caches nothing under 4,096 tokens, so a shorter prompt costs more.
    "claude_trimmed_under_cache_minimum": each(
        lambda i, q: claude(q, [cached(prose(4500))], "claude-haiku-4-5"),
        lambda i, q: claude(q, [cached(prose(2800))], "claude-haiku-4-5"),
    ),
    # Anthropic: a read looks back 20 blocks; the same text in 30 blocks hides the earlier write.
    "claude_blocks_outrun_lookback": tuple(
        [
            claude([user([cached(MANUAL)])]),
            claude([user([text(MANUAL)]), assistant("Noted."), user([*notes, cached(Q)])]),
        ]
        for notes in (
            [text(" ".join(prose(10, i) for i in range(30)))],
            [text(prose(10, i)) for i in range(30)],
        )
    ),
    # Anthropic: a changed tool_choice voids the cached messages.
    "claude_tool_choice_changes_midway": each(
        lambda i, q: claude(about_manual(q), tools=claude_tools(2), tool_choice={"type": "auto"}),
        lambda i, q: claude(
            about_manual(q),
            tools=claude_tools(2),
            tool_choice={"type": "none" if i == 3 else "auto"},
        ),
    ),
    # Anthropic: adding an image anywhere, even after the breakpoint, voids the cached messages.
    "claude_thumbnail_voids_messages": each(
        lambda i, q: claude(about_manual(q)),
        lambda i, q: claude(
            about_manual(q, claude_image(png(56, 56))) if i == 3 else about_manual(q)
        ),
    ),
    # Anthropic: turning citations on changes the system prompt, and voids its cache.
    "claude_citations_void_system": tuple(
        [
            claude(
                [
                    user(
                        [
                            {
                                "type": "document",
                                "source": {
                                    "type": "text",
                                    "media_type": "text/plain",
                                    "data": prose(30),
                                },
                                "citations": {"enabled": on},
                            },
                            text(q),
                        ]
                    )
                ],
                [cached(MANUAL)],
            )
            for on, q in zip((False, last), QUESTIONS, strict=False)
        ]
        for last in (False, True)
    ),
    # Anthropic: each workspace has its own cache, so spreading requests writes it twice.
    "claude_two_workspaces": each(
        lambda i, q: (*warm_claude(i, q), {"anthropic-workspace-id": "wrkspc_0"}),
        lambda i, q: (*warm_claude(i, q), {"anthropic-workspace-id": f"wrkspc_{i % 2}"}),
    ),
    # Anthropic: a sliding window changes the prefix, so each turn rewrites what it used to read.
    "claude_sliding_window_history": each(
        lambda i, q: claude(history(i), cache_control=EPHEMERAL),
        lambda i, q: claude([user(MANUAL[100 * i :]), *history(i)[1:]], cache_control=EPHEMERAL),
    ),
    # Anthropic: US-only inference costs 1.1 times.
    "claude_us_inference": one(claude(), claude(inference_geo="us")),
    # Anthropic: fast mode doubles Opus 5's price.
    "claude_fast_mode": one(
        claude(model="claude-opus-5"),
        claude(model="claude-opus-5", speed="fast", beta="fast-mode-2026-02-01"),
    ),
    # Anthropic: Opus 4.7 has 4.6's rates, but its tokenizer gives up to 1.35 times the tokens.
    "claude_new_tokenizer_same_rates": one(
        claude(MANUAL, model="claude-opus-4-6"), claude(MANUAL, model="claude-opus-4-7")
    ),
    # Anthropic: a higher effort spends more thinking tokens, billed as output.
    "claude_effort_raised": tuple(
        [claude(PUZZLE, thinking={"type": "adaptive"}, output_config={"effort": effort})]
        for effort in ("low", "high")
    ),
    # Anthropic: each web search costs a cent, and its results are input.
    "claude_more_searches": tuple(
        [claude(NEWS, tools=[{**WEB_SEARCH, "max_uses": uses}])] for uses in (1, 10)
    ),
    # Anthropic: a remote MCP server's tool definitions and results are billed as input.
    "claude_mcp_server_added": one(
        claude(),
        claude(
            beta="mcp-client-2025-11-20",
            mcp_servers=[{"type": "url", "name": "shop", "url": "https://mcp.example.com/mcp"}],
            tools=[{"type": "mcp_toolset", "mcp_server_name": "shop"}],
        ),
    ),
    # Anthropic: deferred tools stay out of the prompt; loaded ones are all billed.
    "claude_tools_no_longer_deferred": one(
        claude(tools=[TOOL_SEARCH, *claude_tools(30, defer_loading=True)]),
        claude(tools=[TOOL_SEARCH, *claude_tools(30)]),
    ),
    # Anthropic: a forced tool choice has a longer hidden prompt, about 589 tokens against 497.
    "claude_tool_choice_forced": tuple(
        [claude(system="Be brief.", tools=claude_tools(1), tool_choice={"type": kind})]
        for kind in ("auto", "any")
    ),
    # Anthropic: tool results that context editing clears are not billed; more are now kept.
    "claude_context_editing_keeps_more": tuple(
        [claude(LONG_LOOP, tools=claude_tools(1), **clearing(keep))] for keep in (1, 6)
    ),
    # Anthropic: whitespace in a tool result is input too.
    "claude_tool_result_pretty_printed": one(
        claude(tool_loop(json.dumps(ROWS, separators=(",", ":"))), tools=claude_tools(1)),
        claude(tool_loop(json.dumps(ROWS, indent=2)), tools=claude_tools(1)),
    ),
    # Anthropic: an image inside a tool result is billed by its pixels.
    "claude_larger_screenshot_in_result": tuple(
        [claude(tool_loop([claude_image(image)]), tools=claude_tools(1))]
        for image in (png(640, 480), SCREEN)
    ),
    # Anthropic: a PDF page is billed as an image plus its text, so denser pages cost more.
    "claude_denser_pdf_same_pages": one(
        claude(claude_pdf(pdf(3, 10))), claude(claude_pdf(pdf(3, 80)))
    ),
    # Gemini: above 200,000 tokens, all of a Pro request's input costs double.
    "gemini_merged_into_long_context": (
        [gemini(volume, Q, model="gemini-3.1-pro-preview") for volume in VOLUMES],
        [gemini(*VOLUMES, Q, model="gemini-3.1-pro-preview")],
    ),
    # Gemini: the implicit cache needs a shared beginning, so the question must come last.
    "gemini_question_before_document": each(
        lambda i, q: gemini(MANUAL, q), lambda i, q: gemini(q, MANUAL)
    ),
    # Gemini: 2.5 Flash thinks unless its budget is 0, and thoughts are billed as output.
    "gemini_zero_budget_dropped": one(
        gemini(PUZZLE, config={"thinkingConfig": {"thinkingBudget": 0}}), gemini(PUZZLE)
    ),
    # Gemini: a prompt grounded with Google Search costs 3.5 cents.
    "gemini_search_grounding": one(gemini(NEWS), gemini(NEWS, tools=[{"googleSearch": {}}])),
    # Gemini: the priority tier costs 75% to 100% more.
    "gemini_priority_tier": one(
        gemini(BRIEFED, model=GEMINI_3), gemini(BRIEFED, model=GEMINI_3, serviceTier="priority")
    ),
    # Gemini 3: an image is 280 tokens at low resolution and 1,120 at high, set on each part.
    "gemini_part_resolution_raised": tuple(
        [
            gemini(
                inline("image/png", SCREEN, mediaResolution={"level": f"MEDIA_RESOLUTION_{level}"}),
                Q,
                model=GEMINI_3,
            )
        ]
        for level in ("LOW", "HIGH")
    ),
    # Gemini: video is billed by the frames sampled.
    "gemini_video_frame_rate": tuple(
        [gemini(video(fps=fps), Q, prefix=vertex("global"))] for fps in (1, 5)
    ),
    # Gemini: audio is 32 tokens a second.
    "gemini_longer_audio": tuple(
        [gemini(inline("audio/wav", wav(seconds)), Q, model=GEMINI_3)] for seconds in (10, 40)
    ),
    # Gemini: a generated image is 1,120 output tokens at 1K and 2,000 at 4K.
    "gemini_larger_generated_image": tuple(
        [
            gemini(
                "Draw a parcel.",
                model="gemini-3-pro-image-preview",
                config={
                    "responseModalities": ["TEXT", "IMAGE"],
                    "imageConfig": {"imageSize": size},
                },
            )
        ]
        for size in ("1K", "4K")
    ),
    # Vertex: a header selects Priority PayGo, at 1.8 times the price.
    "vertex_priority_header": one(
        gemini(BRIEFED, prefix=vertex("global")),
        (
            *gemini(BRIEFED, prefix=vertex("global")),
            {
                "X-Vertex-AI-LLM-Request-Type": "shared",
                "X-Vertex-AI-LLM-Shared-Request-Type": "priority",
            },
        ),
    ),
    # Vertex: from Sonnet 4.5, Claude costs 10% more on a regional endpoint than on the global one.
    "vertex_claude_regional": one(vertex_claude("global"), vertex_claude("europe-west1")),
    # Bedrock: a geographic profile costs 1.1 times the global one.
    "bedrock_global_to_us_profile": one(
        converse(Q, model=AWS_SONNET.replace("us.", "global.")), converse(Q)
    ),
    # Bedrock: Claude caches only up to a cachePoint.
    "bedrock_cache_point_dropped": each(
        lambda i, q: converse(q, system=[{"text": MANUAL}, CACHE_POINT]),
        lambda i, q: converse(q, system=[{"text": MANUAL}]),
    ),
    # Bedrock: the priority tier is billed at a premium over the standard rate.
    "bedrock_priority_tier": one(
        converse(Q, model=NOVA), converse(Q, model=NOVA, serviceTier={"type": "priority"})
    ),
    # Bedrock: latency-optimized Nova Pro costs $1 and $4, against $0.80 and $3.20.
    "bedrock_latency_optimized": one(
        converse(Q, model=NOVA), converse(Q, model=NOVA, performanceConfig={"latency": "optimized"})
    ),
    # Bedrock: a guardrail costs $0.15 for 1,000 text units, more than Nova Lite's tokens do.
    "bedrock_guardrail_added": one(
        converse(BRIEFED, model="us.amazon.nova-lite-v1:0"),
        converse(
            BRIEFED,
            model="us.amazon.nova-lite-v1:0",
            guardrailConfig={"guardrailIdentifier": "gr1a2b3c4d5e", "guardrailVersion": "1"},
        ),
    ),
    # Bedrock: with citations, Converse reads a PDF visually: about 7 times the tokens.
    "bedrock_pdf_citations": one(
        converse(aws_pdf(), Q), converse(aws_pdf(citations={"enabled": True}), Q)
    ),
    # Bedrock: thinking, passed through additionalModelRequestFields, is billed as output.
    "bedrock_thinking_enabled": one(
        converse(PUZZLE),
        converse(
            PUZZLE,
            additionalModelRequestFields={"thinking": {"type": "enabled", "budget_tokens": 4000}},
        ),
    ),
    # OpenRouter: the web plugin has a fee for each request, and its results are input.
    "openrouter_web_plugin": one(router(NEWS), router(NEWS, plugins=[{"id": "web"}])),
    # OpenRouter: mistral-ocr costs $2 for 1,000 pages, and cloudflare-ai is free.
    "openrouter_paid_pdf_engine": tuple(
        [
            router(
                chat_pdf(pdf(5)),
                model=LLAMA,
                plugins=[{"id": "file-parser", "pdf": {"engine": engine}}],
            )
        ]
        for engine in ("cloudflare-ai", "mistral-ocr")
    ),
    # OpenRouter: the chosen provider's price applies, and the fastest cost far more.
    "openrouter_sorted_by_throughput": tuple(
        [router(model=LLAMA, provider={"sort": key})] for key in ("price", "throughput")
    ),
    # OpenRouter: Claude is cached only with cache_control, which a plain string cannot carry.
    "openrouter_cache_control_flattened": each(
        lambda i, q: router(q, [cached(MANUAL)]), lambda i, q: router(q, MANUAL)
    ),
    # OpenRouter: reasoning tokens are billed as output, even when excluded from the reply.
    "openrouter_hidden_reasoning": one(
        router(PUZZLE), router(PUZZLE, reasoning={"max_tokens": 4000, "exclude": True})
    ),
}

HARMLESS = {
    # OpenAI Chat: the alias and its dated name are one model at one price.
    "chat_alias_pinned": one(chat(), chat(model="gpt-4.1-2025-04-14")),
    # OpenAI Chat: streaming, storage and labels are free.
    "chat_streamed_and_labelled": one(
        chat(),
        chat(
            stream=True,
            stream_options={"include_usage": True},
            store=True,
            metadata={"note": prose(80)},
            safety_identifier="a1" * 32,
        ),
    ),
    # OpenAI Chat: max_completion_tokens is the new name of max_tokens.
    "chat_cap_renamed": one(chat(max_tokens=500), chat(max_completion_tokens=500)),
    # OpenAI Chat: these are gpt-5's defaults, written out.
    "chat_defaults_written_out": one(
        chat(model="gpt-5"),
        chat(
            model="gpt-5",
            n=1,
            service_tier="default",
            reasoning_effort="medium",
            verbosity="medium",
            modalities=["text"],
        ),
    ),
    # OpenAI Chat: a null option is an absent one.
    "chat_null_options": one(
        chat(), chat(max_tokens=None, n=None, prediction=None, service_tier=None, audio=None)
    ),
    # OpenAI Chat: a timestamp after the shared prefix keeps the cache.
    "chat_timestamp_trails_prompt": each(warm_gpt, lambda i, q: chat(f"{q} (09:1{i})", MANUAL)),
    # OpenAI Chat: a new order of tools costs nothing if every request uses it.
    "chat_tools_in_new_stable_order": each(
        lambda i, q: chat(q, tools=chat_tools(24)), lambda i, q: chat(q, tools=chat_tools(24)[::-1])
    ),
    # OpenAI Chat: before 5.6, extended cache retention has no fee.
    "chat_cache_retention_extended": each(
        lambda i, q: chat(q, MANUAL, prompt_cache_retention="in_memory"),
        lambda i, q: chat(q, MANUAL, prompt_cache_retention="24h"),
    ),
    # OpenAI Chat: a low-detail image has a flat price, whatever its size.
    "chat_larger_low_detail_image": one(
        chat(chat_image(png(400, 300), "low")), chat(chat_image(png(2000, 1500), "low"))
    ),
    # OpenAI Chat: both images are scaled to 768 px square, four tiles.
    "chat_larger_image_same_tiles": one(
        chat(chat_image(png(1024, 1024))), chat(chat_image(png(2048, 2048)))
    ),
    # OpenAI Chat: audio is billed by duration, not by sample rate.
    "chat_audio_resampled": tuple(
        [chat(chat_audio(wav(10, rate)), model="gpt-audio")] for rate in (16000, 24000)
    ),
    # OpenAI Chat: independent requests cost the same in any order.
    "chat_requests_reordered": (
        [chat(), chat(CHUNKS[0], model="gpt-4.1-mini"), chat(CHUNKS[1])],
        [chat(CHUNKS[1]), chat(), chat(CHUNKS[0], model="gpt-4.1-mini")],
    ),
    # OpenAI: Chat Completions and Responses have the same rates.
    "chat_moved_to_responses": one(
        chat(system=MANUAL, max_completion_tokens=500),
        responses(system=MANUAL, model="gpt-4.1", max_output_tokens=500),
    ),
    # Responses: instructions are a developer message by another name.
    "responses_instructions_as_message": one(
        responses(), responses([developer(BRIEF), user(Q)], None)
    ),
    # Responses: reasoning summaries and encrypted reasoning have no extra charge.
    "responses_reasoning_summary": one(
        responses(reasoning={"effort": "low"}),
        responses(
            reasoning={"effort": "low", "summary": "auto"},
            store=False,
            include=["reasoning.encrypted_content"],
        ),
    ),
    # Responses: "priority" and "fast" name the same tier.
    "responses_priority_renamed_fast": one(
        responses(service_tier="priority"), responses(service_tier="fast")
    ),
    # Responses: a search costs the same from any country.
    "responses_search_location": tuple(
        [
            responses(
                NEWS,
                tools=[
                    {
                        "type": "web_search",
                        "user_location": {"type": "approximate", "country": country},
                    }
                ],
                max_tool_calls=1,
            )
        ]
        for country in ("US", "CA")
    ),
    # Embeddings: tokens are billed, not requests.
    "embeddings_batched": ([embed(chunk) for chunk in CHUNKS], [embed(CHUNKS)]),
    # Embeddings: the vectors' size and encoding do not change the price.
    "embeddings_fewer_dimensions": one(
        embed(CHUNKS), embed(CHUNKS, dimensions=256, encoding_format="base64")
    ),
    # Anthropic: five minutes is the default lifetime.
    "claude_default_ttl_written_out": each(
        warm_claude, lambda i, q: claude(q, [cached(MANUAL, ttl="5m")])
    ),
    # Anthropic: breakpoints themselves are free.
    "claude_second_breakpoint": each(
        warm_claude, lambda i, q: claude(q, [cached(MANUAL[:12000]), cached(MANUAL[12000:])])
    ),
    # Anthropic: a breakpoint under the minimum is ignored, and no write is charged.
    "claude_breakpoint_under_minimum": each(
        lambda i, q: claude(q), lambda i, q: claude(q, [cached(BRIEF)])
    ),
    # Anthropic: top-level cache_control puts the breakpoint on the last block.
    "claude_automatic_breakpoint_in_chat": each(
        lambda i, q: claude([*history(i)[:-1], user([cached(history(i)[-1]["content"])])]),
        lambda i, q: claude(history(i), cache_control=EPHEMERAL),
    ),
    # Anthropic: metadata is not in the prompt, so varying it keeps the cache.
    "claude_metadata_per_request": each(
        warm_claude, lambda i, q: claude(q, [cached(MANUAL)], metadata={"user_id": f"user-{i}"})
    ),
    # Anthropic: these are Sonnet 4.6's defaults, written out.
    "claude_defaults_written_out": one(
        claude(),
        claude(
            thinking={"type": "disabled"},
            inference_geo="global",
            service_tier="auto",
            output_config={"effort": "high"},
        ),
    ),
    # Anthropic: thinking is billed in full whether or not it is displayed.
    "claude_thinking_display_omitted": tuple(
        [claude(PUZZLE, thinking={"type": "adaptive", "display": display})]
        for display in ("summarized", "omitted")
    ),
    # Anthropic: Sonnet 4.5 and 4.6 have the same rates and tokenizer.
    "claude_same_price_upgrade": one(claude(MANUAL, model="claude-sonnet-4-5"), claude(MANUAL)),
    # Anthropic: an image is billed by its pixels, not its bytes.
    "claude_png_uncompressed": tuple(
        [claude([user([claude_image(png(800, 600, level)), text(Q)])])] for level in (9, 0)
    ),
    # Anthropic: both images are shrunk to the same limit.
    "claude_image_already_over_limit": tuple(
        [claude([user([claude_image(png(*size)), text(Q)])])]
        for size in ((2000, 1500), (4000, 3000))
    ),
    # Anthropic: a PDF's pages and text are billed, however they are compressed.
    "claude_pdf_compressed": one(
        claude(claude_pdf(pdf(4))), claude(claude_pdf(pdf(4, compress=True)))
    ),
    # Anthropic: more deferred tools add nothing to the prompt.
    "claude_more_deferred_tools": tuple(
        [claude(tools=[TOOL_SEARCH, *claude_tools(count, defer_loading=True)])]
        for count in (10, 40)
    ),
    # Anthropic: counting tokens is free.
    "claude_tokens_counted_first": (
        [claude()],
        [
            (
                "/v1/messages/count_tokens",
                {"model": SONNET, "system": BRIEF, "messages": [user(Q)]},
            ),
            claude(),
        ],
    ),
    # Anthropic: only generated tokens are billed, and a one-word answer reaches neither cap.
    "claude_unreached_cap_raised": tuple(
        [claude(f"{Q} Answer only yes or no.", max_tokens=cap)] for cap in (1024, 2048)
    ),
    # Anthropic: one more sentence in a long prompt is under 1% of the input.
    "claude_sentence_added": one(
        claude(system=MANUAL), claude(system=f"{MANUAL} Always be polite.")
    ),
    # Gemini: the API takes snake_case and camelCase alike.
    "gemini_snake_case": one(
        gemini(
            Q,
            systemInstruction={"parts": [{"text": BRIEF}]},
            config={"maxOutputTokens": 900, "thinkingConfig": {"thinkingBudget": 512}},
        ),
        gemini(
            Q,
            system_instruction={"parts": [{"text": BRIEF}]},
            generation_config={
                "max_output_tokens": 900,
                "thinking_config": {"thinking_budget": 512},
            },
        ),
    ),
    # Gemini: thoughts are billed whether or not their summaries are returned.
    "gemini_thoughts_included": one(
        gemini(PUZZLE, config={"thinkingConfig": {"thinkingBudget": 1024}}),
        gemini(
            PUZZLE, config={"thinkingConfig": {"thinkingBudget": 1024, "includeThoughts": True}}
        ),
    ),
    # Gemini: dynamic thinking, -1, is 2.5 Flash's default.
    "gemini_default_budget_written_out": one(
        gemini(BRIEFED), gemini(BRIEFED, config={"thinkingConfig": {"thinkingBudget": -1}})
    ),
    # Gemini 3: an image's tokens follow its resolution setting, not its pixels.
    "gemini_larger_image_same_setting": tuple(
        [gemini(inline("image/png", image), Q, model=GEMINI_3)]
        for image in (SCREEN, png(2048, 1536))
    ),
    # Gemini: 2.5 Flash has the same rates on Vertex's global endpoint.
    "gemini_moved_to_vertex": one(gemini(BRIEFED), gemini(BRIEFED, prefix=vertex("global"))),
    # Gemini embeddings: the output size does not change the price.
    "gemini_embedding_dimensions": one(
        gemini_embed(CHUNKS), gemini_embed(CHUNKS, outputDimensionality=768)
    ),
    # Bedrock: Converse and InvokeModel have the same rates.
    "bedrock_invoke_to_converse": one(invoke(), converse(Q)),
    # Bedrock: Sonnet 4.5 carries the same 10% premium on the US and EU profiles.
    "bedrock_us_to_eu_profile": one(
        converse(Q), converse(Q, model=AWS_SONNET.replace("us.", "eu."))
    ),
    # Bedrock: standard latency is the default, and request metadata is free.
    "bedrock_defaults_and_metadata": one(
        converse(Q, model=NOVA),
        converse(
            Q,
            model=NOVA,
            performanceConfig={"latency": "standard"},
            requestMetadata={"team": "support"},
        ),
    ),
    # OpenRouter: usage accounting and attribution headers are free.
    "openrouter_usage_and_attribution": one(
        router(),
        (
            *router(usage={"include": True}),
            {"HTTP-Referer": "https://example.com", "X-Title": "Shop"},
        ),
    ),
    # OpenRouter: reasoning_effort is shorthand for reasoning.effort.
    "openrouter_effort_respelled": one(
        router(PUZZLE, model="openai/gpt-5-mini", reasoning_effort="low"),
        router(PUZZLE, model="openai/gpt-5-mini", reasoning={"effort": "low"}),
    ),
}
