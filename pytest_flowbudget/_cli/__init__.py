"""The flowbudget command."""
