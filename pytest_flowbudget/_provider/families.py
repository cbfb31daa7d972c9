"""Each model family's rules for caches, images and overheads.

A family's table starts with its newest rules, and each row says how older models differ. So a model
that is in no row gets the newest. Overheads are fitted to recordings by benchmarks/estimate.py.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Literal

ImageRule = Callable[[int, int, str], float]


@dataclass(frozen=True)
class Rules:
    # "prefix": any beginning that was seen before is read, and writing is free.
    # "marked": only what ends at a breakpoint is written, and so can be read.
    # "last": as "marked", with a breakpoint of the vendor's own at the end.
    cache: Literal["prefix", "marked", "last"] | None
    cache_minimum: int
    image: ImageRule
    # For the picture of each page. Most vendors bill its text too.
    pdf_page: int
    bills_pdf_text: bool = True
    # Tokens for each four bytes of text, and of tools or a schema.
    text_rate: float = 1
    tool_rate: float = 1
    schema_rate: float = 1
    # Tokens for the request, for each message and tool result, and for having tools or a schema.
    per_request: int = 0
    per_message: int = 0
    per_result: int = 0
    for_tools: int = 0
    for_forced_tool: int = 0
    for_tools_in_chat: int = 0
    for_schema: int = 0
    audio_second: int = 32
    # Reads are rounded down to a multiple of this.
    cache_step: int = 1
    # How many blocks before a breakpoint a read may end.
    cache_lookback: float = math.inf
    # Whether another tool choice or thinking budget, or a first image, voids cached messages.
    settings_void_messages: bool = False
    # What the vendor does when an option is left out.
    defaults: Mapping[str, Any] = field(default_factory=dict)


def _fitted(width: float, height: float, longest: float) -> tuple[float, float]:
    scale = min(1, longest / max(width, height))
    return width * scale, height * scale


def _patches(width: float, height: float, side: int, most: int) -> int:
    return min(math.ceil(width / side) * math.ceil(height / side), most)


def _claude_image(width: int, height: int, detail: str, longest: int, most: int) -> float:
    return _patches(*_fitted(width, height, longest), 28, most)


def _gpt_tiles(width: int, height: int, detail: str, base: int, tile: int) -> float:
    if detail == "low":
        return base
    across, down = _fitted(width, height, 2048)
    scale = min(1, 768 / min(across, down))
    return base + tile * math.ceil(round(across * scale) / 512) * math.ceil(
        round(down * scale) / 512
    )


def _gpt_patches(width: int, height: int, detail: str, factor: float, most: int = 1536) -> float:
    return factor * _patches(width, height, 32, most)


def _gpt_newest_image(width: int, height: int, detail: str) -> float:
    longest, most = {"low": (512, 256), "original": (6000, 10_000)}.get(detail, (2048, 2500))
    return 1.2 * _patches(*_fitted(width, height, longest), 32, most)


def _gemini_tiles(width: int, height: int, detail: str) -> float:
    if detail == "low":
        return 64
    if max(width, height) <= 384:
        return 258
    side = min(max(min(width, height) / 1.5, 256), 768)
    return 258 * math.ceil(width / side) * math.ceil(height / side)


def _gemini_levels(width: int, height: int, detail: str) -> float:
    return {"low": 280, "medium": 560, "ultra_high": 2240}.get(detail, 1120)


_Table = tuple[Rules, dict[str, dict[str, Any]]]

# platform.claude.com: prompt-caching, vision, pdf-support, and the pricing of tool use.
_CLAUDE_3_TO_4_6 = r"claude-(v?[23]|instant)|(sonnet|opus|haiku)-4(?!-[7-9])"
_CLAUDE: _Table = (
    Rules(
        cache="marked",
        cache_minimum=512,
        cache_lookback=20,
        settings_void_messages=True,
        image=partial(_claude_image, longest=2576, most=4784),
        pdf_page=1570,
        text_rate=1.3,
        tool_rate=1.34,
        schema_rate=1.3,
        per_request=4,
        per_message=3,
        per_result=64,
        for_tools=354,
        for_forced_tool=120,
        for_schema=148,
        defaults={"effort": "high"},
    ),
    {
        _CLAUDE_3_TO_4_6: {
            "image": partial(_claude_image, longest=1568, most=1568),
            "text_rate": 1,
            "tool_rate": 1.04,
            "schema_rate": 1,
            "for_tools": 497,
            "for_forced_tool": 92,
        },
        r"claude-3|(sonnet|opus|haiku)-4": {"defaults": {"effort": "high", "thinking": "disabled"}},
        r"claude-3|sonnet-(4|5(?!-5))|opus-4": {"cache_minimum": 1024},
        r"3(-5)?-haiku|opus-4-7": {"cache_minimum": 2048},
        r"opus-4-[56]|haiku-4-5": {"cache_minimum": 4096},
        r"claude-3|(sonnet|opus)-4(?!-[5-9])": {"for_tools": 346, "for_forced_tool": 0},
        r"opus-4-7": {"for_tools": 675, "for_forced_tool": 129},
        r"opus-4-8": {"for_tools": 290},
    },
)

# developers.openai.com: prompt-caching and images-vision; the SDK's `prompt_cache_options`.
_BEFORE_GPT_5_6 = r"gpt-(3|4|oss|5(?!-([6-9]|\d\d)(-|$)))|(^|\W)o[134]"
_GPT: _Table = (
    Rules(
        cache="last",
        cache_minimum=1024,
        image=_gpt_newest_image,
        pdf_page=220,
        tool_rate=0.65,
        schema_rate=0.96,
        per_request=3,
        per_message=3,
        per_result=12,
        for_tools=5,
        for_tools_in_chat=75,
        audio_second=10,
        defaults={"effort": "medium"},
    ),
    {
        _BEFORE_GPT_5_6: {"cache": "prefix", "cache_step": 128},
        r"gpt-(3|4(-turbo|-\d{4}|-32k|$))": {"cache": None},
        r"gpt-[34]": {"for_tools_in_chat": 0},
        r"gpt-4": {"image": partial(_gpt_tiles, base=85, tile=170)},
        r"gpt-4o-mini": {"image": partial(_gpt_tiles, base=2833, tile=5667)},
        r"gpt-5(?!-[2-9](-|$))": {"image": partial(_gpt_tiles, base=70, tile=140)},
        r"(^|\W)o[13]": {"image": partial(_gpt_tiles, base=75, tile=150)},
        r"gpt-(4-1|5(-\d)?)-mini": {"image": partial(_gpt_patches, factor=1.62)},
        r"gpt-(4-1|5(-\d)?)-nano": {"image": partial(_gpt_patches, factor=2.46)},
        r"o4-mini": {"image": partial(_gpt_patches, factor=1.72)},
        r"gpt-5-[124](-|$)": {"defaults": {"effort": "none"}},
    },
)

# ai.google.dev: caching, image-understanding, media-resolution and document-processing.
_GEMINI: _Table = (
    Rules(
        cache="prefix",
        cache_minimum=4096,
        image=_gemini_levels,
        pdf_page=560,
        bills_pdf_text=False,
        tool_rate=0.81,
        schema_rate=0,
        per_request=1,
        per_result=9,
        defaults={"thinking_budget": -1},
    ),
    {
        r"gemini-[12]": {"image": _gemini_tiles, "pdf_page": 258},
        r"gemini-2-5": {"cache_minimum": 2048},
        r"gemini-2-5-flash-lite": {"defaults": {"thinking_budget": 0}},
        r"gemini-(1|2-0)": {"cache": None},
    },
)

# docs.aws.amazon.com: Bedrock's prompt-caching. For want of a rule, images are as Claude's.
_NOVA: _Table = (
    Rules(
        cache="marked",
        cache_minimum=1024,
        cache_lookback=20,
        image=partial(_claude_image, longest=1568, most=1568),
        pdf_page=1000,
        per_request=1,
        tool_rate=1.16,
        for_tools=392,
    ),
    {},
)

# Most other vendors copy what OpenAI did before it charged for writes. Where one has no cache, it
# has no price for a read either, and the bill is the same.
_OTHER = replace(
    _GPT[0], cache="prefix", for_tools_in_chat=0, image=partial(_gpt_patches, factor=1), defaults={}
)
_FAMILIES = {"claude": _CLAUDE, r"gpt|(^|\W)o\d|codex": _GPT, "gemini": _GEMINI, "nova-": _NOVA}


@lru_cache(maxsize=256)
def rules_for(model: str) -> Rules:
    name = model.lower().replace(".", "-")
    for family, (rules, older) in _FAMILIES.items():
        if re.search(family, name):
            for models, differences in older.items():
                if re.search(models, name):
                    rules = replace(rules, **differences)
            return rules
    return _OTHER
