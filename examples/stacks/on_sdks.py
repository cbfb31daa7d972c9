"""One question through each vendor's own SDK. Every client is made at import."""

import asyncio
import os

import anthropic
import boto3
import openai
from google import genai

HI = [{"role": "user", "content": "Hi"}]
GPT = {"model": "gpt-4o-mini", "messages": HI}
CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": HI}
GEMINI = {"model": "gemini-2.5-flash", "contents": "Hi"}
AZURE = {"api_version": "2024-10-21"}
GATEWAY = {"base_url": os.environ["SHOP_GATEWAY"]}

gpt, async_gpt = openai.OpenAI(), openai.AsyncOpenAI()
azure, async_azure = openai.AzureOpenAI(**AZURE), openai.AsyncAzureOpenAI(**AZURE)
own, async_own = openai.OpenAI(**GATEWAY), openai.AsyncOpenAI(**GATEWAY)
claude, async_claude = anthropic.Anthropic(), anthropic.AsyncAnthropic()
gemini = genai.Client()
bedrock = boto3.client("bedrock-runtime")


async def ask_gemini():
    async with gemini.aio as client:
        await client.models.generate_content(**GEMINI)


STACKS = {
    "openai": lambda: gpt.chat.completions.create(**GPT),
    "openai async": lambda: asyncio.run(async_gpt.chat.completions.create(**GPT)),
    "azure": lambda: azure.chat.completions.create(**GPT),
    "azure async": lambda: asyncio.run(async_azure.chat.completions.create(**GPT)),
    "base_url": lambda: own.chat.completions.create(**GPT),
    "base_url async": lambda: asyncio.run(async_own.chat.completions.create(**GPT)),
    "anthropic": lambda: claude.messages.create(**CLAUDE),
    "anthropic async": lambda: asyncio.run(async_claude.messages.create(**CLAUDE)),
    "google-genai": lambda: gemini.models.generate_content(**GEMINI),
    "google-genai async": lambda: asyncio.run(ask_gemini()),
    "boto3": lambda: bedrock.converse(
        modelId="amazon.nova-lite-v1:0", messages=[{"role": "user", "content": [{"text": "Hi"}]}]
    ),
}
