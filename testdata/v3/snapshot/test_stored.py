from plain_requests import ask


def test_two_requests(flowbudget_provider, journal_snapshot):
    flowbudget_provider.script({"text": "Hi", "tokens_input": 1000, "tokens_output": 100})
    ask(model="gpt-4o", max_tokens=500)
    ask(model="gpt-4o-mini")

    assert flowbudget_provider.journal == journal_snapshot(per_month=1000)
