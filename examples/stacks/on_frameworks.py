"""One question through each framework. Every model is made at import."""

import asyncio
import os
import subprocess
from pathlib import Path

import agents
import litellm
import pydantic_ai
from agents.tracing.processors import default_exporter
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core import Document, VectorStoreIndex
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI

HI = [{"role": "user", "content": "Hi"}]

chat_model = ChatOpenAI(model="gpt-4o-mini")
builder = StateGraph(MessagesState)
builder.add_node("answer", lambda state: {"messages": chat_model.invoke(state["messages"])})
graph = builder.add_edge(START, "answer").compile()

default_exporter().endpoint = os.environ["SHOP_GATEWAY"] + "/traces/ingest"
helper = agents.Agent("helper", model="gpt-4o-mini")
typed = pydantic_ai.Agent("openai:gpt-4o-mini")
llm, embedder = OpenAI("gpt-4o-mini"), OpenAIEmbedding()


def search():
    index = VectorStoreIndex.from_documents([Document(text="We open at 9.")], embed_model=embedder)
    return index.as_query_engine(llm)


STACKS = {
    "langgraph": lambda: graph.invoke({"messages": HI}),
    "langgraph async": lambda: asyncio.run(graph.ainvoke({"messages": HI})),
    "agents": lambda: agents.Runner.run_sync(helper, "Hi"),
    "agents async": lambda: asyncio.run(agents.Runner.run(helper, "Hi")),
    "litellm": lambda: litellm.completion("gpt-4o-mini", HI),
    "litellm async": lambda: asyncio.run(litellm.acompletion("claude-haiku-4-5", HI)),
    "pydantic-ai": lambda: typed.run_sync("Hi"),
    "pydantic-ai async": lambda: asyncio.run(typed.run("Hi")),
    "llamaindex": lambda: search().query("When do you open?"),
    "llamaindex async": lambda: asyncio.run(search().aquery("When do you open?")),
    "vercel": lambda: subprocess.run(["node", Path(__file__).with_name("ask.mjs")], check=True),
}
