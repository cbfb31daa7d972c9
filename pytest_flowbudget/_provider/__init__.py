"""A fake LLM provider on loopback. It knows nothing of limits, checks or pytest."""
