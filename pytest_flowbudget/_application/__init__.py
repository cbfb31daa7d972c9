"""Testing an application: the fixture `flowbudget_provider`, its hooks and its snapshots."""
