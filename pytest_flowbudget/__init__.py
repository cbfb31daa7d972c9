"""A conformance kit for the dollar, token and time limits of LLM agents."""
