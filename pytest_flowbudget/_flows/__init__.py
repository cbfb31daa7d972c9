"""Flows and guards: scenario, observation, findings, blame, smallest run."""
