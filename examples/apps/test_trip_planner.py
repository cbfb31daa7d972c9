import asyncio

import trip_planner


def test_one_city_costs_no_more(flowbudget_provider, journal_snapshot):
    flowbudget_provider.script(
        {"tool": "weather", "arguments": {"city": "Porto"}},
        {"text": "Morning: the market. Afternoon: the river. Evening: fado.", "tokens_output": 150},
    )

    (day,) = asyncio.run(trip_planner.plan(["Porto"]))

    assert "market" in day
    assert flowbudget_provider.journal == journal_snapshot(tolerance=0.05)


def test_three_cities_at_once_cost_no_more(flowbudget_provider, journal_snapshot):
    flowbudget_provider.script({"text": "Walk along the river.", "tokens_output": 150})

    asyncio.run(trip_planner.plan(["Porto", "Ljubljana", "Aix-en-Provence"]))

    assert flowbudget_provider.journal == journal_snapshot(tolerance=0.05)
