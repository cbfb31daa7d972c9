"""Limits inside the SDK clients. Only this package imports an SDK."""
