def test_triage(flowbudget_run, journal_snapshot):
    steps = [{"id": "sort", "type": "llm", "retries": 1}, {"id": "post", "type": "deterministic"}]
    flow = {"name": "triage", "budget": "$0.01/run", "model": "claude-sonnet-4-6", "steps": steps}

    assert flowbudget_run(flow, {"sort": [(1000, 100), (1500, 210)]}).journal == journal_snapshot
