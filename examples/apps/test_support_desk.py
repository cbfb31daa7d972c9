import support_desk


def test_a_late_order_costs_no_more(flowbudget_provider, journal_snapshot):
    flowbudget_provider.script(
        {"tool": "look_up_order", "arguments": {"id": 7}},
        "Your teapot is nine days late, and we are sorry. Would you like a refund?",
    )

    assert "refund" in support_desk.answer("Where is order 7?")
    assert flowbudget_provider.journal == journal_snapshot(tolerance=0.05)
