"""A small application on pydantic-ai: it plans a day in each of several cities, all at once."""

import asyncio

from pydantic_ai import Agent

MODEL = "openai:gpt-4o-mini"
INSTRUCTIONS = (
    "You plan one day in a city for a visitor who travels on foot. Check the weather first. If it "
    "rains, keep to museums and covered markets. Give a morning, an afternoon and an evening, in "
    "one line each, and name no place that needs a booking."
)


def weather(city: str) -> str:
    """Tomorrow's forecast."""
    return f"Rain until noon in {city}, then dry, 14 degrees."


async def plan(cities):
    agent = Agent(MODEL, instructions=INSTRUCTIONS, tools=[weather])
    runs = await asyncio.gather(*(agent.run(f"A day in {city}, please.") for city in cities))
    return [run.output for run in runs]
