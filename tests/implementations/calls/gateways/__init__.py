"""Limits in a proxy on loopback."""
