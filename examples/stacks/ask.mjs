import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";

await generateText({ model: openai("gpt-4o-mini"), prompt: "Hi" });
await streamText({ model: anthropic("claude-haiku-4-5"), prompt: "Hi" }).text;
